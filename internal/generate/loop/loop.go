// Package loop turns a decoder's logits into text: sampling, stop rules, speculation, and the loop that steps
// many sequences in each forward pass. Start at [Model.Generate].
package loop

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"weak"

	"github.com/infer/infer/internal/device/budget"
	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/ukernel"
)

// Host is the threads that choose tokens between passes.
type Host interface {
	Threads() int
	For(n int, body func(thread, lo, hi int))
	// Work runs a step, and adds it to any profile.
	Work(name string, step func())
}

// MaxBatchTokens is the most tokens in one forward pass.
const MaxBatchTokens = kv.MaxSpan

// ErrNotFinite ends a text whose logits are not numbers.
var ErrNotFinite = errors.New("the model's output holds NaN or Inf: its weights are damaged or its numbers overflow; " +
	"check the checkpoint, or download it again")

// Loop shares an engine's decoders, and their memory, among goroutines. It keeps none of its own: whoever waits for a
// token takes the turn and starts a step for everybody, so a lone caller pays for no hand-over, and an idle loop is
// nothing but data.
type Loop struct {
	host   Host
	math   *ukernel.Math
	budget *budget.Budget
	turn   chan struct{} // holds a value while someone has the turn

	mu       sync.Mutex
	arrivals []*call

	// The rest belongs to the holder of the turn.
	calls     []*call // oldest first
	idle      []prefix
	sequences map[weak.Pointer[Sequence]]sequenceCache
	steps     int

	// The step in progress is for one model's texts.
	model    *Model
	active   []*job
	hands    [][]*job
	masking  []*job
	batch    batch
	samplers []sampler // one for each thread

	// These are bound once, so that a step allocates nothing.
	chooseAll, maskSome func(thread, lo, hi int)
	deliverAll, maskAll func()
}

// NewLoop returns an idle loop.
func NewLoop(host Host, math *ukernel.Math, memory *budget.Budget) *Loop {
	l := &Loop{
		host: host, math: math, budget: memory, turn: make(chan struct{}, 1),
		sequences: map[weak.Pointer[Sequence]]sequenceCache{}, samplers: slices.Repeat([]sampler{{math: math}}, host.Threads()),
	}
	l.chooseAll, l.deliverAll = l.chooseFirst, l.deliverBatch
	l.maskSome, l.maskAll = l.workOnMasks, l.prepareMasks
	return l
}

// Math is the host's.
func (l *Loop) Math() *ukernel.Math { return l.math }

// Generate yields the events of requests, until each has had its summary or one has failed. Leaving the iteration ends the work.
func (m *Model) Generate(ctx context.Context, requests ...Request) iter.Seq[Event] {
	l := m.Loop
	return func(yield func(Event) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer l.tidy()
		defer cancel()
		c := newCall(ctx, m, requests)
		l.mu.Lock()
		l.arrivals = append(l.arrivals, c)
		l.mu.Unlock()

		var events []Event
		for unfinished := len(requests); unfinished > 0; {
			if ctx.Err() != nil {
				yield(Event{Err: ctx.Err()})
				return
			}
			events = c.receive(events)
			for _, event := range events {
				if !yield(event) || event.Err != nil {
					return
				}
				if event.Summary != nil {
					unfinished--
				}
			}
			if len(events) == 0 {
				l.await(c)
			}
		}
	}
}

// await waits for a step to bring news, or starts one.
func (l *Loop) await(c *call) {
	select {
	case <-c.ready:
	case <-c.ctx.Done():
	case l.turn <- struct{}{}:
		select {
		case <-c.ready: // the step that just ended brought some
			l.endTurn()
		default:
			l.startStep(c)
		}
	}
}

// startStep uses up the caller's turn. A step for others runs apart, so that the caller can leave at its deadline.
func (l *Loop) startStep(c *call) {
	l.update()
	l.activate()
	if len(l.calls) == 1 && l.calls[0] == c {
		defer l.endTurn()
		l.step(c.ctx)
		return
	}
	go func() {
		defer l.endTurn()
		ctx, cancel := whileAnyListens(slices.Clone(l.active))
		defer cancel()
		l.step(ctx)
	}()
}

// takeTurn is for work between steps. The caller ends the turn.
func (l *Loop) takeTurn(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Loop) endTurn() { <-l.turn }

// tidy frees what has been abandoned, unless a step is running, which will do so when it ends.
func (l *Loop) tidy() {
	select {
	case l.turn <- struct{}{}:
		defer l.endTurn()
		l.update()
	default:
	}
}

// update takes in the new calls, and frees what has ended or been abandoned.
func (l *Loop) update() {
	l.mu.Lock()
	l.calls = append(l.calls, l.arrivals...)
	l.arrivals = nil
	l.mu.Unlock()
	l.calls = slices.DeleteFunc(l.calls, func(c *call) bool {
		l.retire(c)
		return len(c.jobs) == 0
	})
	l.trimSequences()
}

// retire removes a call's jobs that are over, and keeps what they have computed.
func (l *Loop) retire(c *call) {
	if c.model.closed {
		c.send(Event{Err: nn.ErrClosed})
	}
	abandoned := c.model.closed || c.ctx.Err() != nil
	c.jobs = slices.DeleteFunc(c.jobs, func(j *job) bool {
		over := j.ended || abandoned
		if over && j.cache != nil {
			l.keep(j.computed())
		}
		if over {
			j.drafter.release()
		}
		if over && j.Constraint != nil {
			j.Constraint.Release()
		}
		return over
	})
}
