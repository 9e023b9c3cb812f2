package infer

import (
	"context"

	"github.com/infer/infer/internal/generate/loop"
)

// Sequence is a decoder's state for a list of tokens, for programs that want the logits themselves.
// It is for one goroutine at a time.
type Sequence struct{ inner *loop.Sequence }

// NewSequence returns an empty sequence. Truncate(0), or closing the model, frees its memory.
func (m *Model) NewSequence() (*Sequence, error) {
	err := m.info.require(TaskGenerate)
	if err != nil {
		return nil, err
	}
	return &Sequence{m.writer.Model.NewSequence()}, nil
}

// Len is the number of tokens in the sequence.
func (s *Sequence) Len() int { return s.inner.Len() }

// Append adds tokens, and writes the logits that follow the last few of them: as many rows of the vocabulary's size
// as logits has. The bits do not depend on how a sequence is split over calls. After an error it is as before.
func (s *Sequence) Append(ctx context.Context, tokens []int, logits []float32) error {
	return s.inner.Append(ctx, tokens, logits)
}

// Truncate keeps the first n tokens. If a window or a recurrent layer cannot go back so far, the next Append computes them again.
func (s *Sequence) Truncate(n int) { s.inner.Truncate(max(n, 0)) }
