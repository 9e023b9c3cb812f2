package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/network"
	"github.com/infer/infer/internal/tokenizer"
)

// Input is a text for an encoder. Its result has the same bits alone and among other inputs.
type Input struct {
	Text string
	// Pair is a second text, such as a hypothesis after a premise.
	Pair *string
	// Tokens, if not nil, stands in for the texts. The ids are used as they are: nothing is added, and nothing is cut.
	Tokens []int
	// NoTruncate makes a text longer than the model's context an ErrTooLong. Otherwise its end is cut off.
	NoTruncate bool
	// Prefix, for Embed, goes before Text in place of the model's default prompt.
	Prefix *string
	// PromptName, for Embed, picks another of the model's prompts, such as "query". It cannot go with Prefix.
	PromptName string
	// Dimensions, for Embed, keeps only so many values of the vector, which is then normalised if the model's are.
	Dimensions int
	// Aggregation, for Tag, is how a word of several tokens gets its label: from the "first", from their "average", or
	// from the surest ("max"). With "simple", the default, each token has its own, so a name can be cut inside a word.
	Aggregation string
}

// Texts makes an input of each text.
func Texts(texts ...string) []Input {
	inputs := make([]Input, len(texts))
	for i, text := range texts {
		inputs[i].Text = text
	}
	return inputs
}

// encoded is an input as the network reads it.
type encoded struct {
	network.Text
	truncated bool
	// Only for Tag: which tokens the tokenizer added, and where in the text the others are.
	special []bool
	offsets []tokenizer.Span
}

// encodeAll checks all the inputs before any is computed.
func (m *Model) encodeAll(ctx context.Context, task Task, inputs []Input, encode func(context.Context, Input) (encoded, error)) ([]encoded, error) {
	err := m.info.require(task)
	if err != nil {
		return nil, err
	}
	texts := make([]encoded, len(inputs))
	for i, input := range inputs {
		texts[i], err = encode(ctx, input)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil && len(inputs) > 1:
			return nil, fmt.Errorf("input %d: %w", i, err)
		case err != nil:
			return nil, err
		}
	}
	return texts, nil
}

func (m *Model) encode(ctx context.Context, input Input) (encoded, error) {
	return m.tokenize(ctx, input, false)
}

func (m *Model) tokenize(ctx context.Context, input Input, offsets bool) (encoded, error) {
	encoding := tokenizer.Encoding{IDs: input.Tokens}
	if input.Tokens == nil {
		request := tokenizer.Input{Text: input.Text, MaxTokens: m.info.Context, Offsets: offsets}
		if input.Pair != nil {
			request.Pair, request.HasPair = *input.Pair, true
		}
		done, err := awaitTokenizing(ctx, len(request.Text)+len(request.Pair))
		if err != nil {
			return encoded{}, err
		}
		defer done()
		encoding, err = m.tokenizer.inner.EncodeInput(ctx, request)
		if err != nil && max(len(request.Text), len(request.Pair)) > MaxTextBytes {
			return encoded{}, tooLong(err)
		} else if err != nil {
			return encoded{}, invalid(err)
		}
	}
	text := encoded{truncated: len(encoding.Dropped) > 0, special: encoding.Special, offsets: encoding.Offsets}
	text.Tokens = encoding.IDs
	if m.plan.Segments > 1 {
		text.Segments = encoding.TypeIDs
	}
	length := len(encoding.IDs) + len(encoding.Dropped)
	switch {
	case length == 0:
		return text, invalid(errors.New("the text has no tokens"))
	case length > m.info.Context && (input.NoTruncate || input.Tokens != nil):
		return text, tooLong(fmt.Errorf("the text has %s, and %s takes %d: shorten or split it",
			tokenCount(length, encoding.Partial), m.info.Name, m.info.Context))
	case text.Segments != nil && slices.Max(text.Segments) >= m.plan.Segments:
		return text, fmt.Errorf("the tokenizer gives the segment id %d, which %s lacks: check that they belong together",
			slices.Max(text.Segments), m.info.Name)
	}
	return text, m.checkTokens(text.Tokens)
}
