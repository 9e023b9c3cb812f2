package parallel

import (
	"fmt"
	"strings"

	"github.com/infer/infer/internal/machine"
)

// Bind says how threads are pinned to CPUs (proc_bind). It takes effect on Linux only.
type Bind int

const (
	// BindNone pins nothing. A thread that finds itself on the CPU of another only asks to be moved.
	BindNone Bind = iota
	// BindClose puts threads on consecutive CPUs.
	BindClose
	// BindSpread puts threads as far apart as the CPUs allow.
	BindSpread
	// BindPrimary puts all threads on the CPU of thread 0.
	BindPrimary
)

// parseBind reads OMP_PROC_BIND's syntax. Of a list, the first entry counts, since loops do not nest.
func parseBind(text string) (Bind, error) {
	first, _, _ := strings.Cut(text, ",")
	switch normalize(first) {
	case "false":
		return BindNone, nil
	case "true", "close":
		return BindClose, nil
	case "spread":
		return BindSpread, nil
	case "primary", "master":
		return BindPrimary, nil
	}
	return 0, fmt.Errorf("unknown binding %q: use false, close, spread or primary", text)
}

// places picks each thread's CPU.
func (b Bind) places(threads int, cpus []int) []int {
	if b == BindNone || len(cpus) == 0 {
		return nil
	}
	places := make([]int, threads)
	for thread := range places {
		switch {
		case b == BindPrimary:
			places[thread] = cpus[0]
		case b == BindSpread && threads < len(cpus):
			places[thread] = cpus[thread*len(cpus)/threads]
		default:
			places[thread] = cpus[thread%len(cpus)]
		}
	}
	return places
}

// Bound runs f with the calling goroutine pinned to the CPU of thread 0, if the team binds its threads.
// Pinning costs system calls, so wrap a run of loops, not each one.
func (t *Team) Bound(f func()) {
	defer machine.HoldSignals().Release()
	if t.places != nil {
		defer unbindThread(bindThread(t.places[0]))
	}
	f()
}

const (
	unknownCPU = -1
	// jobsPerLook spreads the cost of asking the system where a thread is.
	jobsPerLook = 16
)

// keepApart notes where an unbound member runs, and moves it if it shares that CPU with an earlier one. Linux likes to
// wake a thread where its waker runs, and can take seconds to part the two, during which one CPU does the work of both.
func (t *Team) keepApart(id int) {
	if t.places != nil || id >= t.cpus {
		return
	}
	cpu := currentCPU()
	for i := range id {
		if cpu != unknownCPU && t.members[i].cpu.Load() == cpu {
			moveAwayFrom(t.members)
			cpu = currentCPU()
			break
		}
	}
	t.members[id].cpu.Store(cpu)
}
