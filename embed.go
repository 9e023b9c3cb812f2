package infer

import (
	"cmp"
	"context"
	"slices"

	"github.com/infer/infer/internal/network"
)

// Embedding is a text's vector.
type Embedding struct {
	Vector []float32
	// Tokens counts what the model read, special tokens included. Truncated says that the text had more.
	Tokens    int
	Truncated bool
}

// Embed returns a vector for each input, with the prompt, pooling and normalising that the model's
// sentence-transformers files ask for. A model without them gives the mean of its last hidden states.
func (m *Model) Embed(ctx context.Context, inputs ...Input) ([]Embedding, error) {
	if m.cannotEmbed != nil {
		return nil, m.cannotEmbed
	}
	texts, err := m.encodeAll(ctx, TaskEmbed, inputs, m.encodeSentence)
	if err != nil {
		return nil, err
	}
	results := make([]Embedding, len(texts))
	err = m.forward(ctx, network.Vectors, texts, func(i int, vector []float32) {
		results[i] = Embedding{Vector: slices.Clone(vector), Tokens: len(texts[i].Tokens), Truncated: texts[i].truncated}
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (m *Model) encodeSentence(ctx context.Context, input Input) (encoded, error) {
	sentence := &m.plan.Sentence
	prompt := *cmp.Or(input.Prefix, &sentence.Prompt)
	input.Text = sentence.Prepare(prompt + input.Text)
	if input.Pair != nil {
		input.Pair = new(sentence.Prepare(*input.Pair))
	}
	text, err := m.encode(ctx, input)
	if err != nil || sentence.PoolsPrompt || prompt == "" || input.Tokens != nil {
		return text, err
	}
	alone, err := m.encode(ctx, Input{Text: sentence.Prepare(prompt)})
	text.Unpooled = len(alone.Tokens)
	if err == nil && alone.special[text.Unpooled-1] {
		text.Unpooled-- // the closing token is not where the text has it
	}
	return text, err
}
