package parallel

import (
	"cmp"
	"math"
	"sync/atomic"

	"github.com/infer/infer/internal/machine"
)

// Clauses adjust one loop or region. The zero value uses the whole team and its schedule.
type Clauses struct {
	// Threads caps the threads that take part (num_threads).
	Threads int
	// Schedule, unless its kind is Auto, replaces the team's. Its chunk serves where the team's has none.
	Schedule Schedule
	// Serial keeps the work on the caller (if(false)).
	Serial bool
	// NoWait drops the barrier at the end of Thread.For (nowait).
	NoWait bool
	// Cancel, once closed, stops further chunks from starting (cancel for). A context's Done channel fits.
	Cancel <-chan struct{}
}

func (c Clauses) threads(t *Team) int {
	switch {
	case c.Serial:
		return 1
	case c.Threads > 0:
		return min(c.Threads, t.Threads())
	}
	return t.Threads()
}

func (c Clauses) schedule(t *Team) Schedule {
	if c.Schedule.Kind != Auto {
		return c.Schedule
	}
	return Schedule{Kind: t.config.Schedule.Kind, Chunk: cmp.Or(t.config.Schedule.Chunk, c.Schedule.Chunk)}
}

// For calls body with chunks [lo, hi) that cover [0, n) once, and returns when all are done. No two chunks of a
// loop run at once under the same thread number. A panic in body is raised again on the caller, as an error.
func (t *Team) For(n int, clauses Clauses, body func(thread, lo, hi int)) {
	if n <= 0 {
		return
	}
	threads := min(clauses.threads(t), n)
	if threads == 1 || !t.acquire() {
		runAlone(n, clauses.schedule(t).Chunk, clauses.Cancel, body)
		return
	}
	// Threads beyond the CPUs take turns on the members that have one: waking more would only make them compete.
	t.loop.start(n, threads, min(threads, t.cpus), clauses.schedule(t), clauses.Cancel, body)
	t.fork(&t.loop, t.loop.members, true)
}

// Collapse shares out two nested loops as one (collapse(2)).
func (t *Team) Collapse(rows, cols int, clauses Clauses, body func(thread, row, col int)) {
	t.For(max(rows, 0)*max(cols, 0), clauses, func(thread, lo, hi int) {
		for i := lo; i < hi; i++ {
			body(thread, i/cols, i%cols)
		}
	})
}

func runAlone(n, chunk int, cancel <-chan struct{}, body func(thread, lo, hi int)) {
	defer machine.HoldSignals().Release()
	if cancel == nil {
		body(0, 0, n)
		return
	}
	chunk = min(max(chunk, 1), n)
	for lo := 0; lo < n && !isClosed(cancel); lo += chunk {
		body(0, lo, min(lo+chunk, n))
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// loop is one work-sharing loop in progress.
type loop struct {
	n, threads, members int
	schedule            Schedule
	cancel              <-chan struct{}
	body                func(thread, lo, hi int)
	shares              []share // under Auto, what each thread has left
	aborted             atomic.Bool

	_    cacheLinePad
	next atomic.Int64 // under Dynamic and Guided, the first iteration not handed out
	_    cacheLinePad
}

func (l *loop) start(n, threads, members int, schedule Schedule, cancel <-chan struct{}, body func(thread, lo, hi int)) {
	if schedule.Kind == Auto && n > math.MaxInt32 {
		schedule.Kind = Guided // a share's bounds have 32 bits each
	}
	schedule.Chunk = min(max(schedule.Chunk, 0), n)
	if l.aborted.Load() || l.cancel != nil { // else the last loop has left every share empty
		for thread := range l.threads {
			l.shares[thread].set(0, 0)
		}
	}
	l.n, l.threads, l.members, l.schedule, l.cancel, l.body = n, threads, members, schedule, cancel, body
	l.aborted.Store(false)
	if schedule.Kind == Dynamic || schedule.Kind == Guided {
		l.next.Store(0)
	}
}

func (l *loop) prepare(member int) {
	for thread := member; thread < l.threads && l.schedule.Kind == Auto; thread += l.members {
		l.shares[thread].set(evenShare(l.n, l.threads, thread))
	}
}

func (l *loop) run(member int) {
	for thread := member; thread < l.threads; thread += l.members {
		l.runThread(thread, l.body)
	}
}

func (l *loop) runThread(thread int, body func(thread, lo, hi int)) {
	for turn := 0; !l.aborted.Load() && !isClosed(l.cancel); turn++ {
		lo, hi := l.take(thread, turn)
		if lo >= hi {
			return
		}
		body(thread, lo, hi)
	}
}

func (l *loop) abort() { l.aborted.Store(true) }

// take returns the chunk for a thread's next turn, which is empty when it has no more.
func (l *loop) take(thread, turn int) (lo, hi int) {
	chunk := max(l.schedule.Chunk, 1)
	switch l.schedule.Kind {
	case Static:
		if l.schedule.Chunk == 0 && turn == 0 {
			return evenShare(l.n, l.threads, thread)
		} else if l.schedule.Chunk == 0 {
			return 0, 0
		}
		lo = (turn*l.threads + thread) * chunk
	case Dynamic:
		lo = int(l.next.Add(int64(chunk))) - chunk
	case Guided:
		for {
			lo = int(l.next.Load())
			hi = min(lo+max((l.n-lo+l.threads-1)/l.threads, chunk), l.n)
			if l.next.CompareAndSwap(int64(lo), int64(hi)) {
				return lo, hi
			}
		}
	default:
		lo, hi = l.shares[thread].takeFront(chunk)
		for other := 1; lo == hi && other < l.threads; other++ {
			lo, hi = l.shares[(thread+other)%l.threads].takeBack(chunk)
		}
		return lo, hi
	}
	return lo, min(lo+chunk, l.n)
}

func evenShare(n, threads, thread int) (lo, hi int) {
	size, extra := n/threads, n%threads
	return thread*size + min(thread, extra), (thread+1)*size + min(thread+1, extra)
}
