// Package generate turns a decoder's logits into text: sampling, stop rules, speculation, and the loop that steps
// many sequences in each forward pass.
package generate

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/tensor"
)

// Decoder is what the loop needs of a model.
type Decoder interface {
	// Forward extends each span's sequence, and fills a row of logits for each output. It gives up, and leaves the
	// sequences as they were, when wanted returns false.
	Forward(spans []kv.Span, logits tensor.Matrix, wanted func() bool) (completed bool)
}

// MaxBatchTokens is the most tokens in one forward pass.
const MaxBatchTokens = 512

// The errors that end a text.
var (
	ErrClosed    = errors.New("the model is closed")
	ErrNotFinite = errors.New("the model's output holds NaN or Inf: its weights are damaged or its numbers overflow; " +
		"check the checkpoint, or download it again")
)

// Config describes a loop's model.
type Config struct {
	Decoder    Decoder
	Pool       *kv.Pool
	Math       *ukernel.Math
	Vocabulary int
	EndTokens  []int
	// IdlePages limits what finished texts keep for later ones that start the same way.
	IdlePages int
}

// Loop shares a decoder among goroutines. It has none of its own: whoever waits for a token takes the turn and runs
// a step for everybody, so a single text pays for no hand-over, and an idle loop is nothing but data.
type Loop struct {
	Config
	turn chan struct{} // holds a value while someone has the turn

	mu      sync.Mutex
	waiting []*job

	// The rest belongs to the holder of the turn.
	closed    bool
	active    []*job
	idle      []prefix
	sequences map[*Sequence]struct{}
	sampler   sampler
	batch     batch
}

// NewLoop returns an idle loop.
func NewLoop(config Config) *Loop {
	l := &Loop{Config: config, turn: make(chan struct{}, 1), sampler: sampler{math: config.Math}, sequences: map[*Sequence]struct{}{}}
	l.batch.wanted = l.batch.anyListener
	return l
}

// Generate yields a request's events. Leaving the iteration ends the work.
func (l *Loop) Generate(ctx context.Context, request Request) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer l.tidy()
		defer cancel()
		j := newJob(ctx, request)
		l.mu.Lock()
		l.waiting = append(l.waiting, j)
		l.mu.Unlock()

		var events []Event
		for ctx.Err() == nil {
			events = j.receive(events)
			for _, event := range events {
				if !yield(event) || event.Summary != nil || event.Err != nil {
					return
				}
			}
			if len(events) == 0 {
				l.await(j)
			}
		}
		yield(Event{Err: ctx.Err()})
	}
}

// await waits for another goroutine's step to bring news, or runs one.
func (l *Loop) await(j *job) {
	select {
	case <-j.ready:
	case <-j.ctx.Done():
	case l.turn <- struct{}{}:
		defer l.endTurn()
		select {
		case <-j.ready: // the step that just ended brought some
		default:
			l.step()
		}
	}
}

func (l *Loop) endTurn() { <-l.turn }

// tidy frees what abandoned jobs hold, unless a step is running, after which another will.
func (l *Loop) tidy() {
	select {
	case l.turn <- struct{}{}:
		defer l.endTurn()
		l.retire()
		l.admit()
	default:
	}
}

// Close waits for the running pass, ends every text with ErrClosed, and frees all caches.
func (l *Loop) Close() {
	l.turn <- struct{}{}
	defer l.endTurn()
	l.closed = true
	for _, j := range l.active {
		j.fail(ErrClosed)
	}
	l.retire()
	l.admit()
	for len(l.idle) > 0 {
		l.evict()
	}
	for s := range l.sequences {
		s.cache.Truncate(0)
	}
}
