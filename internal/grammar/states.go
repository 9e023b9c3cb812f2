package grammar

import (
	"encoding/binary"
	"slices"
)

// state is all the ways to read a text so far. A matcher works out its edges as tokens need them, and keeps them.
type state struct {
	waiting []*thread
	mayEnd  bool
	// next has the number of the state after each byte, or unknown or dead.
	next [256]int32
	mask []uint64 // if it was worth keeping
}

const unknown, dead = 0, -1

// states numbers them from 1.
type states struct {
	reader
	all     []*state
	numbers map[string]int32
	key     []byte
}

func (ss *states) forget() {
	ss.threads, ss.numbers, ss.all = map[threadKey]*thread{}, map[string]int32{}, []*state{nil}
}

// collected is the state of the reader's round.
func (ss *states) collected() int32 {
	if len(ss.waiting) == 0 && !ss.mayEnd {
		return dead
	}
	ss.key = ss.key[:0]
	for _, t := range ss.waiting {
		ss.key = binary.LittleEndian.AppendUint32(ss.key, t.number)
	}
	if ss.mayEnd {
		ss.key = append(ss.key, 0)
	}
	number := ss.numbers[string(ss.key)]
	if number == unknown {
		number = int32(len(ss.all))
		ss.numbers[string(ss.key)], ss.all = number, append(ss.all, newState(ss.waiting, ss.mayEnd))
		ss.work += stateWork
	}
	return number
}

// stateWork is what making a state counts for, in steps of a thread.
const stateWork = 50

var allDead = [256]int32(slices.Repeat([]int32{dead}, 256))

// newState rules out at once the bytes that no thread can take.
func newState(waiting []*thread, mayEnd bool) *state {
	s := &state{waiting: slices.Clone(waiting), mayEnd: mayEnd, next: allDead}
	for _, t := range waiting {
		switch t.rule.kind {
		case literalRule:
			for i := t.firstLiteral(0); i < t.end; {
				b := t.rule.literals[i][t.count]
				s.next[b], i = unknown, t.firstLiteral(int(b)+1)
			}
		case bytesRule:
			for _, e := range t.rule.automaton.edges[t.at] {
				clear(s.next[e.lo : e.hi+1])
			}
		default:
			clear(s.next[' ':])
		}
	}
	return s
}

// after is nil if the byte cannot follow.
func (ss *states) after(s *state, b byte) *state {
	if s.next[b] == unknown {
		s.next[b] = ss.workOut(s, b)
	}
	if s.next[b] == dead {
		return nil
	}
	return ss.all[s.next[b]]
}

func (ss *states) workOut(s *state, b byte) int32 {
	ss.begin()
	for _, t := range s.waiting {
		ss.read(t, b)
	}
	return ss.collected()
}

func (ss *states) afterText(s *state, text string) *state {
	for i := 0; i < len(text) && s != nil; i++ {
		s = ss.after(s, text[i])
	}
	return s
}

// onlyByte is the one that must come next, if there is one.
func (ss *states) onlyByte(s *state) (only byte, isOnly bool) {
	count := 0
	for b := 0; b < len(s.next) && count < 2; b++ {
		if ss.after(s, byte(b)) != nil {
			only, count = byte(b), count+1
		}
	}
	return only, count == 1 && !s.mayEnd
}

// plainRoom is how many plain characters can surely follow, and whether no more can.
func (s *state) plainRoom() (room int, isAll bool) {
	isAll = true
	for _, t := range s.waiting {
		rule, a := t.rule, t.rule.automaton
		if rule.kind != stringRule || t.unfinished != "" || !a.takesPlain[t.at] || rule.least > rule.most-a.farthest {
			isAll = false
			continue
		}
		room, isAll = max(room, rule.most-int(t.count)-a.farthest), isAll && a.farthest == 0
	}
	return min(room, longestPlain), isAll || room >= longestPlain
}
