// Package parallel is OpenMP's loop model for Go: a persistent team of threads that shares out loops in well
// under a microsecond, allocates nothing to do so, and sleeps when there is no work.
// docs/parallel.md maps OpenMP's clauses to this package.
package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/infer/infer/internal/machine"
)

// Team is a set of threads that run loops together. The goroutine that starts a loop is its thread 0.
// A loop that starts while the team is busy, be it nested or concurrent, runs on its caller alone.
//
// Where Linux is too old to keep RISC-V vector registers across a signal, all that a team runs has signals blocked.
type Team struct {
	config  Config
	cpus    int
	places  []int // the CPU of each thread; nil when threads are not bound
	members []member
	exited  sync.WaitGroup

	busy    sync.Mutex // held for the length of a loop or region
	job     job
	jobs    int // so far
	loop    loop
	failure atomic.Pointer[error]
}

// job is what the members are offered: a loop or a region.
type job interface {
	run(member int)
	// abort releases the members that wait for one that has panicked.
	abort()
}

// The states of a member.
const (
	idle uint32 = iota
	offered
	running
	dismissed
)

type member struct {
	state atomic.Uint32
	cpu   atomic.Int32 // where it was last seen
	sleeper
	_ cacheLinePad
}

// cacheLinePad keeps what different threads write apart, even where lines are fetched in pairs.
type cacheLinePad [128]byte

// NewTeam starts a team. Close ends it.
func NewTeam(config Config) (*Team, error) {
	if config.Threads < 0 || config.Threads > MaxThreads {
		return nil, fmt.Errorf("a team cannot have %d threads: choose from 1 to %d", config.Threads, MaxThreads)
	}
	t := &Team{config: config, cpus: machine.CPUs()}
	if config.Threads == 0 {
		t.config.Threads = min(t.cpus, MaxThreads)
	}
	t.places = config.Bind.places(t.Threads(), allowedCPUs())
	if t.places != nil && config.Bind == BindPrimary {
		t.cpus = 1
	}
	t.members = make([]member, t.Threads())
	t.loop.shares = make([]share, t.Threads())
	for i := range t.members {
		t.members[i].cpu.Store(unknownCPU)
		t.members[i].wakeup, t.members[i].onWaking = make(chan struct{}, 1), func() { t.keepApart(i) }
	}
	for i := 1; i < len(t.members); i++ {
		t.exited.Go(func() { t.work(i) })
	}
	return t, nil
}

// Threads is the size of the team.
func (t *Team) Threads() int { return t.config.Threads }

// Close waits for the running loop and ends the team's threads. Later loops run on their callers alone.
func (t *Team) Close() {
	t.busy.Lock()
	defer t.busy.Unlock()
	for i := range t.members {
		t.members[i].state.Store(dismissed)
		t.members[i].wake()
	}
	t.exited.Wait()
}

// acquire reserves the team for one job.
func (t *Team) acquire() bool {
	if !t.busy.TryLock() {
		return false
	}
	if t.members[0].state.Load() == dismissed {
		t.busy.Unlock()
		return false
	}
	return true
}

func (t *Team) work(id int) {
	if t.places != nil {
		bindThread(t.places[id]) // never undone: the thread ends with this goroutine
	}
	me := &t.members[id]
	for jobs := 0; ; jobs++ {
		me.await(id < t.cpus, func() bool { return me.state.Load() != idle })
		if jobs%jobsPerLook == 0 {
			t.keepApart(id)
		}
		if me.state.CompareAndSwap(offered, running) {
			t.runMember(id)
			me.state.Store(idle)
			t.members[0].wake()
		} else if me.state.Load() == dismissed {
			return
		}
	}
}

// fork runs j on the first count members, waits for them and releases the team. With takeOver, the caller does
// the part of any member that has not started yet, so that the job never waits for a thread to wake up.
func (t *Team) fork(j job, count int, takeOver bool) {
	defer t.busy.Unlock()
	if t.jobs%jobsPerLook == 0 || t.members[count-1].parked.Load() {
		t.keepApart(0)
	}
	t.job, t.jobs = j, t.jobs+1
	for i := 1; i < count; i++ {
		t.members[i].state.Store(offered)
		t.members[i].wake()
	}
	t.runMember(0)
	for i := 1; takeOver && i < count; i++ {
		if state := &t.members[i].state; state.Load() == offered && state.CompareAndSwap(offered, idle) {
			t.runMember(i)
		}
	}
	for i := 1; i < count; i++ {
		t.members[0].await(count <= t.cpus, func() bool { return t.members[i].state.Load() == idle })
	}
	if failure := t.failure.Load(); failure != nil {
		t.failure.Store(nil)
		panic(*failure)
	}
}

// runMember keeps the first panic, with its stack, for fork to raise on the caller.
func (t *Team) runMember(id int) {
	defer machine.HoldSignals().Release()
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		cause, ok := value.(error)
		if !ok {
			cause = fmt.Errorf("%v", value)
		}
		failure := fmt.Errorf("parallel: panic in thread %d: %w\n%s", id, cause, debug.Stack())
		t.failure.CompareAndSwap(nil, &failure)
		t.job.abort()
	}()
	t.job.run(id)
}
