package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

const unknownPenalty = 10

// unigram takes the tokens whose scores have the highest sum. It looks them up in the vocabulary's map, because a trie
// of 250,000 tokens takes longer to build than most jobs take to encode.
type unigram struct {
	ids          map[string]int32
	scores       []float64
	longest      map[rune]int // the length of the longest token that starts with each character
	unknown      int32
	unknownScore float64
}

// path is the best way found to some position in a word: its score and its last token.
type path struct {
	score    float64
	id, size int32
}

func newUnigram(spec *modelSpec) (*unigram, error) {
	switch {
	case spec.ByteFallback:
		return nil, fmt.Errorf("byte_fallback is %w", errUnsupported)
	case len(spec.scores) != len(spec.vocabulary.tokens):
		return nil, errors.New("the vocabulary has no scores")
	case spec.UnknownID == nil || *spec.UnknownID < 0 || int(*spec.UnknownID) >= len(spec.scores):
		return nil, errors.New("unk_id names no token")
	}
	m := &unigram{
		ids:          spec.vocabulary.ids,
		scores:       spec.scores,
		longest:      map[rune]int{},
		unknown:      *spec.UnknownID,
		unknownScore: slices.Min(spec.scores) - unknownPenalty,
	}
	for _, token := range spec.vocabulary.tokens {
		if first, _ := utf8.DecodeRuneInString(token); len(token) > m.longest[first] {
			m.longest[first] = len(token)
		}
	}
	return m, nil
}

func (m *unigram) tokenize(word string, work *workspace) {
	work.paths = append(work.paths[:0], make([]path, len(word)+1)...)
	if !m.findPaths(word, work) {
		return
	}
	for end := int32(len(word)); end > 0; end -= work.paths[end].size {
		id := work.paths[end].id
		fusesWithNext := id == m.unknown && len(work.tokens) > 0 && work.tokens[len(work.tokens)-1].id == id
		if !fusesWithNext {
			work.tokens = append(work.tokens, token{id, end})
		}
	}
	slices.Reverse(work.tokens)
}

func (m *unigram) findPaths(word string, work *workspace) (finished bool) {
	paths, step := work.paths, 0
	offer := func(start, end int, id int32, score float64) {
		score += paths[start].score
		if paths[end].size == 0 || score > paths[end].score {
			paths[end] = path{score, id, int32(end - start)}
		}
	}
	for start, first := range word {
		if work.abandoned(step) {
			return false
		}
		step++
		firstEnd := start + utf8.RuneLen(first)
		if id, ok := m.ids[word[start:firstEnd]]; ok {
			offer(start, firstEnd, id, m.scores[id])
		} else {
			offer(start, firstEnd, m.unknown, m.unknownScore)
		}
		for end, last := firstEnd+1, min(start+m.longest[first], len(word)); end <= last; end++ {
			if end < len(word) && !utf8.RuneStart(word[end]) {
				continue
			}
			if id, ok := m.ids[word[start:end]]; ok {
				offer(start, end, id, m.scores[id])
			}
		}
	}
	return true
}
