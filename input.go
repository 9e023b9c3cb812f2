package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/text/tokenizer"
)

// Input is a text for an encoder. Its result has the same bits alone and among other inputs.
type Input struct {
	Text string
	// Pair is a second text, such as a hypothesis after a premise.
	Pair *string
	// Tokens, if not nil, stands in for the texts. The ids are used as they are: nothing is added, and nothing is cut.
	Tokens []int
	// NoTruncate makes a text longer than the model's context an ErrTooLong. Otherwise its end is cut off.
	// Tag and Answer cut nothing.
	NoTruncate bool
	// Prefix, for Embed, goes before Text in place of the model's default prompt.
	Prefix *string
	// PromptName, for Embed, picks another of the model's prompts, such as "query". It cannot go with Prefix.
	PromptName string
	// Dimensions, for Embed, keeps only so many values of the vector, which is then normalised if the model's are.
	Dimensions int
	// Aggregation, for Tag, is how a word of several tokens gets its label: from the "first", which is the default,
	// from their "average", or from the surest ("max"). With "simple" each token has its own, so a word can be cut.
	Aggregation string
	// Stride, for Tag and Answer, is how many tokens a window of a long text shares with the next, as in transformers.
	// By default it is 128, or half a window if that is less, and Tag's windows start and end between words.
	Stride *int
	// Question is what Answer asks of Text.
	Question string
	// AllowNoAnswer, for Answer, lets the empty answer compete. It is for models that learnt to give it, as from SQuAD 2.
	AllowNoAnswer bool
	// Labels, if not nil, are what Classify scores in place of the model's own. It takes an entailment (NLI) model,
	// which judges whether the Hypothesis follows from Text, with each label for its "{}". Only Text is ever cut.
	Labels []string
	// Hypothesis is by default "This example is {}."
	Hypothesis string
	// MultiLabel scores each of Labels alone, as a single one always is. Otherwise their scores add up to 1.
	MultiLabel bool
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

// textLimit is the most tokens of a text that is read whole. A decoder that also embeds has its own limit for that.
func (m *Model) textLimit() int {
	return cmp.Or(m.info.EmbedContext, m.info.Context)
}

func (m *Model) encode(ctx context.Context, input Input) (encoded, error) {
	encoding := tokenizer.Encoding{IDs: input.Tokens}
	if input.Tokens == nil {
		request := tokenizer.Input{Text: input.Text, MaxTokens: m.textLimit()}
		if input.Pair != nil {
			request.Pair, request.HasPair = *input.Pair, true
		}
		done, err := awaitTokenizing(ctx, len(request.Text)+len(request.Pair))
		if err != nil {
			return encoded{}, err
		}
		defer done()
		encoding, err = m.tokenizer.inner.EncodeInput(ctx, request)
		if err != nil {
			return encoded{}, markTokenizing(err, max(len(request.Text), len(request.Pair)))
		}
	}
	text := m.newEncoded(encoding)
	length := len(encoding.IDs) + len(encoding.Dropped)
	if length > m.textLimit() && (input.NoTruncate || input.Tokens != nil) {
		return text, tooLong(fmt.Errorf("the text has %s, and %s takes %d: shorten or split it",
			tokenCount(length, encoding.Partial), m.info.Name, m.textLimit()))
	}
	return text, m.checkEncoded(text)
}

// markTokenizing marks the tokenizer's error, if any, for a text of this size.
func markTokenizing(err error, bytes int) error {
	if err != nil && bytes > MaxTextBytes {
		return tooLong(err)
	}
	return invalid(err)
}

func (m *Model) newEncoded(encoding tokenizer.Encoding) encoded {
	text := encoded{truncated: len(encoding.Dropped) > 0}
	text.Tokens = encoding.IDs
	if m.plan.Segments > 1 {
		text.Segments = encoding.TypeIDs
	}
	return text
}

// checkEncoded refuses what the network cannot read.
func (m *Model) checkEncoded(text encoded) error {
	switch {
	case len(text.Tokens) == 0:
		return invalid(errors.New("the text has no tokens"))
	case text.Segments != nil && slices.Max(text.Segments) >= m.plan.Segments:
		return fmt.Errorf("the tokenizer gives the segment id %d, which %s lacks: check that they belong together",
			slices.Max(text.Segments), m.info.Name)
	}
	return m.checkTokens(text.Tokens)
}
