// Package jinja evaluates the part of Jinja that chat templates use, as transformers sets it up. What it lacks is an
// error, and not a different text. Start at [Compile].
package jinja

import (
	"fmt"
	"strings"
	"time"

	"github.com/infer/infer/internal/text/chat/authored"
)

const (
	maxSourceBytes = 256 << 10
	maxOutputBytes = 16 << 20
	maxValueBytes  = 2 * maxOutputBytes
	maxWork        = 256 << 20 // in bytes built or scanned
	maxDepth       = 200       // of expressions, blocks, values and macro calls
	maxRange       = 100_000   // as in Jinja's sandbox
	maxDuration    = 10 * time.Second

	itemBytes = 32  // what an item of a list or a dict counts for
	turnWork  = 256 // what a turn of a loop or a macro call counts for
)

// Template is safe for concurrent use.
type Template struct{ body statement }

// failure unwinds the parser or the evaluator, which would otherwise check for an error at every node.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Compile parses a template, with trim_blocks and lstrip_blocks on.
func Compile(source string) (t *Template, err error) {
	defer catch(&err)
	if len(source) > maxSourceBytes {
		fail("it is over the limit of %d KiB", maxSourceBytes>>10)
	}
	source = strings.TrimSuffix(lineEnds.Replace(source), "\n")
	p := &parser{tokens: lex(source)}
	body, _ := p.block("")
	return &Template{body}, nil
}

// Render takes the last of the variables that have one name.
func (t *Template) Render(variables []Field) (output authored.Text, err error) {
	defer catch(&err)
	top := &scope{run: &run{deadline: time.Now().Add(maxDuration)}, names: map[string]value{}}
	for _, variable := range variables {
		top.names[variable.Name] = variable.Value
	}
	return top.capture(t.body), nil
}

// run is one rendering, and what it has spent.
type run struct {
	out         *authored.Builder
	work, depth int
	deadline    time.Time
}

func (r *run) spend(work int) {
	const betweenLooksAtClock = 1 << 16
	before := r.work
	r.work += work
	if r.work > maxWork {
		fail("it is over the limit of %d loop turns or %d MiB of values", maxWork/turnWork, maxWork>>20)
	}
	if before/betweenLooksAtClock != r.work/betweenLooksAtClock && time.Until(r.deadline) < 0 {
		fail("it is over the limit of %v", maxDuration)
	}
}

// reserve comes before a value is built, and takes a float so that a product cannot overflow.
func (r *run) reserve(bytes float64) {
	if bytes > maxValueBytes {
		fail("it builds a value over the limit of %d MiB", maxValueBytes>>20)
	}
	r.spend(int(max(bytes, 0)))
}

func (r *run) reserveItems(count int) { r.reserve(float64(count) * itemBytes) }

// descend is undone by calling its result.
func (r *run) descend() (ascend func()) {
	r.depth++
	if r.depth > maxDepth {
		fail("it nests macro calls or values over the limit of %d deep", maxDepth)
	}
	return func() { r.depth-- }
}

func (r *run) write(text authored.Text) {
	if r.out.Len()+text.Len() > maxOutputBytes {
		fail("its output is over the limit of %d MiB", maxOutputBytes>>20)
	}
	r.spend(text.Size())
	r.out.Add(text)
}

// scope has the variables of the template's top, of a turn of a loop, or of a call of a macro.
type scope struct {
	*run
	names map[string]value
	outer *scope
}

func (s *scope) inner() *scope {
	s.spend(turnWork)
	return &scope{s.run, map[string]value{}, s}
}

func (s *scope) lookUp(name string) value {
	for at := s; at != nil; at = at.outer {
		v, found := at.names[name]
		if found {
			return v
		}
	}
	global, found := globals[name]
	if found {
		return &function{global}
	}
	return undefined(name)
}

// capture returns what a body writes.
func (s *scope) capture(body statement) authored.Text {
	outer, own := s.out, &authored.Builder{}
	s.out = own
	body(s)
	s.out = outer
	return own.Text()
}
