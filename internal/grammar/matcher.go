package grammar

import (
	"errors"
	"slices"
)

const (
	// A matcher forgets its states beyond these, which take some 8 MB.
	maxStates, maxThreadsKept, maxMasks = 4096, 32768, 64
	// maxTokenWork, in steps of a thread, is about a tenth of a second for which other texts would wait.
	maxTokenWork  = 1_000_000
	maxForcedText = 256
)

// The errors are the schema's, though they show only in a text.
var (
	ErrAmbiguous   = errors.New("the schema leaves too many ways open at once: give the branches of each anyOf a const to tell them apart, or simplify its patterns")
	ErrUnspellable = errors.New("the schema needs a character for which the model has no token")
)

// Matcher follows one text through a rule. It is for one goroutine at a time.
type Matcher struct {
	states
	vocabulary *Vocabulary
	current    *state
	masksKept  int
	next       maskWork
}

// NewMatcher starts a text.
func NewMatcher(rule *Rule, vocabulary *Vocabulary) *Matcher {
	m := &Matcher{vocabulary: vocabulary}
	m.forget()
	m.begin()
	m.settle(m.enter(rule, nil))
	m.current = newState(m.waiting, m.mayEnd)
	return m
}

// Take adds a token to the text, and reports whether it could. An end token is no part of the text.
func (m *Matcher) Take(token int) bool { return m.TakeText(m.vocabulary.pieces[token]) }

// TakeText adds any bytes to the text, and reports whether it could. If not, it adds none.
func (m *Matcher) TakeText(text string) bool {
	next := m.afterText(m.current, text)
	if next == nil {
		return false
	}
	m.current, m.next.isBegun = next, false
	if len(m.all) > maxStates || len(m.threads) > maxThreadsKept || m.masksKept > maxMasks {
		m.forget()
		m.current, m.masksKept = newState(next.waiting, next.mayEnd), 0
	}
	return true
}

// MayEnd says that the text is valid as it is.
func (m *Matcher) MayEnd() bool { return m.current.mayEnd }

// MustEnd says that nothing can follow it.
func (m *Matcher) MustEnd() bool { return len(m.current.waiting) == 0 }

// IsFree says that it is valid, and ends in free text.
func (m *Matcher) IsFree() bool {
	return m.MayEnd() && slices.ContainsFunc(m.current.waiting, func(t *thread) bool { return t.rule.isFree })
}

// Forced lists the tokens that must come next, as the tokenizer would write them. It leaves out the last ones where a
// longer token could take their place, which the model would expect to choose.
func (m *Matcher) Forced() []int {
	var text []byte
	end, v := m.current, m.vocabulary
	m.work = 0
	for len(text) < maxForcedText && m.work < maxTokenWork {
		b, isOnly := m.onlyByte(end)
		if !isOnly {
			break
		}
		text, end = append(text, b), m.after(end, b)
	}
	if len(text) == 0 {
		return nil
	}
	tokens, rest := v.encode(string(text)), string(text)
	for i, token := range tokens {
		piece := v.pieces[token]
		if piece == "" || len(piece) > len(rest) || rest[:len(piece)] != piece || slices.Contains(v.endTokens, token) || m.canExtend(rest, end) {
			return tokens[:i]
		}
		rest = rest[len(piece):]
	}
	return tokens
}

// canExtend says that some token has a text and more, given the state after that text.
func (m *Matcher) canExtend(text string, after *state) bool {
	return m.hasToken(m.vocabulary.other.below(text), after) || m.hasToken(m.vocabulary.plain.below(text), after)
}

// hasToken says that a token among some siblings and their descendants can follow a state.
func (m *Matcher) hasToken(nodes trie, from *state) bool {
	for ; len(nodes) > 0; nodes = nodes[nodes[0].size:] {
		next := m.after(from, nodes[0].b)
		if next != nil && (nodes[0].token >= 0 || m.hasToken(nodes[1:nodes[0].size], next)) {
			return true
		}
	}
	return false
}
