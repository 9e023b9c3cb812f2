package infer

import (
	"context"
	"fmt"

	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/tensor"
)

// Sequence is a decoder's state for a list of tokens, for programs that want the logits themselves.
// It is for one goroutine at a time.
type Sequence struct {
	model *Model
	inner *loop.Sequence
}

// NewSequence returns an empty sequence. Truncate(0), or closing the model, frees its memory.
func (m *Model) NewSequence() (*Sequence, error) {
	if err := m.info.require(TaskGenerate); err != nil {
		return nil, err
	}
	return &Sequence{m, m.decoder.loop.NewSequence()}, nil
}

// Len is the number of tokens in the sequence.
func (s *Sequence) Len() int { return s.inner.Len() }

// Append adds tokens, and writes the logits that follow the last few of them: as many rows of the vocabulary's size
// as logits has. The bits do not depend on how a sequence is split over calls. After an error it is as before.
func (s *Sequence) Append(ctx context.Context, tokens []int, logits []float32) error {
	info := &s.model.info
	rows := len(logits) / info.Vocabulary
	if len(logits)%info.Vocabulary != 0 || rows > len(tokens) {
		return invalid(fmt.Errorf("logits must have up to %d rows of %d, not %d values", len(tokens), info.Vocabulary, len(logits)))
	}
	if s.Len()+len(tokens) > info.Context {
		return tooLong(fmt.Errorf("%d tokens do not fit in a context of %d", s.Len()+len(tokens), info.Context))
	}
	if err := s.model.checkTokens(tokens); err != nil {
		return err
	}
	return s.inner.Append(ctx, tokens, tensor.Matrix{Data: logits, Rows: rows, Cols: info.Vocabulary, Stride: info.Vocabulary})
}

// Truncate keeps the first n tokens. If that goes back past a sliding window, the next Append computes them again.
func (s *Sequence) Truncate(n int) { s.inner.Truncate(max(n, 0)) }
