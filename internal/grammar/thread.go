package grammar

import (
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxThreads limits the ways in which a text is read at once. Dropping the others only leaves out valid texts.
const maxThreads = 2048

// frame is a place in a rule.
//
//	literal   the literals from at up to end share the count bytes so far
//	sequence  the part at comes next
//	bytes     the automaton is at a state
//	string    the same, after count characters and the first bytes of another, which are unfinished
//	array     count items are written
//	object    count members are written, and the listed ones before at are behind
type frame struct {
	rule           *Rule
	at, end, count int32
	unfinished     string
}

// thread is one way to read the text so far: a frame, and what follows its rule. There is only one of each.
type thread struct {
	threadKey
	number  uint32
	visited int // the last round that was
}

type threadKey struct {
	frame
	then *thread
}

// reader makes threads, and in each round collects those that wait for a byte.
type reader struct {
	threads map[threadKey]*thread
	made    uint32
	round   int
	waiting []*thread
	mayEnd  bool
	work    int
}

func (r *reader) begin() { r.round, r.waiting, r.mayEnd = r.round+1, r.waiting[:0], false }

func (r *reader) push(f frame, then *thread) *thread {
	key := threadKey{f, then}
	t := r.threads[key]
	if t == nil {
		r.made++
		t = &thread{threadKey: key, number: r.made}
		r.threads[key] = t
	}
	r.work++
	return t
}

func (r *reader) enter(rule *Rule, then *thread) *thread {
	return r.push(frame{rule: rule, end: int32(len(rule.literals))}, then)
}

// settle goes on from a thread as far as that needs no byte.
func (r *reader) settle(t *thread) {
	if t == nil {
		r.mayEnd = true
		return
	} else if t.visited == r.round || !t.rule.live || len(r.waiting) == maxThreads {
		return
	}
	t.visited = r.round
	switch rule := t.rule; rule.kind {
	case choiceRule:
		for _, part := range rule.parts {
			r.settle(r.enter(part, t.then))
		}
	case sequenceRule:
		r.settleSequence(t)
	case literalRule:
		isWhole := len(rule.literals[t.at]) == int(t.count)
		r.wait(t, !isWhole || t.end-t.at > 1, isWhole)
	case bytesRule:
		r.wait(t, len(rule.automaton.edges[t.at]) > 0, rule.automaton.distance[t.at] == 0)
	case stringRule:
		r.wait(t, true, false)
	case arrayRule:
		r.settleArray(t)
	case objectRule:
		r.settleObject(t)
	}
}

func (r *reader) wait(t *thread, takesMore, isWhole bool) {
	if takesMore {
		r.waiting = append(r.waiting, t)
	}
	if isWhole {
		r.settle(t.then)
	}
}

func (r *reader) settleSequence(t *thread) {
	switch left := len(t.rule.parts) - int(t.at); left {
	case 0:
		r.settle(t.then)
	case 1:
		r.settle(r.enter(t.rule.parts[t.at], t.then))
	default:
		r.settle(r.enter(t.rule.parts[t.at], r.push(frame{rule: t.rule, at: t.at + 1}, t.then)))
	}
}

// settleItem goes into an array's item or an object's member.
func (r *reader) settleItem(t *thread, item *Rule, next int) {
	if !item.live {
		return
	}
	inside := r.enter(item, r.push(frame{rule: t.rule, at: int32(next), count: t.rule.counted(int(t.count) + 1)}, t.then))
	if t.count > 0 {
		inside = r.enter(comma, inside)
	}
	r.settle(inside)
}

func (r *reader) settleArray(t *thread) {
	rule, count := t.rule, int(t.count)
	if count >= rule.least {
		r.settle(r.enter(closeArray, t.then))
	}
	if count < rule.most && count < len(rule.parts) {
		r.settleItem(t, rule.parts[count], 0)
	} else if count < rule.most {
		r.settleItem(t, rule.more, 0)
	}
}

func (r *reader) settleObject(t *thread) {
	rule, count := t.rule, int(t.count)
	if rule.requiredFrom[t.at] == 0 && count >= rule.least {
		r.settle(r.enter(closeObject, t.then))
	}
	for i := int(t.at); i < len(rule.parts); i++ {
		if rule.hasRoom(i+1, count+1) {
			r.settleItem(t, rule.parts[i], i+1)
		}
		if rule.required[i] {
			return
		}
	}
	if count < rule.most {
		r.settleItem(t, rule.more, len(rule.parts))
	}
}

// read takes a waiting thread past a byte.
func (r *reader) read(t *thread, b byte) {
	r.work++
	switch f := t.frame; f.rule.kind {
	case literalRule:
		f.at, f.end, f.count = f.firstLiteral(int(b)), f.firstLiteral(int(b)+1), f.count+1
		if f.at < f.end {
			r.settle(r.push(f, t.then))
		}
	case bytesRule:
		for _, e := range f.rule.automaton.edgesOver(f.at, rune(b), rune(b)) {
			r.settle(r.push(frame{rule: f.rule, at: e.to}, t.then))
		}
	default:
		r.readInString(t, b)
	}
}

// firstLiteral is the first whose next byte is at least so large.
func (f frame) firstLiteral(next int) int32 {
	return f.at + int32(sort.Search(int(f.end-f.at), func(i int) bool {
		literal := f.rule.literals[int(f.at)+i]
		return len(literal) > int(f.count) && int(literal[f.count]) >= next
	}))
}

// continuations are the last bytes of a character, by their number.
var continuations = func() (rules [utf8.UTFMax]*Rule) {
	for count := range rules {
		bytes := explore(nil, count, func(left int, add func(lo, hi rune, to int)) bool {
			if left > 0 {
				add(0x80, 0xbf, left-1)
			}
			return left == 0
		})
		rules[count] = &Rule{kind: bytesRule, automaton: bytes, live: true}
	}
	return rules
}()

func (r *reader) readInString(t *thread, b byte) {
	f, rule := t.frame, t.rule
	if f.unfinished == "" && b == '"' {
		if rule.automaton.distance[f.at] == 0 && int(f.count) >= rule.least {
			r.settle(t.then)
		}
		return
	}
	f.unfinished += string([]byte{b})
	lo, hi, bytesLeft := possibleCharacters(f.unfinished)
	for _, e := range rule.automaton.edgesOver(f.at, lo, hi) {
		if lo > hi || !rule.isViable(e.to, int(f.count)+1) {
			continue
		}
		after := frame{rule: rule, at: e.to, count: rule.counted(int(f.count) + 1)}
		switch {
		case lo == hi && bytesLeft == 0:
			r.settle(r.push(after, t.then))
		case bytesLeft > 0 && e.lo <= lo && hi <= e.hi && hi-lo+1 == 1<<(6*bytesLeft):
			// Which character it is does not matter, and so need not make a state of its own.
			r.settle(r.enter(continuations[bytesLeft], r.push(after, t.then)))
		default:
			r.settle(r.push(f, t.then))
		}
		return
	}
}

// possibleCharacters is the range of those whose spelling in a JSON string can start so, which may be empty. The bytes
// left are -1 in an unfinished escape.
func possibleCharacters(start string) (lo, hi rune, bytesLeft int) {
	const escapes, escaped = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	switch first := start[0]; {
	case start == `\`:
		return 0, 0xffff, -1
	case first == '\\' && start[1] == 'u':
		digitsLeft := len(`\u0000`) - len(start)
		number, err := strconv.ParseUint("0"+start[2:], 16, 16)
		if err == nil {
			return rune(number) << (4 * digitsLeft), rune(number+1)<<(4*digitsLeft) - 1, -min(digitsLeft, 1)
		}
	case first == '\\' && strings.IndexByte(escapes, start[1]) >= 0:
		character := rune(escaped[strings.IndexByte(escapes, start[1])])
		return character, character, 0
	case first >= ' ' && first < utf8.RuneSelf && first != '\\':
		return rune(first), rune(first), 0
	case first >= 0xc0 && first < 0xf8 && (len(start) == 1 || !utf8.RuneStart(start[len(start)-1])):
		size := 2 + int(first-0xc0)/0x20 + int(first-0xc0)/0x30
		lo, bytesLeft = rune(first&(0x7f>>size)), size-len(start)
		for _, b := range []byte(start[1:]) {
			lo = lo<<6 | rune(b&0x3f)
		}
		shortest := [...]rune{2: 0x80, 3: 0x800, 4: 0x10000}[size]
		return max(lo<<(6*bytesLeft), shortest), min((lo+1)<<(6*bytesLeft)-1, unicode.MaxRune), bytesLeft
	}
	return 1, 0, 0
}
