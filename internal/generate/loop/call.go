package loop

import (
	"context"
	"sync"
)

// call is the texts that one caller waits for. However many they are, they get one share of each pass.
type call struct {
	ctx   context.Context
	model *Model
	// jobs are the unfinished texts, in order. They belong to the holder of the loop's turn.
	jobs []*job

	mu     sync.Mutex
	events []Event
	ready  chan struct{}
}

func newCall(ctx context.Context, model *Model, requests []Request) *call {
	c := &call{ctx: ctx, model: model, ready: make(chan struct{}, 1)}
	for index, request := range requests {
		c.jobs = append(c.jobs, newJob(c, index, request))
	}
	return c
}

// front is the jobs that can run or have run. Jobs only move forwards.
func (c *call) front() []*job { return c.jobs[:min(len(c.jobs), MaxActive)] }

func (c *call) send(event Event) {
	c.mu.Lock()
	c.events = append(c.events, event)
	c.mu.Unlock()
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

// receive moves the waiting events into a buffer.
func (c *call) receive(buffer []Event) []Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	buffer = append(buffer[:0], c.events...)
	c.events = c.events[:0]
	return buffer
}

// whileAnyListens returns a context that ends when all the jobs' callers have left.
func whileAnyListens(jobs []*job) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for _, j := range jobs {
			select {
			case <-j.call.ctx.Done():
			case <-ctx.Done():
				return
			}
		}
		cancel()
	}()
	return ctx, cancel
}
