package generate

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/tensor"
)

// summer is a decoder whose next token is the sum of all before it, which it reads back from the cache.
type summer struct{ tokens, widest int }

const testVocabulary = 97

func (d *summer) Forward(spans []kv.Span, logits tensor.Matrix, _ func() bool) bool {
	clear(logits.Data)
	row := 0
	for _, span := range spans {
		slot := func(position int) *float32 {
			return &span.Cache.Block(position/kv.PageTokens, 0, 0)[position%kv.PageTokens]
		}
		for i, token := range span.Tokens {
			*slot(span.Cache.Len() + i) = float32(token)
			if i >= len(span.Tokens)-span.Outputs {
				sum := 0
				for position := range span.Cache.Len() + i + 1 {
					sum += int(*slot(position))
				}
				logits.Row(row)[sum%testVocabulary] = 1
				row++
			}
		}
		span.Cache.Advance(len(span.Tokens))
		d.tokens += len(span.Tokens)
	}
	d.widest = max(d.widest, len(spans))
	return true
}

type silence struct{}

func (silence) Next(int) string { return "" }
func (silence) Flush() string   { return "" }

func newTestLoop(t *testing.T, pages int) (*Loop, *summer) {
	decoder := &summer{}
	loop := NewLoop(Config{
		Decoder: decoder, Pool: kv.NewPool(kv.Shape{Layers: 1, Heads: 1, BlockLen: kv.PageTokens}, pages),
		Math: newSampler(t).math, Vocabulary: testVocabulary, IdlePages: 4,
	})
	t.Cleanup(func() {
		if loop.Close(); loop.Pool.Used() != 0 {
			t.Errorf("%d pages are left after Close", loop.Pool.Used())
		}
	})
	return loop, decoder
}

// runTogether queues all prompts before any step runs, and checks their texts.
func runTogether(t *testing.T, loop *Loop, prompts [][]int) {
	var clients sync.WaitGroup
	loop.turn <- struct{}{}
	for _, prompt := range prompts {
		clients.Go(func() {
			sum := 0
			for _, token := range prompt {
				sum += token
			}
			for event := range loop.Generate(t.Context(), Request{Prompt: prompt, MaxTokens: 10, Text: silence{}}) {
				if event.Err != nil || event.Summary == nil && event.Token.ID != sum%testVocabulary {
					t.Errorf("got %+v, want token %d", event, sum%testVocabulary)
				}
				sum += event.Token.ID
			}
		})
	}
	for queued := 0; queued < len(prompts); runtime.Gosched() {
		loop.mu.Lock()
		queued = len(loop.waiting)
		loop.mu.Unlock()
	}
	loop.endTurn()
	clients.Wait()
}

func sharingPrompts(count, shared int) (prompts [][]int) {
	for i := range count {
		prompts = append(prompts, append(slices.Repeat([]int{3}, shared), 4+i))
	}
	return prompts
}

func TestTextsShareTheirPassesAndTheirPrefix(t *testing.T) {
	loop, decoder := newTestLoop(t, 100)
	runTogether(t, loop, sharingPrompts(8, 600))
	if want := 600 + 8*10; decoder.tokens != want || decoder.widest != 8 {
		t.Errorf("computed %d tokens, want %d; at most %d texts in a pass", decoder.tokens, want, decoder.widest)
	}
}

func TestTextsWaitForRoomInASmallPool(t *testing.T) {
	loop, decoder := newTestLoop(t, 4)
	runTogether(t, loop, sharingPrompts(9, 200))
	if decoder.widest != 2 {
		t.Errorf("%d texts of two pages ran at once in four", decoder.widest)
	}
	for event := range loop.Generate(t.Context(), Request{Prompt: make([]int, 600), MaxTokens: 1, Text: silence{}}) {
		if !errors.Is(event.Err, kv.ErrFull) {
			t.Errorf("a text larger than the pool: %+v", event)
		}
	}
}
