package grammar

import (
	"errors"
	"slices"
)

const (
	// maxTokenWork is in steps of a thread.
	maxTokenWork = 2_000_000
	// Forced is called between steps that other texts share, so it stops at so many bytes, at a state of so many threads,
	// or after so many in all.
	maxForcedText, maxForcedThreads, maxForcedWork = 256, 512, 4096
	maxExtensionWork                               = 50_000
)

// The errors are the schema's, though they show only in a text.
var (
	ErrAmbiguous   = errors.New("the schema leaves too many ways open at once: give the branches of each anyOf a const to tell them apart, or simplify its patterns")
	ErrUnspellable = errors.New("the schema needs a character for which the model has no token")
)

// Matcher follows one text through a rule. It is for one goroutine at a time.
type Matcher struct {
	states
	rule       *Rule
	vocabulary *Vocabulary
	text       []byte
	current    *state // nil while the matcher rests
	next       maskWork
	hasMasked  bool
}

// NewMatcher starts a text. It takes next to no memory until the first mask is asked for.
func NewMatcher(rule *Rule, vocabulary *Vocabulary) *Matcher {
	return &Matcher{rule: rule, vocabulary: vocabulary}
}

// state is the one after the text.
func (m *Matcher) state() *state {
	if m.current == nil {
		m.forget()
		m.begin()
		m.settle(m.enter(m.rule, nil))
		m.settleChoices()
		m.current = newState(m.waiting, m.mayEnd)
		m.current = m.follow(m.text, 0)
	}
	return m.current
}

// Release frees all that the matcher has worked out. If it is used again, it reads its text anew.
func (m *Matcher) Release() { *m = Matcher{rule: m.rule, vocabulary: m.vocabulary, text: m.text} }

// rest keeps a text that still waits for its first mask small, for any number of those may wait.
func (m *Matcher) rest() {
	const negligible = 64 << 10
	if !m.hasMasked && m.bytes > negligible {
		m.Release()
	}
}

// follow goes from the current state through a text from some place on, and gives nil if it cannot.
func (m *Matcher) follow(text []byte, from int) *state {
	ends := [2]*state{m.current, m.current}
	for i := from; i < len(text) && ends[1] != nil; i++ {
		m.makeRoom(ends[:])
		ends[1] = m.afterLast(ends[1], text[:i+1])
	}
	if ends[0] != m.current {
		m.current, m.next.isBegun = ends[0], false
	}
	return ends[1]
}

// Take adds a token to the text, and reports whether it could. An end token is no part of the text.
func (m *Matcher) Take(token int) bool { return m.take(m.vocabulary.pieces[token]) }

// TakeText adds any bytes to the text, and reports whether it could. If not, it adds none.
func (m *Matcher) TakeText(text string) bool {
	defer m.rest()
	return m.take(text)
}

func (m *Matcher) take(text string) bool {
	m.state()
	longer := append(m.text, text...) //nolint:gocritic // it becomes the text only if it is taken
	next := m.follow(longer, len(m.text))
	if next == nil {
		return false
	}
	m.text, m.current, m.next.isBegun = longer, next, false
	if m.MustEnd() {
		m.states, m.next, m.current = states{}, maskWork{}, newState(nil, next.mayEnd)
	}
	return true
}

// MayEnd says that the text is valid as it is.
func (m *Matcher) MayEnd() bool { return m.state().mayEnd }

// MustEnd says that nothing can follow it.
func (m *Matcher) MustEnd() bool { return len(m.state().waiting) == 0 }

// IsFree says that it is valid, and ends in free text.
func (m *Matcher) IsFree() bool {
	return m.MayEnd() && slices.ContainsFunc(m.current.waiting, func(t *thread) bool { return t.rule.isFree })
}

// Forced lists the tokens that must come next, as the tokenizer would write them. It leaves out the last ones where a
// longer token could take their place, which the model would expect to choose.
func (m *Matcher) Forced() []int {
	defer m.rest()
	v := m.vocabulary
	rest, end := m.forcedText()
	if rest == "" {
		return nil
	}
	tokens, search := v.encode(rest), extensionSearch{m, maxExtensionWork}
	for i, token := range tokens {
		piece := v.pieces[token]
		if piece == "" || len(piece) > len(rest) || rest[:len(piece)] != piece || slices.Contains(v.endTokens, token) || search.canExtend(rest, end) {
			return tokens[:i]
		}
		rest = rest[len(piece):]
	}
	return tokens
}

// forcedText counts threads and not steps, so that its length does not depend on what is cached.
func (m *Matcher) forcedText() (forced string, end *state) {
	end = m.state()
	text, work := m.text, 0
	for len(text)-len(m.text) < maxForcedText && len(end.waiting) <= maxForcedThreads && work < maxForcedWork {
		b, isOnly := m.onlyByte(end)
		if !isOnly {
			break
		}
		text = append(text, b)
		work += len(end.waiting)
		end = m.afterLast(end, text)
	}
	return string(text[len(m.text):]), end
}

// extensionSearch looks for longer tokens. Once its work runs out, it takes it that there is one.
type extensionSearch struct {
	*Matcher
	workLeft int
}

// canExtend says that some token has a text and more, given the state after that text.
func (s *extensionSearch) canExtend(text string, after *state) bool {
	return s.hasToken(s.vocabulary.other.below(text), after) || s.hasToken(s.vocabulary.plain.below(text), after)
}

// hasToken says that a token among some siblings and their descendants can follow a state.
func (s *extensionSearch) hasToken(nodes trie, from *state) bool {
	const workPerNode = 8
	for ; len(nodes) > 0; nodes = nodes[nodes[0].size:] {
		s.workLeft -= workPerNode + len(from.waiting)
		if s.workLeft < 0 {
			return true
		}
		next := s.after(from, nodes[0].b)
		if next != nil && (nodes[0].token >= 0 || s.hasToken(nodes[1:nodes[0].size], next)) {
			return true
		}
	}
	return false
}
