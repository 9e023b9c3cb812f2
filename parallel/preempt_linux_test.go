package parallel

import (
	"math"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"testing"
)

// withoutPreemptionSignals leaves goroutines to yield at function calls alone, as on an old RISC-V kernel.
func withoutPreemptionSignals(t *testing.T) {
	signal.Ignore(syscall.SIGURG)
	t.Cleanup(func() {
		restore := make(chan os.Signal, 1)
		signal.Notify(restore, syscall.SIGURG)
		signal.Stop(restore)
	})
}

// In both tests, a collection must end before the team's threads can. So a loop that never yields hangs the test.

func TestGarbageCollectionStopsWaitingThreads(t *testing.T) {
	withoutPreemptionSignals(t)
	for _, threads := range []int{2, 7} {
		team := newTeam(t, Config{Threads: threads})
		for collector := range threads {
			collect := func(th *Thread) {
				th.Barrier()
				if th.ID() == collector {
					runtime.GC()
				}
			}
			team.Parallel(Clauses{}, collect) // the others wait for the next job, or for this one's end
			team.Parallel(Clauses{}, func(th *Thread) {
				collect(th)
				th.Barrier()
			})
		}
	}
}

func TestGarbageCollectionStopsBusyThreads(t *testing.T) {
	withoutPreemptionSignals(t)
	const endless = math.MaxInt / 2
	for _, threads := range []int{1, 2, 7} {
		team := newTeam(t, Config{Threads: threads})
		for _, schedule := range schedules {
			for _, n := range []int{threads, endless} {
				collected := make(chan struct{})
				var collector sync.WaitGroup
				collector.Go(func() {
					runtime.GC()
					close(collected)
				})
				for !isClosed(collected) {
					// An empty body has no point of its own at which to yield.
					team.For(n, Clauses{Schedule: schedule, Cancel: collected}, func(_, _, _ int) {})
				}
				collector.Wait()
			}
		}
	}
}
