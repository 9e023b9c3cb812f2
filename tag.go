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
	// Logits has a row for each token, special tokens included.
	Logits [][]float32
	// Tokens and Truncated are as in an [Embedding].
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
// input's Aggregation, and leaves out those labelled "O".
func (m *Model) Tag(ctx context.Context, inputs ...Input) ([]Tagging, error) {
	texts, err := m.encodeAll(ctx, TaskTag, inputs, m.encodeForTagging)
	if err != nil {
		return nil, err
	}
	results := make([]Tagging, len(texts))
	err = m.forward(ctx, network.TokenLabels, texts, func(i int, logits []float32) {
		results[i].Logits = append(results[i].Logits, slices.Clone(logits))
	})
	if err != nil {
		return nil, err
	}
	for i, text := range texts {
		r := &results[i]
		r.Entities, r.Tokens, r.Truncated = m.entities(inputs[i], text, r.Logits), len(text.Tokens), text.truncated
	}
	return results, nil
}

func (m *Model) encodeForTagging(ctx context.Context, input Input) (encoded, error) {
	switch {
	case input.Pair != nil || input.Tokens != nil:
		return encoded{}, invalid(errors.New("an entity is a slice of one text, so tagging takes no pair and no token ids"))
	case !slices.Contains([]string{"simple", "first", "average", "max"}, cmp.Or(input.Aggregation, "simple")):
		return encoded{}, invalid(fmt.Errorf("the aggregation must be simple, first, average or max, not %q", input.Aggregation))
	}
	return m.tokenize(ctx, input, true)
}
