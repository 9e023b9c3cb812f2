package generate

import (
	"context"
	"runtime"
	"sync/atomic"
	"weak"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/tensor"
)

// Sequence is a cache that its owner feeds by hand, in passes of its own. It is for one goroutine at a time.
type Sequence struct {
	loop *Loop
	// length is what the owner wants kept. The next holder of the turn trims the cache to it, so the owner need not wait.
	length atomic.Int64
	cache  *kv.Cache
	span   [1]kv.Span
}

// NewSequence returns an empty sequence. Truncating it to nothing frees it, and so does dropping it.
func (l *Loop) NewSequence() *Sequence {
	s := &Sequence{loop: l, cache: l.Pool.NewCache()}
	runtime.AddCleanup(s, (*Loop).tidy, l)
	return s
}

// Len is the number of tokens in the sequence.
func (s *Sequence) Len() int { return int(s.length.Load()) }

// Append adds tokens, and fills logits for the last logits.Rows of them. After an error the sequence is as before.
func (s *Sequence) Append(ctx context.Context, tokens []int, logits tensor.Matrix) error {
	length := s.Len()
	for len(tokens) > 0 {
		count := min(len(tokens), MaxBatchTokens)
		outputs := max(logits.Rows-(len(tokens)-count), 0)
		err := s.pass(ctx, tokens[:count], logits.SliceRows(0, outputs))
		if err != nil {
			s.Truncate(length)
			return err
		}
		tokens, logits = tokens[count:], logits.SliceRows(outputs, logits.Rows)
	}
	return nil
}

func (s *Sequence) pass(ctx context.Context, tokens []int, logits tensor.Matrix) error {
	l := s.loop
	select {
	case l.turn <- struct{}{}:
		defer l.endTurn()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.closed {
		return nn.ErrClosed
	}
	l.update()
	err := l.reserve(s.cache, len(tokens))
	l.sequences[weak.Make(s)] = s.cache
	if err != nil {
		return err
	}
	s.span[0] = kv.Span{Cache: s.cache, Tokens: tokens, Outputs: logits.Rows}
	err = l.Decoder.Forward(ctx, s.span[:], logits)
	if err != nil {
		return err
	}
	s.length.Store(int64(s.cache.Len()))
	if !AllFinite(l.Math, logits.Data[:logits.Rows*logits.Stride]) {
		return ErrNotFinite
	}
	return nil
}

// Truncate keeps the first n tokens.
func (s *Sequence) Truncate(n int) {
	s.length.Store(int64(min(n, s.Len())))
	s.loop.tidy()
}

// trimSequences frees what the sequences' owners no longer want.
func (l *Loop) trimSequences() {
	for pointer, cache := range l.sequences {
		wanted := 0
		s := pointer.Value()
		if s != nil && !l.closed {
			wanted = s.Len()
		}
		cache.Truncate(wanted)
		if wanted == 0 {
			delete(l.sequences, pointer)
		}
	}
}

func (l *Loop) sequencePages() (pages int) {
	for _, cache := range l.sequences {
		pages += kv.Pages(cache.Len())
	}
	return pages
}
