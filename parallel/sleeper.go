package parallel

import (
	"sync/atomic"
	"time"
)

const (
	// spinTime outlasts the gap between two tokens, and is a few times what parking and waking cost.
	spinTime = 300 * time.Microsecond
	// After politeAfter, a spinning thread lets others have its CPU: on a busy machine, the system may have put the
	// thread that it waits for on the same one.
	politeAfter = 20 * time.Microsecond
)

// sleeper lets one goroutine wait for a condition that others bring about. Each side writes and then reads what the other
// writes. The writes are swaps, since QEMU lets an ARM64 load pass a plain atomic store, and both sides would then sleep.
type sleeper struct {
	parked   atomic.Bool
	wakeup   chan struct{}
	onWaking func()
}

// await returns once ready does. Spinning is for threads with a CPU of their own: any other would keep the thread
// that it waits for from running.
func (s *sleeper) await(spin bool, ready func() bool) {
	if spin && spinUntil(ready) {
		return
	}
	for !ready() {
		s.parked.Swap(true)
		if !ready() {
			<-s.wakeup
			s.onWaking()
		}
		s.parked.Store(false)
		// A wake-up for an offer that was taken back means that the next is near.
		if spin && spinUntil(ready) {
			return
		}
	}
}

// wake is called after the condition has changed.
func (s *sleeper) wake() {
	if s.parked.Load() {
		select {
		case s.wakeup <- struct{}{}:
		default:
		}
	}
}

func spinUntil(ready func() bool) bool {
	const pollsPerClockRead = 64
	var start time.Time
	for {
		for range pollsPerClockRead {
			if ready() {
				return true
			}
			pause()
		}
		if start.IsZero() {
			start = time.Now()
		} else if spun := time.Since(start); spun > spinTime {
			return false
		} else if spun > politeAfter {
			yieldCPU()
		}
	}
}
