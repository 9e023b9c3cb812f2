package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/network"
)

// Tagging is the entities in a text.
type Tagging struct {
	Entities []Entity
	// Logits has a row for each token, special tokens included. It is nil if the text took more than one window.
	Logits [][]float32
	// Tokens and Truncated are as in an [Embedding], for all windows together.
	Tokens    int
	Truncated bool
}

// Entity is a run of tokens, or of words, with one label.
type Entity struct {
	Label string `json:"label"`
	// Text is the input from Start up to End, which count code points.
	Text  string `json:"text"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// Score is the mean probability of the tokens' or words' labels.
	Score float32 `json:"score"`
}

// Tag finds the entities in each input, which must be a single text. It groups tokens as transformers does under the
// input's Aggregation and Stride, and leaves out those labelled "O".
func (m *Model) Tag(ctx context.Context, inputs ...Input) ([]Tagging, error) {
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
		r.Entities = append(r.Entities, m.entities(characters[i], cmp.Or(inputs[i].Aggregation, "simple"), window, logits)...)
		r.Logits, r.Truncated = logits, window.truncated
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
		for j, e := range r.Entities {
			r.Entities[j].Text = string(characters[i][e.Start:max(e.Start, e.End)])
		}
	}
	return results, nil
}

func (m *Model) encodeForTagging(ctx context.Context, input Input) (encoded, error) {
	switch {
	case input.Pair != nil || input.Tokens != nil:
		return encoded{}, invalid(errors.New("an entity is a slice of one text, so tagging takes no pair and no token ids"))
	case !slices.Contains([]string{"simple", "first", "average", "max"}, cmp.Or(input.Aggregation, "simple")):
		return encoded{}, invalid(fmt.Errorf("the aggregation must be simple, first, average or max, not %q", input.Aggregation))
	case input.Stride == nil:
		return m.tokenize(ctx, input, true)
	}
	frame := m.tokenizer.inner.Alone(m.info.Context)
	err := checkStride(*input.Stride, frame.Room)
	if err != nil {
		return encoded{}, err
	}
	passage, err := m.readAll(ctx, input.Text)
	return m.inWindows(frame, passage, *input.Stride), err
}
