package chat

import (
	"fmt"
	"time"

	"github.com/ardanlabs/jinja"
)

const (
	maxOutputBytes = 16 << 20
	maxValueBytes  = 2 * maxOutputBytes
	maxWork        = 256 << 20 // in bytes built
	maxDepth       = 32        // of brackets, blocks, values and macro calls
	maxRange       = 100_000   // as in Jinja's sandbox
	maxDuration    = 10 * time.Second

	itemBytes = 32  // what an item of a list or a dict counts for
	turnWork  = 256 // what a turn of a loop or a macro call counts for
)

var (
	errOutputSize = fmt.Errorf("its output is over the limit of %d MiB", maxOutputBytes>>20)
	errValueSize  = fmt.Errorf("it builds a value over the limit of %d MiB", maxValueBytes>>20)
	errDepth      = fmt.Errorf("it nests macro calls or values over the limit of %d deep", maxDepth)
	errWork       = fmt.Errorf("it is over the limit of %d loop turns or %d MiB of values", maxWork/turnWork, maxWork>>20)
	errDuration   = fmt.Errorf("it is over the limit of %v", maxDuration)
)

// budget is what one rendering has spent.
type budget struct {
	work, printed, macroDepth int
	deadline                  time.Time
}

func newBudget() *budget { return &budget{deadline: time.Now().Add(maxDuration)} }

// functions returns what a rewritten template calls.
func (b *budget) functions() map[string]jinja.Value {
	helpers := map[string]function{
		"print": b.print, "turn": b.turn, "charge": b.charge, "macro": b.macro, "map": b.mapItems, "refuse": refuse,
		"item": item, "slice": slice, "times": b.times, "quotient": quotient, "remainder": remainder,
		"added": added, "joined": joined,
	}
	globals := map[string]function{"range": b.numbers, "strftime_now": strftimeNow}
	values := map[string]jinja.Value{}
	add := func(prefix string, functions map[string]function) {
		for name, f := range functions {
			values[prefix+name] = f.value(name)
		}
	}
	add("", globals)
	add("__", helpers)
	add("__", ownFilters)
	add("__str_", ownMethods)
	add("__is_", ownTests)
	return values
}

func (b *budget) spend(work int) error {
	if b.work += work; b.work > maxWork {
		return errWork
	}
	if time.Until(b.deadline) < 0 {
		return errDuration
	}
	return nil
}

func (b *budget) print(c call) (jinja.Value, error) {
	if _, _, err := measure(c.at(0), 0); err != nil {
		return c.at(0), err
	}
	s := text(c.at(0))
	if b.printed += len(s); b.printed > maxOutputBytes {
		return c.at(0), errOutputSize
	}
	return jinja.NewString(s), b.spend(0)
}

func (b *budget) turn(call) (jinja.Value, error) { return jinja.Undefined(), b.spend(turnWork) }

// charge counts a container's items but not the strings in it, which it shares.
func (b *budget) charge(c call) (jinja.Value, error) {
	v := c.at(0)
	items, size, err := measure(v, 0)
	switch {
	case err != nil:
		return v, err
	case v.IsString():
		return v, b.spend(size)
	}
	return v, b.spend(items * itemBytes)
}

// measure returns how many items a value holds at all depths, and about how long it would print.
func measure(v jinja.Value, depth int) (items, size int, err error) {
	if depth > maxDepth {
		return 0, 0, errDepth
	}
	if v.IsString() {
		size = len(v.AsString())
	}
	for key, item := range members(v) {
		innerItems, innerSize, err := measure(item, depth+1)
		if err != nil {
			return 0, 0, err
		}
		items += 1 + innerItems
		if size += itemBytes + len(key) + innerSize; size > maxValueBytes {
			break
		}
	}
	return items, size, checkSize(float64(size))
}

// checkSize takes a float so that a product cannot overflow.
func checkSize(bytes float64) error {
	if bytes > maxValueBytes {
		return errValueSize
	}
	return nil
}

func (b *budget) macro(c call) (jinja.Value, error) {
	inner := c.at(0).AsCallable()
	return function(func(c call) (jinja.Value, error) {
		b.macroDepth++
		defer func() { b.macroDepth-- }()
		if b.macroDepth > maxDepth {
			return jinja.Undefined(), errDepth
		}
		if err := b.spend(turnWork); err != nil {
			return jinja.Undefined(), err
		}
		return inner.Fn(c.positional, c.named)
	}).value(inner.Name), nil
}

func refuse(c call) (jinja.Value, error) {
	return jinja.Undefined(), fmt.Errorf("%s is not supported", text(c.at(1)))
}
