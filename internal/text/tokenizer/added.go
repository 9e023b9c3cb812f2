package tokenizer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type addedTokens struct {
	ids             map[string]int32
	special         map[int]bool
	control         map[int32]bool
	raw, normalized tokenFinder
}

// tokenFinder finds the leftmost, then longest, of a set of tokens.
type tokenFinder struct {
	tokens  map[string]addedToken
	lengths [256][]int // of the tokens that start with each byte, ascending
}

func (f *tokenFinder) add(spelling string, token addedToken) {
	if spelling == "" {
		return
	}
	if f.tokens == nil {
		f.tokens = map[string]addedToken{}
	}
	f.tokens[spelling] = token
	lengths := &f.lengths[spelling[0]]
	if at, found := slices.BinarySearch(*lengths, len(spelling)); !found {
		*lengths = slices.Insert(*lengths, at, len(spelling))
	}
}

func (f *tokenFinder) find(t text, from int, barred func(text, int32) bool) (token addedToken, start, end int, found bool) {
	if f.tokens == nil {
		return token, 0, 0, false
	}
	s := t.s
	for start = from; start < len(s); start++ {
		for _, length := range slices.Backward(f.lengths[s[start]]) {
			end = start + length
			if end > len(s) {
				continue
			}
			token, found = f.tokens[s[start:end]]
			if found && !barred(t.slice(start, end), token.id) {
				return token, start, end, true
			}
		}
	}
	return token, 0, 0, false
}

// split reports the tokens in t that are not barred, and the texts between them, in order. None is empty.
func (f *tokenFinder) split(t text, barred func(text, int32) bool, between func(text), match func(text, int32)) {
	done := 0
	for token, start, end, found := f.find(t, 0, barred); found; token, start, end, found = f.find(t, end, barred) {
		if token.SingleWord && touchesWord(t.s[:start], t.s[end:]) {
			continue
		}
		if token.LeftStrip {
			start = done + len(strings.TrimRightFunc(t.s[done:max(start, done)], unicode.IsSpace))
		}
		stop := end
		if token.RightStrip {
			stop = len(t.s) - len(strings.TrimLeftFunc(t.s[max(end, done):], unicode.IsSpace))
		}
		if done < start {
			between(t.slice(done, start))
		}
		if start < stop {
			match(t.slice(start, stop), token.id)
		}
		done = stop
	}
	if done < len(t.s) {
		between(t.slice(done, len(t.s)))
	}
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return isWordCharacter(last) || isWordCharacter(next)
}

func isWordCharacter(r rune) bool {
	return letter.has(r) ||
		unicode.In(r, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Other_Alphabetic, unicode.Join_Control)
}
