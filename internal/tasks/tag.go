package tasks

import (
	"cmp"
	"context"
	"slices"

	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/mistake"
)

// Tagging is the entities in a text.
type Tagging struct {
	Entities []Entity
	Logits   [][]float32
	Tokens   int
}

// Entity is a run of words with one label.
type Entity struct {
	Label     string
	Text      string
	Start     int
	End       int
	ByteStart int
	ByteEnd   int
	Score     float32
}

// Tag follows transformers' pipeline for token classification.
func (r *Reader) Tag(ctx context.Context, inputs []Input) ([]Tagging, error) {
	done, err := r.awaitReading(ctx, inputs)
	if err != nil {
		return nil, err
	}
	defer done()
	texts, err := encodeAll(ctx, inputs, r.encodeForTagging)
	if err != nil {
		return nil, err
	}
	var (
		results    = make([]Tagging, len(texts))
		found      = make([]windowEntities, len(texts))
		characters = make([][]rune, len(texts))
	)
	for i, input := range inputs {
		found[i].settled, characters[i] = []Entity{}, []rune(input.Text)
	}
	err = r.forwardParts(ctx, network.TokenLabels, texts, func(i int, window encoded, logits [][]float32) {
		result := &results[i]
		found[i].add(window.start(), r.entities(characters[i], inputs[i].aggregation(), window, logits))
		result.Logits = logits
		result.Tokens += len(window.Tokens)
	})
	if err != nil {
		return nil, err
	}
	for i := range results {
		result := &results[i]
		result.Entities = found[i].all()
		if found[i].windows > 1 {
			result.Logits = nil
		}
		index := indexCharacters(inputs[i].Text)
		for j := range result.Entities {
			e := &result.Entities[j]
			e.Text, e.ByteStart, e.ByteEnd = index.slice(e.Start, e.End)
		}
	}
	return results, nil
}

// start is where in its text a window's first word is.
func (text encoded) start() int {
	if len(text.words) == 0 {
		return 0
	}
	return text.offsets[text.firstWord].Start
}

func (input Input) aggregation() string { return cmp.Or(input.Aggregation, "first") }

func (r *Reader) encodeForTagging(ctx context.Context, input Input) (encoded, error) {
	switch {
	case input.Pair != nil || input.Tokens != nil:
		return encoded{}, mistake.Invalidf("an entity is a slice of one text, so tagging takes no pair and no token ids")
	case !slices.Contains([]string{"simple", "first", "average", "max"}, input.aggregation()):
		return encoded{}, mistake.Invalidf("the aggregation must be simple, first, average or max, not %q", input.Aggregation)
	}
	frame := r.Tokenizer.Alone(r.Limit)
	stride := *cmp.Or(input.Stride, new(min(frame.Room/2, usualStride)))
	err := checkStride(stride, frame.Room)
	if err != nil {
		return encoded{}, err
	}
	frame.WholeWords = input.Stride == nil
	passage, err := read(ctx, input.Text, r.Tokenizer.ReadAll)
	return r.inWindows(frame, passage, stride), err
}
