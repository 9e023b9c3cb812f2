// Package parallel is OpenMP's loop model for Go: a persistent team of threads that shares out loops in well
// under a microsecond, allocates nothing to do so, and sleeps when there is no work.
// docs/parallel.md maps OpenMP's clauses to this package.
package parallel

import (
	"fmt"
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

	busy     sync.Mutex // held for the length of a loop or region
	job      job
	jobs     int // so far
	count    int // of the members that take part
	takeOver bool
	timed    bool
	loop     loop
	failure  atomic.Pointer[error]

	watched         atomic.Bool // Usage has been called
	forks, together atomic.Int64
}

// The states of a member.
const (
	idle uint32 = iota
	offered
	running
	dismissed
)

type member struct {
	state  atomic.Uint32
	leader int // who waits for the job on offer
	work   span
	cpu    atomic.Int32 // where it was last seen
	sleeper
	_ cacheLinePad
}

// cacheLinePad keeps what different threads write apart, even where lines are fetched in pairs.
type cacheLinePad [128]byte

// NewTeam starts a team. Close ends it.
func NewTeam(config Config) (*Team, error) {
	if config.Threads < 0 || config.Threads > maxThreads {
		return nil, fmt.Errorf("a team cannot have %d threads: choose from 1 to %d", config.Threads, maxThreads)
	}
	t := &Team{config: config, cpus: machine.CPUs()}
	if config.Threads == 0 {
		t.config.Threads = min(machine.DefaultThreads(), maxThreads)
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
		t.members[i].state.Swap(dismissed)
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
