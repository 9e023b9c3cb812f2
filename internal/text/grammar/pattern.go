package grammar

import (
	"encoding/binary"
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
)

// compilePattern accepts the texts in which a pattern is found.
func compilePattern(b *budget, pattern string) *automaton {
	return determinize(b, parsePattern(pattern, false), pattern)
}

func determinize(b *budget, parsed *syntax.Regexp, pattern string) *automaton {
	const workPerInstruction = 6
	b.spend(workPerInstruction * expandedSize(parsed))
	program, _ := syntax.Compile(parsed.Simplify()) // it never fails
	s := subsets{budget: b, program: program, pattern: pattern, visits: make([]int, len(program.Inst))}
	return explore(b, "^"+s.closure([]uint32{uint32(program.Start)}, syntax.EmptyBeginText), s.expand)
}

// textPattern is the texts of an automaton that have from least to most characters.
type textPattern struct {
	automaton   *automaton
	least, most int
}

// stringPattern is a string's. Unless the compiler is exact, it may have more texts than the pattern.
func (c *Compiler) stringPattern(pattern string) textPattern {
	c.task = fmt.Sprintf("the pattern %.80q", pattern)
	key := patternKey{pattern, c.level != exact}
	if c.stringPatterns[key].automaton == nil {
		parsed := parsePattern(pattern, key.isLoose)
		least, most := takeLength(parsed)
		c.stringPatterns[key] = textPattern{determinize(&c.budget, parsed, pattern), least, most}
	}
	return c.stringPatterns[key]
}

type patternKey struct {
	text    string
	isLoose bool
}

// namePattern is one of patternProperties.
func (c *Compiler) namePattern(pattern string) *automaton {
	c.task = fmt.Sprintf("the pattern %.80q", pattern)
	if c.namePatterns[pattern] == nil {
		c.namePatterns[pattern] = compilePattern(&c.budget, pattern)
	}
	return c.namePatterns[pattern]
}

// takeLength serves a pattern such as ^[a-z]\w{0,2000}$, in which one long count only limits the text's length. It
// takes the count out, to spare a state for each repeat.
func takeLength(re *syntax.Regexp) (least, most int) {
	const longCount = 16
	if re.Op != syntax.OpConcat || re.Sub[0].Op != syntax.OpBeginText || re.Sub[len(re.Sub)-1].Op != syntax.OpEndText {
		return 0, unbounded
	}
	isLong := func(sub *syntax.Regexp) bool { return sub.Op == syntax.OpRepeat && max(sub.Min, sub.Max) >= longCount }
	parts := re.Sub[1 : len(re.Sub)-1]
	at := slices.IndexFunc(parts, isLong)
	if at < 0 {
		return 0, unbounded
	}
	repeat := parts[at]
	each, others := fixedLength(repeat.Sub...), fixedLength(slices.Concat(parts[:at], parts[at+1:])...)
	if each == 0 || each == unbounded || others == unbounded {
		return 0, unbounded
	}
	repeat.Op, most = syntax.OpStar, unbounded
	if repeat.Max >= 0 {
		most = min(others+each*repeat.Max, unbounded)
	}
	return min(others+each*repeat.Min, unbounded), most
}

// fixedLength is that of all the texts of some parts in a row, or unbounded if it does not see that they have one.
func fixedLength(parts ...*syntax.Regexp) (length int) {
	for _, re := range parts {
		switch {
		case re.Op == syntax.OpLiteral:
			length += len(re.Rune)
		case re.Op == syntax.OpCharClass, re.Op == syntax.OpAnyChar, re.Op == syntax.OpAnyCharNotNL:
			length++
		case re.Op == syntax.OpCapture, re.Op == syntax.OpConcat, re.Op == syntax.OpEmptyMatch:
			length += fixedLength(re.Sub...)
		case re.Op == syntax.OpRepeat && re.Min == re.Max:
			length += re.Min * fixedLength(re.Sub...)
		default:
			return unbounded
		}
		length = min(length, unbounded)
	}
	return length
}

func expandedSize(re *syntax.Regexp) int {
	size := 1
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	return min(size*max(re.Min, re.Max, 1), maxWork)
}

// subsets makes a program deterministic. A state is the instructions that wait for a character or the end, as a string,
// after a mark of whether it is the start.
type subsets struct {
	*budget
	program *syntax.Prog
	pattern string
	visits  []int // the last round in which each instruction was visited
	round   int
}

// found is the state after a match, which anything may follow.
const found = "!"

func (s *subsets) closure(pending []uint32, at syntax.EmptyOp) string {
	var waiting []uint32
	for s.round++; len(pending) > 0; {
		number := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if s.visits[number] == s.round {
			continue
		}
		s.visits[number] = s.round
		s.spend(1)
		switch inst := &s.program.Inst[number]; {
		case inst.Op == syntax.InstMatch:
			return found
		case inst.Op == syntax.InstAlt || inst.Op == syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0:
			refuse(`the pattern %.80q has \b, \B or the flag m, which are not supported`, s.pattern)
		case inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^at == 0, inst.Op == syntax.InstCapture, inst.Op == syntax.InstNop:
			pending = append(pending, inst.Out)
		case inst.Op != syntax.InstFail && (inst.Op != syntax.InstEmptyWidth || syntax.EmptyOp(inst.Arg) == syntax.EmptyEndText):
			waiting = append(waiting, number)
		}
	}
	slices.Sort(waiting)
	state, _ := binary.Append(nil, binary.LittleEndian, waiting) // it takes any such slice
	return string(state)
}

func (s *subsets) expand(from string, add func(lo, hi rune, to string)) bool {
	if from[1:] == found {
		add(0, unicode.MaxRune, " "+found)
		return true
	}
	waiting, cuts := make([]uint32, len(from)/4), []rune{0, unicode.MaxRune + 1}
	for i := range waiting {
		waiting[i] = binary.LittleEndian.Uint32([]byte(from[1+4*i:][:4]))
		cuts = appendCuts(cuts, &s.program.Inst[waiting[i]])
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	s.spend(len(cuts) * (1 + len(waiting)/8))
	var next, lastNext []uint32
	var to string
	for i, lo := range cuts[:len(cuts)-1] {
		next = append(next[:0], uint32(s.program.Start)) // the search goes on
		for _, number := range waiting {
			inst := &s.program.Inst[number]
			if inst.Op != syntax.InstEmptyWidth && inst.MatchRune(lo) {
				next = append(next, inst.Out)
			}
		}
		if !slices.Equal(next, lastNext) {
			lastNext = append(lastNext[:0], next...)
			to = " " + s.closure(next, 0)
		}
		add(lo, cuts[i+1]-1, to)
	}
	at := syntax.EmptyEndText
	if from[0] == '^' {
		at |= syntax.EmptyBeginText
	}
	return s.closure(waiting, at) == found
}

// appendCuts adds the characters at which an instruction begins or ceases to match.
func appendCuts(cuts []rune, inst *syntax.Inst) []rune {
	if len(inst.Rune) != 1 {
		for i, r := range inst.Rune {
			cuts = append(cuts, r+rune(i%2))
		}
		return cuts
	}
	cuts = append(cuts, inst.Rune[0], inst.Rune[0]+1)
	for r := unicode.SimpleFold(inst.Rune[0]); r != inst.Rune[0]; r = unicode.SimpleFold(r) {
		cuts = append(cuts, r, r+1)
	}
	return cuts
}
