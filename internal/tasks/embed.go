package tasks

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/mistake"
	"github.com/infer/infer/internal/text/tokenizer"
)

// Embedding is a text's vector.
type Embedding struct {
	Vector    []float32
	Tokens    int
	Truncated bool
}

// Embed follows sentence-transformers' encode.
func (r *Reader) Embed(ctx context.Context, inputs []Input) ([]Embedding, error) {
	texts, err := encodeAll(ctx, inputs, r.encodeSentence)
	if err != nil {
		return nil, err
	}
	results := make([]Embedding, len(texts))
	err = r.forward(ctx, network.Vectors, texts, func(i int, vector []float32) {
		results[i] = Embedding{Vector: r.shorten(vector, inputs[i].Dimensions), Tokens: len(texts[i].Tokens), Truncated: texts[i].truncated}
	})
	return results, err
}

// shorten copies a vector's first values, or with 0 all of them.
func (r *Reader) shorten(vector []float32, dimensions int) []float32 {
	kept := slices.Clone(vector[:cmp.Or(dimensions, len(vector))])
	if len(kept) == len(vector) || !r.Plan.Sentence.Normalizes() {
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

func (r *Reader) promptFor(input Input) (string, error) {
	if input.PromptName == "" {
		return *cmp.Or(input.Prefix, &r.Plan.Sentence.Prompt), nil
	}
	switch {
	case len(r.PromptNames) == 0:
		return "", mistake.Invalidf("%s has no prompts, so none is named %.100q: if its model card asks for one, give its text as a prefix",
			r.Name, input.PromptName)
	case !slices.Contains(r.PromptNames, input.PromptName):
		return "", mistake.Invalidf("%s has no prompt named %.100q: use one of %q, or a prefix", r.Name, input.PromptName, r.PromptNames)
	case input.Prefix != nil:
		return "", mistake.Invalidf("give a prefix or a prompt's name, not both")
	case input.Tokens != nil:
		return "", mistake.Invalidf("a named prompt cannot go before token ids: give text")
	}
	return r.Plan.Sentence.NamedPrompt(input.PromptName), nil
}

func (r *Reader) encodeSentence(ctx context.Context, input Input) (encoded, error) {
	if r.Plan.SentenceErr != nil {
		return encoded{}, r.Plan.SentenceErr
	}
	most := r.Plan.Sentence.Dimensions(r.Plan.Hidden)
	if input.Dimensions < 0 || input.Dimensions > most {
		return encoded{}, mistake.Invalidf("the dimensions must be from 1 to %d for this model, not %d", most, input.Dimensions)
	}
	prompt, err := r.promptFor(input)
	if err != nil {
		return encoded{}, err
	}
	sentence := &r.Plan.Sentence
	text, err := r.encodeAfter(ctx, prompt, input)
	poolsAll := sentence.PoolsPrompt || r.chatForm != nil // sentence-transformers cannot find a prompt in a template
	if err != nil || poolsAll || prompt == "" || input.Tokens != nil {
		return text, err
	}
	alone, err := r.Tokenizer.EncodeInput(ctx, tokenizer.Input{Text: sentence.Prepare(prompt), MaxTokens: r.Limit})
	text.Unpooled = len(alone.IDs)
	if text.Unpooled > 0 && alone.Special[text.Unpooled-1] {
		text.Unpooled-- // the closing token is not where the text has it
	}
	return text, err
}

// encodeStatic adds no special tokens, so a text may have none at all.
func (r *Reader) encodeStatic(ctx context.Context, input Input) (encoded, error) {
	if input.Pair != nil {
		return encoded{}, mistake.Invalidf("static embeddings take no pair: join the two texts")
	}
	done, err := tokenizer.AwaitTurn(ctx, len(input.Text))
	if err != nil {
		return encoded{}, err
	}
	defer done()
	ids, _, err := r.Tokenizer.EncodeUpTo(ctx, input.Text, false, 0)
	if err != nil || len(ids) == 0 {
		return encoded{}, markTokenizing(err, len(input.Text))
	}
	truncated := len(ids) > r.Limit && !input.NoTruncate
	if truncated {
		ids = slices.Clone(ids[:r.Limit])
	}
	text, err := r.encode(ctx, Input{Tokens: ids})
	text.truncated = truncated
	return text, err
}
