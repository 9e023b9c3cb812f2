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
	scratch    []uint64
	path       []*state // to a node of a trie
}

// NewMatcher starts a text.
func NewMatcher(rule *Rule, vocabulary *Vocabulary) *Matcher {
	m := &Matcher{vocabulary: vocabulary, scratch: slices.Clone(vocabulary.plainUpTo[0]), path: make([]*state, vocabulary.longest+1)}
	m.forget()
	m.begin()
	m.settle(m.enter(rule, nil))
	m.current = newState(m.waiting, m.mayEnd)
	return m
}

// Take adds a token to the text, and reports whether it could. An end token is no part of the text.
func (m *Matcher) Take(token int) bool {
	next := m.afterText(m.current, m.vocabulary.pieces[token])
	if next == nil {
		return false
	}
	m.current = next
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

// Allowed has a bit for each token that can come next. It is the matcher's own, and holds until the next call.
func (m *Matcher) Allowed() ([]uint64, error) {
	const worthKeeping = 1000 // nodes
	s, v, mask := m.current, m.vocabulary, m.scratch
	if s.mask != nil {
		return s.mask, nil
	}
	m.work = 0
	room, isAll := s.plainRoom()
	copy(mask, v.plainUpTo[room])
	visited := m.walk(v.other, s, mask)
	if !isAll {
		visited += m.walk(v.plain, s, mask)
	}
	for _, id := range v.endTokens {
		if s.mayEnd {
			allow(mask, int32(id))
		}
	}
	switch {
	case m.work > maxTokenWork:
		return nil, ErrAmbiguous
	case isEmpty(mask):
		return nil, ErrUnspellable
	case visited > worthKeeping:
		s.mask = slices.Clone(mask)
		m.masksKept++
	}
	return mask, nil
}

func isEmpty(mask []uint64) bool {
	return !slices.ContainsFunc(mask, func(word uint64) bool { return word != 0 })
}

// walk allows the tokens among some nodes that can follow a state, and counts the nodes that it tries.
func (m *Matcher) walk(nodes trie, from *state, mask []uint64) (visited int) {
	if len(nodes) > 0 {
		m.path[nodes[0].depth] = from
	}
	for i := 0; i < len(nodes); visited++ {
		n := &nodes[i]
		s := m.path[n.depth]
		if s.next[n.b] == unknown && m.work <= maxTokenWork {
			s.next[n.b] = m.workOut(s, n.b)
		}
		next := s.next[n.b]
		if next <= unknown {
			i += int(n.size)
			continue
		}
		if n.token >= 0 {
			allow(mask, n.token)
		}
		m.path[n.depth+1] = m.all[next]
		i++
	}
	return visited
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
	plain, other := m.vocabulary.plain.below(text), m.vocabulary.other.below(text)
	if len(plain)+len(other) == 0 {
		return false
	}
	clear(m.scratch)
	m.walk(other, after, m.scratch)
	if isEmpty(m.scratch) {
		m.walk(plain, after, m.scratch)
	}
	return !isEmpty(m.scratch)
}
