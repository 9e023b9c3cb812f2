package bench

import (
	"time"

	"github.com/infer/infer/internal/machine"
)

// now is a variable so that tests can simulate a coarse clock, such as Windows', which may tick only every 15.6 ms.
var now = time.Now

// nextTick waits for the clock to move, and returns its new reading.
func nextTick() time.Time {
	before := now()
	for {
		after := now()
		if after.After(before) {
			return after
		}
	}
}

// shortestTiming is the least time that the clock measures to within 5%.
func shortestTiming() time.Duration {
	const ticks, tries = 20, 3
	tick := time.Hour
	for range tries {
		before := now()
		tick = min(tick, nextTick().Sub(before))
	}
	return ticks * tick
}

// measure runs work once, and then until the clock shows atLeast, so that no count rests on a timing too short to trust.
func measure(atLeast time.Duration, work func() error) (Sample, error) {
	start, cpu := nextTick(), machine.CPUTime()
	for iterations := 1; ; iterations++ {
		err := work()
		if err != nil {
			return Sample{}, err
		}
		elapsed, n := now().Sub(start), time.Duration(iterations)
		if elapsed >= atLeast {
			return Sample{Real: elapsed / n, CPU: (machine.CPUTime() - cpu) / n, Iterations: iterations}, nil
		}
	}
}
