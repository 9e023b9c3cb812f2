package generate

import (
	"context"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/tensor"
)

// Sequence is a cache that its owner feeds by hand, in passes of its own. It is for one goroutine at a time.
type Sequence struct {
	loop   *Loop
	cache  *kv.Cache
	span   [1]kv.Span
	ctx    context.Context
	wanted func() bool // bound once, so that a pass allocates nothing
}

// NewSequence returns an empty sequence. Truncating it to nothing frees it.
func (l *Loop) NewSequence() *Sequence {
	s := &Sequence{loop: l, cache: l.Pool.NewCache()}
	s.wanted = func() bool { return s.ctx.Err() == nil }
	return s
}

// Len is the number of tokens in the sequence.
func (s *Sequence) Len() int { return s.cache.Len() }

// Append adds tokens, and fills logits for the last logits.Rows of them. After an error the sequence is as before.
func (s *Sequence) Append(ctx context.Context, tokens []int, logits tensor.Matrix) error {
	s.ctx = ctx
	length := s.Len()
	for len(tokens) > 0 {
		count := min(len(tokens), MaxBatchTokens)
		outputs := max(logits.Rows-(len(tokens)-count), 0)
		if err := s.pass(tokens[:count], logits.SliceRows(0, outputs)); err != nil {
			s.Truncate(length)
			return err
		}
		tokens, logits = tokens[count:], logits.SliceRows(outputs, logits.Rows)
	}
	return nil
}

func (s *Sequence) pass(tokens []int, logits tensor.Matrix) error {
	l := s.loop
	l.turn <- struct{}{}
	defer l.endTurn()
	if l.closed {
		return ErrClosed
	}
	l.sequences[s] = struct{}{}
	if err := l.reserve(s.cache, len(tokens)); err != nil {
		return err
	}
	s.span[0] = kv.Span{Cache: s.cache, Tokens: tokens, Outputs: logits.Rows}
	if !l.Decoder.Forward(s.span[:], logits, s.wanted) {
		return s.ctx.Err()
	}
	if !AllFinite(l.Math, logits.Data[:logits.Rows*logits.Stride]) {
		return ErrNotFinite
	}
	return nil
}

// Truncate keeps the first n tokens.
func (s *Sequence) Truncate(n int) {
	s.loop.turn <- struct{}{}
	defer s.loop.endTurn()
	if s.cache.Truncate(n); n == 0 {
		delete(s.loop.sequences, s)
	}
}
