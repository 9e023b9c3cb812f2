package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/tokenizer"
	"github.com/infer/infer/model/bert"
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
	bert.Text
	truncated bool
	// Only for Tag: which tokens the tokenizer added, and where in the text the others are.
	special []bool
	offsets []tokenizer.Span
}

// encodeAll checks all the inputs before any is computed.
func (m *Model) encodeAll(ctx context.Context, task Task, inputs []Input, encode func(Input) (encoded, error)) ([]encoded, error) {
	if err := m.info.require(task); err != nil {
		return nil, err
	}
	texts := make([]encoded, len(inputs))
	for i, input := range inputs {
		err := ctx.Err()
		if err != nil {
			return nil, err
		}
		if texts[i], err = encode(input); err != nil && len(inputs) > 1 {
			return nil, fmt.Errorf("input %d: %w", i, err)
		} else if err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func (m *Model) encode(input Input) (encoded, error) {
	text, _, err := m.tokenize(input, false)
	return text, err
}

// tokenize also returns the ids that were cut off.
func (m *Model) tokenize(input Input, offsets bool) (text encoded, dropped []int, err error) {
	text.Tokens = input.Tokens
	if input.Tokens == nil {
		request := tokenizer.Input{Text: input.Text, MaxTokens: m.info.Context, Offsets: offsets}
		if input.Pair != nil {
			request.Pair, request.HasPair = *input.Pair, true
		}
		encoding, err := m.tokenizer.inner.EncodeInput(request)
		if err != nil && max(len(request.Text), len(request.Pair)) > MaxTextBytes {
			return text, nil, tooLong(err)
		} else if err != nil {
			return text, nil, invalid(err)
		}
		text.Tokens, dropped = encoding.IDs, encoding.Dropped
		text.truncated, text.special, text.offsets = len(dropped) > 0, encoding.Special, encoding.Offsets
		if m.encoder.config.Segments > 1 {
			text.Segments = encoding.TypeIDs
		}
	}
	switch length := len(text.Tokens) + len(dropped); {
	case length == 0:
		return text, nil, invalid(errors.New("the text has no tokens"))
	case length > m.info.Context && (input.NoTruncate || input.Tokens != nil):
		return text, nil, tooLong(fmt.Errorf("the text has %d tokens, and %s takes %d: shorten or split it", length, m.info.Name, m.info.Context))
	case text.Segments != nil && slices.Max(text.Segments) >= m.encoder.config.Segments:
		return text, nil, fmt.Errorf("the tokenizer gives the segment id %d, which %s lacks: check that they belong together",
			slices.Max(text.Segments), m.info.Name)
	}
	return text, dropped, m.checkTokens(text.Tokens)
}
