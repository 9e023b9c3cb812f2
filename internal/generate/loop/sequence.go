package loop

import (
	"context"
	"runtime"
	"sync/atomic"
	"weak"

	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/mistake"
	"github.com/infer/infer/tensor"
)

// Sequence is a cache that its owner feeds by hand, in passes of its own. It is for one goroutine at a time.
type Sequence struct {
	model  *Model
	tokens []int
	// computed counts those whose keys and values may stay. The next holder of the turn trims the cache to it, so the
	// owner need not wait. A cache that cannot resume from there goes further back, and the next pass catches up.
	computed atomic.Int64
	cache    *kv.Cache
	isLong   bool
	span     [1]kv.Span
}

// sequenceCache is what the loop knows of a sequence, without keeping it alive.
type sequenceCache struct {
	model *Model
	cache *kv.Cache
}

// NewSequence returns an empty sequence. Truncating it to nothing frees it, and so does dropping it.
func (m *Model) NewSequence() *Sequence {
	s := &Sequence{model: m, cache: m.Pool.NewCache()}
	runtime.AddCleanup(s, (*Loop).tidy, m.Loop)
	return s
}

// Len is the number of tokens in the sequence.
func (s *Sequence) Len() int { return len(s.tokens) }

// Append adds tokens, and fills as many rows of logits as there are for the last of them. After an error the sequence is as before.
func (s *Sequence) Append(ctx context.Context, tokens []int, values []float32) error {
	length, vocabulary := s.Len(), s.model.Vocabulary
	logits := tensor.Matrix{Data: values, Rows: len(values) / vocabulary, Cols: vocabulary, Stride: vocabulary}
	err := mistake.InTokens(tokens, vocabulary)
	switch {
	case len(values)%vocabulary != 0 || logits.Rows > len(tokens):
		return mistake.Invalidf("logits must have up to %d rows of %d, not %d values", len(tokens), vocabulary, len(values))
	case length+len(tokens) > s.model.Context:
		return mistake.TooLongf("%d tokens do not fit in a context of %d", length+len(tokens), s.model.Context)
	case err != nil:
		return err
	}
	// Each row of logits is that of the text that ends there, so those of a short text come from passes of their own.
	longTokens := min(max(length+len(tokens)-s.model.ShortTexts, 0), len(tokens))
	if s.model.ShortTexts == 0 || longTokens >= logits.Rows {
		longTokens = len(tokens)
	}
	shortRows := max(logits.Rows-longTokens, 0)
	err = s.extend(ctx, tokens[:len(tokens)-longTokens], logits.SliceRows(0, shortRows))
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
	if s.isLong != s.model.isLong(s.Len()) {
		s.isLong = !s.isLong
		s.computed.Store(0)
	}
	phase := kv.Prompt
	if len(tokens) == 1 {
		phase = kv.Decoding
	}
	for int(s.computed.Load()) < s.Len() {
		err := s.pass(ctx, logits, phase)
		if err != nil {
			return err
		}
	}
	return nil
}

// pass computes the next tokens, and any of the logits that are theirs.
func (s *Sequence) pass(ctx context.Context, logits tensor.Matrix, phase kv.Phase) error {
	l := s.model.Loop
	err := l.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer l.endTurn()
	if s.model.closed {
		return nn.ErrClosed
	}
	l.update()
	start := s.cache.Len()
	end, firstOutput := min(start+MaxBatchTokens, s.Len()), s.Len()-logits.Rows
	logits = logits.SliceRows(max(start-firstOutput, 0), max(end-firstOutput, 0))
	err = reserve(ctx, s.cache, end-start, kv.Returns{}, l.freeSome)
	l.sequences[weak.Make(s)] = sequenceCache{s.model, s.cache}
	if err != nil {
		return err
	}
	s.span[0] = kv.Span{Cache: s.cache, Tokens: s.tokens[start:end], Outputs: logits.Rows, TextLength: s.Len(), Phase: phase}
	err = s.model.Decoder.Forward(ctx, s.span[:], logits)
	if err != nil {
		return err
	}
	s.computed.Store(int64(end))
	if !AllFinite(l.math, logits.Data[:logits.Rows*logits.Stride]) {
		return ErrNotFinite
	}
	return nil
}

// Truncate keeps the first n tokens.
func (s *Sequence) Truncate(n int) {
	s.tokens = s.tokens[:min(n, s.Len())]
	s.computed.Store(min(s.computed.Load(), int64(n)))
	s.model.Loop.tidy()
}

// trimSequences frees what the sequences' owners no longer want.
func (l *Loop) trimSequences() {
	for pointer, held := range l.sequences {
		wanted := 0
		s := pointer.Value()
		if s != nil && !held.model.closed {
			wanted = int(s.computed.Load())
		}
		held.cache.Truncate(wanted)
		if wanted == 0 {
			delete(l.sequences, pointer)
		}
	}
}
