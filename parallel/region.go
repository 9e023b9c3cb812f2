package parallel

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/infer/infer/internal/machine"
)

// Thread is one thread's handle on a parallel region.
type Thread struct {
	id     int
	region *region
	loops  int // how many of the region's loops this thread has met
}

type region struct {
	team    *Team
	threads int
	body    func(*Thread)

	arrived, generation atomic.Int64
	aborted             atomic.Bool

	mu    sync.Mutex
	loops map[int]*regionLoop // by order in the region; without barriers, threads can be in different ones
}

type regionLoop struct {
	loop
	entered int
}

var errAborted = errors.New("another thread of the region panicked")

// Parallel runs body once on each thread, all at the same time (omp parallel). It heeds Threads and Serial.
func (t *Team) Parallel(clauses Clauses, body func(*Thread)) {
	r := &region{team: t, threads: clauses.threads(t), body: body, loops: map[int]*regionLoop{}}
	if r.threads == 1 || !t.acquire() {
		defer machine.HoldSignals().Release()
		r.threads = 1
		r.run(0)
		return
	}
	t.fork(r, r.threads, false)
}

func (*region) prepare(int) {}

func (r *region) run(member int) { r.body(&Thread{id: member, region: r}) }

func (r *region) abort() {
	r.aborted.Swap(true)
	r.wakeAll()
}

func (r *region) wakeAll() {
	for i := range r.threads {
		r.team.members[i].wake()
	}
}

// ID is the thread's number, from 0 (omp_get_thread_num).
func (th *Thread) ID() int { return th.id }

// Barrier waits until every thread of the region has reached it.
func (th *Thread) Barrier() {
	r := th.region
	generation := r.generation.Load()
	if r.arrived.Add(1) == int64(r.threads) {
		r.arrived.Store(0)
		r.generation.Add(1)
		r.wakeAll()
		return
	}
	r.team.members[th.id].await(r.threads <= r.team.cpus, func() bool {
		return r.generation.Load() != generation || r.aborted.Load()
	})
	if r.aborted.Load() {
		panic(errAborted)
	}
}

// For shares a loop among the region's threads (omp for), which must all call it with the same n and clauses.
// It heeds Schedule, NoWait and Cancel.
func (th *Thread) For(n int, clauses Clauses, body func(thread, lo, hi int)) {
	r := th.region
	r.mu.Lock()
	shared := r.loops[th.loops]
	if shared == nil {
		shared = &regionLoop{loop: loop{shares: make([]share, r.threads)}}
		shared.start(max(n, 0), r.threads, 1, clauses.schedule(r.team), clauses.Cancel, nil)
		shared.prepare(0)
		r.loops[th.loops] = shared
	}
	shared.entered++
	if shared.entered == r.threads {
		delete(r.loops, th.loops)
	}
	r.mu.Unlock()
	th.loops++

	shared.runThread(th.id, body)
	if !clauses.NoWait {
		th.Barrier()
	}
}
