package tasks

import (
	"context"
	"iter"
	"slices"

	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/mistake"
	"github.com/infer/infer/internal/text/tokenizer"
)

// usualStride is the tokens that windows share, as in transformers' question-answering pipeline.
const usualStride = 128

// parts are what the network reads of an input that takes several readings: its windows, or its hypotheses. They are
// made as they are needed, since together they can be hundreds of times the size of the input.
type parts = iter.Seq2[encoded, error]

// eachPart yields the text itself, unless it has parts.
func (text encoded) eachPart() parts {
	if text.parts != nil {
		return text.parts
	}
	return func(yield func(encoded, error) bool) { yield(text, nil) }
}

// forwardParts is forward for texts that may have parts. Take gets each part in order, with all its rows.
func (r *Reader) forwardParts(ctx context.Context, output network.Output, texts []encoded, take func(text int, part encoded, rows [][]float32)) error {
	var (
		batch  []encoded
		owners []int
		tokens int
	)
	flush := func() error {
		rows := make([][][]float32, len(batch))
		err := r.forward(ctx, output, batch, func(i int, row []float32) { rows[i] = append(rows[i], slices.Clone(row)) })
		if err != nil {
			return err
		}
		for i, part := range batch {
			take(owners[i], part, rows[i])
		}
		batch, owners, tokens = batch[:0], owners[:0], 0
		return nil
	}
	for i, text := range texts {
		for part, err := range text.eachPart() {
			if err == nil && tokens+len(part.Tokens) > BatchTokens {
				err = flush()
			}
			if err != nil {
				return err
			}
			batch, owners, tokens = append(batch, part), append(owners, i), tokens+len(part.Tokens)
		}
	}
	return flush()
}

// MaxReadings is how many of an engine's calls with much text read it in windows at once. Each holds all its tokens and their
// places until its last window, which can be 40 times the text's size. More at once would be no faster.
const MaxReadings = 2

// awaitReading returns once the inputs may be read in windows. The caller calls done after the last.
func (r *Reader) awaitReading(ctx context.Context, inputs []Input) (done func(), err error) {
	const longReadingBytes = 64 << 10
	bytes := 0
	for _, input := range inputs {
		bytes += len(input.Text)
	}
	if bytes < longReadingBytes {
		return func() {}, nil
	}
	return r.Readings.Await(ctx)
}

// read tokenizes a text, with readEnough or the tokenizer's ReadAll.
func read(ctx context.Context, text string, tokenize func(context.Context, string) (tokenizer.Passage, error)) (tokenizer.Passage, error) {
	done, err := tokenizer.AwaitTurn(ctx, len(text))
	if err != nil {
		return tokenizer.Passage{}, err
	}
	defer done()
	passage, err := tokenize(ctx, text)
	return passage, markTokenizing(err, len(text))
}

// readEnough tokenizes as much of a text as could fit the context.
func (r *Reader) readEnough(ctx context.Context, text string) (tokenizer.Passage, error) {
	return r.Tokenizer.ReadEnough(ctx, text, r.Limit)
}

// checkStride refuses an overlap that would keep windows from moving on.
func checkStride(stride, room int) error {
	switch {
	case room < 1:
		return mistake.TooLongf("a window has no room for the text: raise the context by at least %d", 1-room)
	case stride < 0 || stride >= room:
		return mistake.Invalidf("a window holds %d of the text's tokens, so the stride must be from 0 to %d, not %d", room, room-1, stride)
	}
	return nil
}

func (r *Reader) inWindows(frame tokenizer.Frame, passage tokenizer.Passage, stride int) encoded {
	return encoded{parts: func(yield func(encoded, error) bool) {
		for window := range frame.Windows(passage, stride) {
			part := r.newEncoded(window.Encoding)
			part.special = window.Special
			part.offsets, part.words = make([]tokenizer.Span, len(part.Tokens)), window.Words
			part.firstWord = window.First
			copy(part.offsets[window.First:], window.Tokens)
			if !yield(part, r.checkEncoded(part)) {
				return
			}
		}
	}}
}
