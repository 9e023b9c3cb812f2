package loop

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/infer/infer/internal/device/budget"
	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/tensor"
)

// summer is a decoder whose next token is the sum of all before it, which it reads back from the cache.
type summer struct {
	pages          [][kv.PageTokens]int
	tokens, widest int
	// held counts the pages in use. With maxHeld, if set, the system has no memory for more.
	held, maxHeld int
	// during, if set, runs at the start of each pass.
	during func(ctx context.Context, spans []kv.Span)
}

const testVocabulary = 97

func (d *summer) Take(context.Context, kv.Lane) (int, error) {
	if d.maxHeld > 0 && d.held == d.maxHeld {
		return 0, offheap.ErrNoMemory
	}
	d.held++
	d.pages = append(d.pages, [kv.PageTokens]int{})
	return len(d.pages) - 1, nil
}

func (d *summer) Copy(_ context.Context, dst, src int) error {
	d.pages[dst] = d.pages[src]
	return nil
}

func (d *summer) MaxPages(kv.Lane) int { return 1000 }

func (d *summer) Release(number int) {
	d.held--
	clear(d.pages[number][:])
}

func (d *summer) Chooses() bool { return false }

func (d *summer) Choose(context.Context, []kv.Span, []int) error { return errors.ErrUnsupported }

