package tasks

import (
	"cmp"
	"math"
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
func (r *Reader) entities(characters []rune, aggregation string, text encoded, logits [][]float32) []Entity {
	entities, openKind, words := []Entity{}, "", 0
	for _, w := range r.words(characters, text, logits, aggregation != "simple") {
		probabilities := w.aggregate(aggregation)
		best := slices.Max(probabilities)
		label := r.Plan.Labels[slices.Index(probabilities, best)]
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

// windowEntities gathers a text's entities. Of two that overlap it keeps the longer, or else the surer.
type windowEntities struct {
	// unsettled are those that a later window may still reach.
	settled, unsettled []Entity
	windows            int
}

// add takes the entities of a window that starts at a place in the text.
func (w *windowEntities) add(start int, entities []Entity) {
	w.settleBefore(start)
	w.unsettled = append(w.unsettled, entities...)
	w.windows++
}

func (w *windowEntities) all() []Entity {
	if w.windows == 1 {
		return append([]Entity{}, w.unsettled...)
	}
	w.settleBefore(math.MaxInt)
	return w.settled
}

func (w *windowEntities) settleBefore(place int) {
	slices.SortStableFunc(w.unsettled, func(a, b Entity) int { return a.Start - b.Start })
	for len(w.unsettled) > 0 && w.unsettled[0].Start < place {
		w.settle(w.unsettled[0])
		w.unsettled = w.unsettled[1:]
	}
}

func (w *windowEntities) settle(e Entity) {
	if len(w.settled) == 0 || e.Start >= w.settled[len(w.settled)-1].End {
		w.settled = append(w.settled, e)
		return
	}
	last := &w.settled[len(w.settled)-1]
	if cmp.Or(cmp.Compare(e.End-e.Start, last.End-last.Start), cmp.Compare(e.Score, last.Score)) > 0 {
		*last = e
	}
}

func (r *Reader) words(characters []rune, text encoded, logits [][]float32, joinTokens bool) (words []word) {
	for i, row := range logits {
		if text.special[i] {
			continue
		}
		at := text.offsets[i]
		if !joinTokens || words == nil || !r.Tokenizer.ContinuesWord(text.Tokens[i], at, characters) {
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
