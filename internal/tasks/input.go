package tasks

import (
	"context"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/mistake"
	"github.com/infer/infer/internal/text/tokenizer"
)

// Input is infer.Input, which explains the fields. So do the types of that package for each result here.
type Input struct {
	Text          string
	Pair          *string
	Tokens        []int
	NoTruncate    bool
	Prefix        *string
	PromptName    string
	Dimensions    int
	Aggregation   string
	Stride        *int
	Question      string
	AllowNoAnswer bool
	Labels        []string
	Hypothesis    string
	MultiLabel    bool
}

// encoded is an input as the network reads it.
type encoded struct {
	network.Text
	truncated bool
	// Only for a window: which tokens the tokenizer added, and where in the text the others are.
	special []bool
	offsets []tokenizer.Span
	// words says where the word of each of those is, from the token at firstWord on.
	words     []tokenizer.Span
	firstWord int
	// parts, if not nil, stand in for all the rest.
	parts parts
}

// encodeAll checks all the inputs before any is computed.
func encodeAll(ctx context.Context, inputs []Input, encode func(context.Context, Input) (encoded, error)) ([]encoded, error) {
	var err error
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

func (r *Reader) encode(ctx context.Context, input Input) (encoded, error) {
	encoding := tokenizer.Encoding{IDs: input.Tokens}
	if input.Tokens == nil {
		request := tokenizer.Input{Text: input.Text, MaxTokens: r.Limit}
		if input.Pair != nil {
			request.Pair, request.HasPair = *input.Pair, true
		}
		done, err := tokenizer.AwaitTurn(ctx, len(request.Text)+len(request.Pair))
		if err != nil {
			return encoded{}, err
		}
		defer done()
		encoding, err = r.Tokenizer.EncodeInput(ctx, request)
		if err != nil {
			return encoded{}, markTokenizing(err, max(len(request.Text), len(request.Pair)))
		}
	}
	text := r.newEncoded(encoding)
	length := len(encoding.IDs) + len(encoding.Dropped)
	if length > r.Limit && (input.NoTruncate || input.Tokens != nil) {
		return text, mistake.TooLongf("the text has %s, and %s takes %d: shorten or split it",
			tokenizer.Count(length, encoding.Partial), r.Name, r.Limit)
	}
	return text, r.checkEncoded(text)
}

// markTokenizing marks the tokenizer's error, if any, for a text of this size.
func markTokenizing(err error, bytes int) error {
	if err != nil && bytes > tokenizer.MaxTextBytes {
		return mistake.TooLongf("%w", err)
	}
	return mistake.Invalid(err)
}

func (r *Reader) newEncoded(encoding tokenizer.Encoding) encoded {
	text := encoded{truncated: len(encoding.Dropped) > 0}
	text.Tokens = encoding.IDs
	if r.Plan.Segments > 1 {
		text.Segments = encoding.TypeIDs
	}
	return text
}

// checkEncoded refuses what the network cannot read.
func (r *Reader) checkEncoded(text encoded) error {
	switch {
	case len(text.Tokens) == 0:
		return mistake.Invalidf("the text has no tokens")
	case text.Segments != nil && slices.Max(text.Segments) >= r.Plan.Segments:
		return fmt.Errorf("the tokenizer gives the segment id %d, which %s lacks: check that they belong together",
			slices.Max(text.Segments), r.Name)
	}
	return mistake.InTokens(text.Tokens, r.Plan.Vocabulary)
}
