package infer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/infer/infer/internal/text/tokenizer"
)

// word is the tokens that get one label together: a single token, under the aggregation "simple".
type word struct {
	tokenizer.Span
	// probabilities has a row for each token, and a column for each label.
	probabilities [][]float32
}

// entities groups the neighbouring words that have one kind of label. It leaves their Text empty.
func (m *Model) entities(characters []rune, aggregation string, text encoded, logits [][]float32) []Entity {
	entities, openKind, words := []Entity{}, "", 0
	for _, w := range m.words(characters, text, logits, aggregation != "simple") {
		probabilities := w.aggregate(aggregation)
		best := slices.Max(probabilities)
		label := m.plan.Labels[slices.Index(probabilities, best)]
		kind, begins := strings.CutPrefix(label, "B-")
		if !begins {
			kind = strings.TrimPrefix(label, "I-")
		}
		if begins || kind != openKind || words == 0 {
			// A label loses all up to its first hyphen, whatever its scheme.
			entities = append(entities, Entity{Label: label[strings.Index(label, "-")+1:], Start: w.Start})
			openKind, words = kind, 0
		}
		words++
		open := &entities[len(entities)-1]
		open.End = w.End
		open.Score += (best - open.Score) / float32(words)
	}
	return slices.DeleteFunc(entities, func(e Entity) bool { return e.Label == "O" })
}

// withoutOverlaps takes the entities of several windows. Of two that overlap it keeps the longer, or else the surer.
func withoutOverlaps(entities []Entity) []Entity {
	slices.SortStableFunc(entities, func(a, b Entity) int { return a.Start - b.Start })
	kept := []Entity{}
	for _, e := range entities {
		if len(kept) == 0 || e.Start >= kept[len(kept)-1].End {
			kept = append(kept, e)
			continue
		}
		last := &kept[len(kept)-1]
		if cmp.Or(cmp.Compare(e.End-e.Start, last.End-last.Start), cmp.Compare(e.Score, last.Score)) > 0 {
			*last = e
		}
	}
	return kept
}

func (m *Model) words(characters []rune, text encoded, logits [][]float32, joinTokens bool) (words []word) {
	for i, row := range logits {
		if text.special[i] {
			continue
		}
		at := text.offsets[i]
		if !joinTokens || words == nil || !m.tokenizer.inner.ContinuesWord(text.Tokens[i], at, characters) {
			words = append(words, word{Span: at})
		}
		open := &words[len(words)-1]
		open.End = at.End
		open.probabilities = append(open.probabilities, softmax(row))
	}
	return words
}

// aggregate gives the word's own probability of each label.
func (w word) aggregate(aggregation string) []float32 {
	switch aggregation {
	case "max":
		return slices.MaxFunc(w.probabilities, func(a, b []float32) int { return cmp.Compare(slices.Max(a), slices.Max(b)) })
	case "average":
		mean := make([]float32, len(w.probabilities[0]))
		for _, row := range w.probabilities {
			for label, probability := range row {
				mean[label] += probability / float32(len(w.probabilities))
			}
		}
		return mean
	}
	return w.probabilities[0]
}
