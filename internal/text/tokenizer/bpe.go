package tokenizer

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// bpe starts from characters, and merges neighbours in the order of its rules.
type bpe struct {
	ids          map[string]int32
	merges       map[uint64]merge
	byteIDs      []int32 // of <0x00> to <0xFF>, for a model with byte fallback
	unknown      int32
	fuseUnknown  bool
	ignoreMerges bool // a word that is in the vocabulary is one token
}

type merge struct{ rank, id int32 }

// symbol is a token in a linked list. Its id is noID once it has merged into the one before.
type symbol struct{ id, size, previous, next int32 }

func pairKey(left, right int32) uint64 { return uint64(left)<<32 | uint64(uint32(right)) }

func newBPE(spec *modelSpec) (*bpe, error) {
	switch {
	case spec.Dropout != 0:
		return nil, fmt.Errorf("dropout is %w", errUnsupported)
	case settingOr(spec.Prefix, "") != "":
		return nil, fmt.Errorf("continuing_subword_prefix is %w", errUnsupported)
	case spec.Suffix != "":
		return nil, fmt.Errorf("end_of_word_suffix is %w", errUnsupported)
	}
	m := &bpe{ids: spec.vocabulary.ids, unknown: noID, fuseUnknown: spec.FuseUnknown, ignoreMerges: spec.IgnoreMerges}
	if spec.ByteFallback {
		m.byteIDs = make([]int32, 256)
		for b := range m.byteIDs {
			m.byteIDs[b], _ = spec.vocabulary.require(fmt.Sprintf("<0x%02X>", b)) // noID falls back to unknown
		}
	}
	if spec.UnknownToken != "" {
		var err error
		m.unknown, err = spec.vocabulary.require(spec.UnknownToken)
		if err != nil {
			return nil, err
		}
	}
	return m, m.indexMerges(spec.merges)
}

func (m *bpe) indexMerges(pairs [][2]string) error {
	m.merges = make(map[uint64]merge, len(pairs))
	var joined []byte
	for rank, pair := range pairs {
		joined = append(append(joined[:0], pair[0]...), pair[1]...)
		left, hasLeft := m.ids[pair[0]]
		right, hasRight := m.ids[pair[1]]
		id, hasJoined := m.ids[string(joined)]
		if !hasLeft || !hasRight || !hasJoined {
			return fmt.Errorf("the merge of %q and %q needs a token that the vocabulary lacks", pair[0], pair[1])
		}
		m.merges[pairKey(left, right)] = merge{int32(rank), id}
	}
	return nil
}

func (m *bpe) tokenize(word string, work *workspace) {
	if m.ignoreMerges {
		if id, ok := m.ids[word]; ok {
			work.tokens = append(work.tokens, token{id, int32(len(word))})
			return
		}
	}
	work.symbols = m.appendCharacters(slices.Grow(work.symbols[:0], len(word)), word)
	work.queue = slices.Grow(work.queue[:0], len(work.symbols))
	m.mergeAll(work)
	end := int32(0)
	for _, s := range work.symbols {
		if s.id != noID {
			end += s.size
			work.tokens = append(work.tokens, token{s.id, end})
		}
	}
}

// appendCharacters drops a character that has no token, no byte tokens and no unknown token to stand for it.
func (m *bpe) appendCharacters(symbols []symbol, word string) []symbol {
	add := func(id int32, size int) {
		at := int32(len(symbols))
		symbols = append(symbols, symbol{id, int32(size), at - 1, at + 1})
	}
	unknownBytes := 0
	endUnknown := func() {
		if unknownBytes > 0 {
			add(m.unknown, unknownBytes)
			unknownBytes = 0
		}
	}
	for at, r := range word {
		character := word[at : at+utf8.RuneLen(r)]
		switch id, known := m.ids[character]; {
		case known:
			endUnknown()
			add(id, len(character))
		case m.hasByteTokens(character):
			for i := range len(character) {
				add(m.byteIDs[character[i]], 1)
			}
		case m.unknown != noID:
			if !m.fuseUnknown {
				endUnknown()
			}
			unknownBytes += len(character)
		}
	}
	endUnknown()
	return symbols
}

func (m *bpe) hasByteTokens(character string) bool {
	for i := range len(character) {
		if m.byteIDs == nil || m.byteIDs[character[i]] == noID {
			return false
		}
	}
	return true
}

func (m *bpe) mergeAll(work *workspace) {
	symbols, queue := work.symbols, &work.queue
	count := int32(len(symbols))
	mergeAt := func(at int32) (merge, bool) {
		if at < 0 || symbols[at].id == noID || symbols[at].next == count {
			return merge{}, false
		}
		rule, ok := m.merges[pairKey(symbols[at].id, symbols[symbols[at].next].id)]
		return rule, ok
	}
	propose := func(at int32) {
		if rule, ok := mergeAt(at); ok {
			queue.push(rule.rank, at)
		}
	}
	for at := range count {
		if work.abandoned(int(at)) {
			return
		}
		propose(at)
	}
	for step := 0; len(*queue) > 0 && !work.abandoned(step); step++ {
		rank, at := queue.pop()
		rule, ok := mergeAt(at)
		if !ok || rule.rank != rank {
			continue // a neighbour merged first
		}
		left := &symbols[at]
		right := &symbols[left.next]
		*left = symbol{rule.id, left.size + right.size, left.previous, right.next}
		right.id = noID
		if left.next < count {
			symbols[left.next].previous = at
		}
		propose(left.previous)
		propose(at)
	}
}
