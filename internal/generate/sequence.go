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
	loop   *Loop
	tokens []int
	// computed counts those whose keys and values may stay. The next holder of the turn trims the cache to it, so the
	// owner need not wait. A cache that cannot go back so far loses them all, and the next pass starts again.
	computed atomic.Int64
	cache    *kv.Cache
	isLong   bool
	span     [1]kv.Span
}

// NewSequence returns an empty sequence. Truncating it to nothing frees it, and so does dropping it.
func (l *Loop) NewSequence() *Sequence {
	s := &Sequence{loop: l, cache: l.Pool.NewCache()}
	runtime.AddCleanup(s, (*Loop).tidy, l)
	return s
}

// Len is the number of tokens in the sequence.
func (s *Sequence) Len() int { return len(s.tokens) }

// Append adds tokens, and fills logits for the last logits.Rows of them. After an error the sequence is as before.
func (s *Sequence) Append(ctx context.Context, tokens []int, logits tensor.Matrix) error {
	length := s.Len()
	// Each row of logits is that of the text that ends there, so those of a short text come from passes of their own.
	longTokens := min(max(length+len(tokens)-s.loop.ShortTexts, 0), len(tokens))
	if s.loop.ShortTexts == 0 || longTokens >= logits.Rows {
		longTokens = len(tokens)
	}
	shortRows := max(logits.Rows-longTokens, 0)
	err := s.extend(ctx, tokens[:len(tokens)-longTokens], logits.SliceRows(0, shortRows))
	if err == nil {
		err = s.extend(ctx, tokens[len(tokens)-longTokens:], logits.SliceRows(shortRows, logits.Rows))
	}
	if err != nil {
		s.Truncate(length)
	}
	return err
}

func (s *Sequence) extend(ctx context.Context, tokens []int, logits tensor.Matrix) error {
	if len(tokens) == 0 {
		return nil
	}
	s.tokens = append(s.tokens, tokens...)
	if s.isLong != s.loop.isLong(s.Len()) {
		s.isLong = !s.isLong
		s.computed.Store(0)
	}
	for int(s.computed.Load()) < s.Len() {
		err := s.pass(ctx, logits)
		if err != nil {
			return err
		}
	}
	return nil
}

// pass computes the next tokens, and any of the logits that are theirs.
func (s *Sequence) pass(ctx context.Context, logits tensor.Matrix) error {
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
	start := s.cache.Len()
	end, firstOutput := min(start+MaxBatchTokens, s.Len()), s.Len()-logits.Rows
	logits = logits.SliceRows(max(start-firstOutput, 0), max(end-firstOutput, 0))
	err := l.reserve(ctx, s.cache, end-start)
	l.sequences[weak.Make(s)] = s.cache
	if err != nil {
		return err
	}
	s.span[0] = kv.Span{Cache: s.cache, Tokens: s.tokens[start:end], Outputs: logits.Rows, TextLength: s.Len()}
	err = l.Decoder.Forward(ctx, s.span[:], logits)
	if err != nil {
		return err
	}
	s.computed.Store(int64(end))
	if !AllFinite(l.Math, logits.Data[:logits.Rows*logits.Stride]) {
		return ErrNotFinite
	}
	return nil
}

// Truncate keeps the first n tokens.
func (s *Sequence) Truncate(n int) {
	s.tokens = s.tokens[:min(n, s.Len())]
	s.computed.Store(min(s.computed.Load(), int64(n)))
	s.loop.tidy()
}

// trimSequences frees what the sequences' owners no longer want.
func (l *Loop) trimSequences() {
	for pointer, cache := range l.sequences {
		wanted := 0
		s := pointer.Value()
		if s != nil && !l.closed {
			wanted = int(s.computed.Load())
		}
		cache.Truncate(wanted)
		if wanted == 0 {
			delete(l.sequences, pointer)
		}
	}
}

func (l *Loop) sequencesSize() (size int) {
	for _, cache := range l.sequences {
		size += cache.Size()
	}
	return size
}
