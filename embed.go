package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/text/tokenizer"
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
	texts, err := m.encodeAll(ctx, TaskEmbed, inputs, m.encodeSentence)
	if err != nil {
		return nil, err
	}
	results := make([]Embedding, len(texts))
	err = m.forward(ctx, network.Vectors, texts, func(i int, vector []float32) {
		results[i] = Embedding{Vector: m.shorten(vector, inputs[i].Dimensions), Tokens: len(texts[i].Tokens), Truncated: texts[i].truncated}
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// shorten copies a vector's first values, or with 0 all of them.
func (m *Model) shorten(vector []float32, dimensions int) []float32 {
	kept := slices.Clone(vector[:cmp.Or(dimensions, len(vector))])
	if len(kept) == len(vector) || !m.plan.Sentence.Normalizes() {
		return kept
	}
	squares := 0.0
	for _, x := range kept {
		squares += float64(x) * float64(x)
	}
	length := max(math.Sqrt(squares), 1e-12) // as torch has it, so that zeros stay zeros
	for i, x := range kept {
		kept[i] = float32(float64(x) / length)
	}
	return kept
}

func (m *Model) promptFor(input Input) (string, error) {
	if input.PromptName == "" {
		return *cmp.Or(input.Prefix, &m.plan.Sentence.Prompt), nil
	}
	switch {
	case len(m.info.PromptNames) == 0:
		return "", invalid(fmt.Errorf("%s has no prompts, so none is named %.100q: if its model card asks for one, give its text as a prefix",
			m.info.Name, input.PromptName))
	case !slices.Contains(m.info.PromptNames, input.PromptName):
		return "", invalid(fmt.Errorf("%s has no prompt named %.100q: use one of %q, or a prefix", m.info.Name, input.PromptName, m.info.PromptNames))
	case input.Prefix != nil:
		return "", invalid(errors.New("give a prefix or a prompt's name, not both"))
	case input.Tokens != nil:
		return "", invalid(errors.New("a named prompt cannot go before token ids: give text"))
	}
	return m.plan.Sentence.NamedPrompt(input.PromptName), nil
}

func (m *Model) encodeSentence(ctx context.Context, input Input) (encoded, error) {
	if m.plan.SentenceErr != nil {
		return encoded{}, m.plan.SentenceErr
	}
	if input.Dimensions < 0 || input.Dimensions > m.info.Dimensions {
		return encoded{}, invalid(fmt.Errorf("the dimensions must be from 1 to %d for this model, not %d", m.info.Dimensions, input.Dimensions))
	}
	prompt, err := m.promptFor(input)
	if err != nil {
		return encoded{}, err
	}
	sentence := &m.plan.Sentence
	text, err := m.encodeAfter(ctx, prompt, input)
	poolsAll := sentence.PoolsPrompt || m.chatForm != nil // sentence-transformers cannot find a prompt in a template
	if err != nil || poolsAll || prompt == "" || input.Tokens != nil {
		return text, err
	}
	alone, err := m.tokenizer.inner.EncodeInput(ctx, tokenizer.Input{Text: sentence.Prepare(prompt), MaxTokens: m.textLimit()})
	text.Unpooled = len(alone.IDs)
	if text.Unpooled > 0 && alone.Special[text.Unpooled-1] {
		text.Unpooled-- // the closing token is not where the text has it
	}
	return text, err
}

// encodeStatic adds no special tokens, so a text may have none at all.
func (m *Model) encodeStatic(ctx context.Context, input Input) (encoded, error) {
	if input.Pair != nil {
		return encoded{}, invalid(errors.New("static embeddings take no pair: join the two texts"))
	}
	done, err := awaitTokenizing(ctx, len(input.Text))
	if err != nil {
		return encoded{}, err
	}
	defer done()
	ids, _, err := m.tokenizer.inner.EncodeUpTo(ctx, input.Text, false, 0)
	if err != nil || len(ids) == 0 {
		return encoded{}, markTokenizing(err, len(input.Text))
	}
	truncated := len(ids) > m.textLimit() && !input.NoTruncate
	if truncated {
		ids = slices.Clone(ids[:m.textLimit()])
	}
	text, err := m.encode(ctx, Input{Tokens: ids})
	text.truncated = truncated
	return text, err
}
