package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/load/network"
)

// Tagging is the entities in a text.
type Tagging struct {
	Entities []Entity
	// Logits has a row for each token, special tokens included. It is nil if the text took more than one window.
	Logits [][]float32
	// Tokens counts what the model read in all windows, special tokens included.
	Tokens int
	// Truncated is always false, since windows cover the text.
	Truncated bool
}

// Entity is a run of tokens, or of words, with one label.
type Entity struct {
	Label string `json:"label"`
	// Text is the input from Start up to End, which count code points.
	Text  string `json:"text"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// ByteStart and ByteEnd are the same places in bytes, for slicing the input.
	ByteStart int `json:"-"`
	ByteEnd   int `json:"-"`
	// Score is the mean probability of the tokens' or words' labels.
	Score float32 `json:"score"`
}

// Tag finds the entities in each input, which must be a single text. It groups tokens as transformers does under the
// input's Aggregation, and leaves out those labelled "O". Nothing is cut: a long text is read in overlapping windows.
func (m *Model) Tag(ctx context.Context, inputs ...Input) ([]Tagging, error) {
	done, err := m.engine.awaitReading(ctx, inputs)
	if err != nil {
		return nil, err
	}
	defer done()
	texts, err := m.encodeAll(ctx, TaskTag, inputs, m.encodeForTagging)
	if err != nil {
		return nil, err
	}
	var (
		results    = make([]Tagging, len(texts))
		windows    = make([]int, len(texts))
		characters = make([][]rune, len(texts))
	)
	for i, input := range inputs {
		results[i].Entities, characters[i] = []Entity{}, []rune(input.Text)
	}
	err = m.forwardParts(ctx, network.TokenLabels, texts, func(i int, window encoded, logits [][]float32) {
		r := &results[i]
		r.Entities = append(r.Entities, m.entities(characters[i], inputs[i].aggregation(), window, logits)...)
		r.Logits = logits
		r.Tokens += len(window.Tokens)
		windows[i]++
	})
	if err != nil {
		return nil, err
	}
	for i := range results {
		r := &results[i]
		if windows[i] > 1 {
			r.Entities, r.Logits = withoutOverlaps(r.Entities), nil
		}
		index := indexCharacters(inputs[i].Text)
		for j := range r.Entities {
			e := &r.Entities[j]
			e.Text, e.ByteStart, e.ByteEnd = index.slice(e.Start, e.End)
		}
	}
	return results, nil
}

func (input Input) aggregation() string { return cmp.Or(input.Aggregation, "first") }

func (m *Model) encodeForTagging(ctx context.Context, input Input) (encoded, error) {
	switch {
	case input.Pair != nil || input.Tokens != nil:
		return encoded{}, invalid(errors.New("an entity is a slice of one text, so tagging takes no pair and no token ids"))
	case !slices.Contains([]string{"simple", "first", "average", "max"}, input.aggregation()):
		return encoded{}, invalid(fmt.Errorf("the aggregation must be simple, first, average or max, not %q", input.Aggregation))
	}
	frame := m.tokenizer.inner.Alone(m.info.Context)
	stride := *cmp.Or(input.Stride, new(min(frame.Room/2, usualStride)))
	err := checkStride(stride, frame.Room)
	if err != nil {
		return encoded{}, err
	}
	frame.WholeWords = input.Stride == nil
	passage, err := m.readAll(ctx, input.Text)
	return m.inWindows(frame, passage, stride), err
}
