package grammar

import (
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

const maxPatternBytes = 4 << 10

// A schema's patterns are ECMAScript's, whose white space is not only ASCII's. Each ends in a range, so that a dash
// after it makes none.
const (
	spaces    = `\t-\r \x{a0}\x{1680}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}\x{2000}-\x{200a}`
	nonSpaces = `\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}` +
		`\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
)

var patternPiece = regexp.MustCompile(`(?s)\\u\{[[:xdigit:]]+\}|\\u[[:xdigit:]]{4}|\\.|.`)

func inGoSyntax(pattern string) string {
	inClass := false
	return patternPiece.ReplaceAllStringFunc(pattern, func(piece string) string {
		class := map[string]string{`\s`: spaces, `\S`: nonSpaces}[piece]
		switch {
		case class != "" && inClass:
			return class
		case class != "":
			return "[" + class + "]"
		case len(piece) > 2 && piece[:2] == `\u`:
			return `\x{` + strings.Trim(piece[2:], "{}") + "}"
		case piece == "." && !inClass:
			return `[^\n\r\x{2028}\x{2029}]`
		case piece == "[" && inClass:
			return `\[`
		case piece == "[" || piece == "]":
			inClass = piece == "["
		}
		return piece
	})
}

// compilePattern accepts the texts in which the pattern is found.
func compilePattern(b *budget, pattern string) *automaton {
	if len(pattern) > maxPatternBytes {
		refuse("a pattern is over the limit of %d bytes", maxPatternBytes)
	}
	parsed, err := syntax.Parse(inGoSyntax(pattern), syntax.Perl)
	if err != nil {
		refuse("the pattern %.80q is not valid, or looks ahead, behind or back, which is not supported", pattern)
	}
	b.spend(expandedSize(parsed))
	program, _ := syntax.Compile(parsed.Simplify()) // it never fails
	s := subsets{budget: b, program: program, pattern: pattern, visits: make([]int, len(program.Inst))}
	return explore(b, "^"+s.closure([]uint32{uint32(program.Start)}, syntax.EmptyBeginText), s.expand)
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