func (d *summer) Forward(ctx context.Context, spans []kv.Span, logits tensor.Matrix) error {
	if d.during != nil {
		d.during(ctx, spans)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	clear(logits.Data)
	row := 0
	for _, span := range spans {
		slot := func(position int) *int {
			number, _ := span.Cache.Page(0, position/kv.PageTokens)
			return &d.pages[number][position%kv.PageTokens]
		}
		for i, token := range span.Tokens {
			*slot(span.Cache.Len() + i) = token
			if i >= len(span.Tokens)-span.Outputs {
				sum := 0
				for position := range span.Cache.Len() + i + 1 {
					sum += *slot(position)
				}
				logits.Row(row)[sum%testVocabulary] = 1
				row++
			}
		}
		span.Cache.Advance(len(span.Tokens))
		d.tokens += len(span.Tokens)
	}
	d.widest = max(d.widest, len(spans))
	return nil
}

type silence struct{}

func (silence) Next(int) string    { return "" }
func (silence) Flush() string      { return "" }
func (silence) Special(int) string { return "" }

var testSpec = kv.Spec{Heads: 1, Dim: 1}

// newTestLoop has room for so many pages. It adds a layer for each window, which the decoder never looks at.
func newTestLoop(t *testing.T, pages int, windows ...int) (*Model, *summer) {
	memory := budget.New(int64(pages)*kv.NewLayout(4, testSpec).Bytes(1), func() (int64, bool) { return 0, false })
	t.Cleanup(func() {
		used, _ := memory.States()
		if used != 0 {
			t.Errorf("%d bytes are left after Close", used)
		}
	})
	return addTestModel(t, NewLoop(oneThread{}, newSampler(t).math, memory), windows...)
}

func addTestModel(t *testing.T, loop *Loop, windows ...int) (*Model, *summer) {
	specs, decoder := []kv.Spec{testSpec}, &summer{}
	for _, window := range windows {
		specs = append(specs, kv.Spec{Heads: 1, Dim: 1, Window: window})
	}
	model := &Model{Loop: loop, Decoder: decoder, Pool: kv.NewPool(decoder, kv.NewLayout(4, specs...), loop.budget), Vocabulary: testVocabulary}
	t.Cleanup(model.Close)
	return model, decoder
}

// generate runs requests as one call, checks their texts, and returns how many tokens of each were cached.
func generate(t *testing.T, loop *Model, requests ...Request) (cached []int) {
	cached = make([]int, len(requests))
	sums, lengths := make([]int, len(requests)), make([]int, len(requests))
	for i, request := range requests {
		for _, token := range request.Prompt {
			sums[i] += token
		}
	}
	for event := range loop.Generate(t.Context(), requests...) {
		i := event.Index
		if event.Summary != nil {
			cached[i] = event.Summary.Cached
			continue
		}
		if event.Err != nil || event.Token.ID != sums[i]%testVocabulary {
			t.Errorf("got %+v, want token %d", event, sums[i]%testVocabulary)
		}
		sums[i] += event.Token.ID
		lengths[i]++
	}
	for i, request := range requests {
		if lengths[i] != request.MaxTokens {
			t.Errorf("request %d got %d of %d tokens", i, lengths[i], request.MaxTokens)
		}
	}
	return cached
}

func request(prompt []int, maxTokens int) Request {
	return Request{Prompt: prompt, MaxTokens: maxTokens, Text: silence{}, Sharing: Sharing{TokenByToken: true}}
}

// awaitArrivals is for the holder of the turn.
func awaitArrivals(loop *Model, count int) {
	for queued := 0; queued < count; runtime.Gosched() {
		loop.Loop.mu.Lock()
		queued = len(loop.Loop.arrivals)
		loop.Loop.mu.Unlock()
	}
}

// runTogether queues all prompts before any step runs.
func runTogether(t *testing.T, loop *Model, prompts [][]int) {
	var clients sync.WaitGroup
	loop.Loop.turn <- struct{}{}
	for _, prompt := range prompts {
		clients.Go(func() { generate(t, loop, request(prompt, 10)) })
	}
	awaitArrivals(loop, len(prompts))
	loop.Loop.endTurn()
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
	for event := range loop.Generate(t.Context(), request(make([]int, 600), 1)) {
		if !errors.Is(event.Err, kv.ErrFull) {
			t.Errorf("a text larger than the pool: %+v", event)
		}
	}
}

func TestOnlyTextsOfOneGroupSharePrefixes(t *testing.T) {
	loop, _ := newTestLoop(t, 100)
	salted := func(salt byte) Request {
		r := request(slices.Repeat([]int{3}, 100), 2)
		r.Sharing.Group[0] = salt
		return r
	}
	together := generate(t, loop, salted(1), salted(2), salted(1))
	later := generate(t, loop, salted(3), salted(2))
	if !slices.Equal(together, []int{0, 0, 99}) || !slices.Equal(later, []int{0, 99}) {
		t.Errorf("cached %v together, and %v later", together, later)
	}
}

func TestACallerLeavesDuringAPassThatOthersNeed(t *testing.T) {
	loop, decoder := newTestLoop(t, 100)
	hasty, leave := context.WithCancel(t.Context())
	left := make(chan struct{})
	decoder.during = func(context.Context, []kv.Span) {
		leave()
		<-left
	}
	// The other caller is queued, and never takes the turn itself.
	other := newCall(t.Context(), loop, []Request{request([]int{5}, 1)})
	loop.Loop.arrivals = append(loop.Loop.arrivals, other)
	for event := range loop.Generate(hasty, request([]int{3}, 5)) {
		if !errors.Is(event.Err, context.Canceled) {
			t.Errorf("got %+v", event)
		}
	}
	close(left)
	<-other.ready
	if events := other.receive(nil); events[0].Err != nil || events[0].Token.ID != 5 {
		t.Errorf("the other caller got %+v", events)
	}
}

func TestAPassEndsWhenAllItsCallersHaveLeft(t *testing.T) {
	loop, decoder := newTestLoop(t, 100)
	ctx, leave := context.WithCancel(t.Context())
	decoder.during = func(pass context.Context, _ []kv.Span) {
		leave()
		<-pass.Done()
	}
	loop.Loop.arrivals = append(loop.Loop.arrivals, newCall(ctx, loop, []Request{request([]int{5}, 1)}))
	for range loop.Generate(ctx, request([]int{3}, 5)) {
		loop.Close()
	}
	if decoder.tokens != 0 {
		t.Errorf("%d tokens were computed", decoder.tokens)
	}
}

func TestAPrefixBehindAWindowIsComputedAgain(t *testing.T) {
	loop, _ := newTestLoop(t, 100, 20)
	text := slices.Repeat([]int{3}, 600)
	generate(t, loop, request(text, 1))
	if cached := generate(t, loop, request(text[:590], 1), request(text[:300], 1)); !slices.Equal(cached, []int{589, 0}) {
		t.Errorf("cached %v", cached)
	}
}

type oneThread struct{}

func (oneThread) Threads() int                             { return 1 }
func (oneThread) For(n int, body func(thread, lo, hi int)) { body(0, 0, n) }
func (oneThread) Work(_ string, step func())               { step() }

func TestFinishedTextsGiveWayWhenTheSystemRefusesAPage(t *testing.T) {
	model, decoder := newTestLoop(t, 100)
	decoder.maxHeld = 2
	for first := range 5 {
		generate(t, model, request([]int{first, 1, 2}, 3))
	}
}
