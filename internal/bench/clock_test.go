package bench

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/infer/infer"
)

const windowsTick = 15625 * time.Microsecond

// coarseClock is simulated time that shows only whole ticks. Each reading of it takes readingTime.
type coarseClock struct{ elapsed, readingTime time.Duration }

func useCoarseClock(t *testing.T, readingTime time.Duration) *coarseClock {
	t.Helper()
	clock := &coarseClock{readingTime: readingTime}
	t.Cleanup(func() { now = time.Now })
	now = func() time.Time {
		clock.elapsed += clock.readingTime
		return time.Time{}.Add(clock.elapsed.Truncate(windowsTick))
	}
	return clock
}

// steadyWork takes the same simulated time in each iteration.
type steadyWork struct {
	operator
	clock *coarseClock
	each  time.Duration
}

func (w *steadyWork) run(context.Context) error {
	start := now()
	w.clock.elapsed += w.each
	w.elapsed = now().Sub(start)
	return nil
}

func wantAbout(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if math.Abs(float64(got-want)) > 0.06*float64(want) {
		t.Errorf("%s is %v, want about %v", what, got, want)
	}
}

func TestACoarseClockTimesARow(t *testing.T) {
	for _, each := range []time.Duration{200 * time.Microsecond, 4 * time.Millisecond, 20 * time.Millisecond, 400 * time.Millisecond} {
		clock := useCoarseClock(t, time.Microsecond)
		c := &contest{Run: &Run{Config: Config{Timeout: time.Minute, Options: infer.Options{Profile: true}}}}
		e := &entrant{workload: &steadyWork{clock: clock, each: each}, repetitions: 1}
		must(t, c.repeat(t.Context(), e))
		wantAbout(t, "an iteration", e.row.Samples[0].Real, each)
		wantAbout(t, "its profile", e.row.Profile[0].Time, each)
		if clock.elapsed > minTime+2*each+3*windowsTick {
			t.Errorf("%d iterations of %v took %v", e.row.iterations(), each, clock.elapsed)
		}
	}
}

func TestACoarseClockTimesTheLimits(t *testing.T) {
	const each = 3 * time.Millisecond
	l, err := newCPULimits(contender{Options: infer.Options{ISA: "generic", Threads: 1}}, make([]byte, pieceBytes))
	must(t, err)
	defer l.close()
	useCoarseClock(t, each)               // a probe reads the clock once, so it seems to take that long
	l.probes = l.probes[len(l.probes)-3:] // one of each
	must(t, l.improve(1))
	wantAbout(t, "the arithmetic probe", l.compute.Samples[0].Real, each)
	wantAbout(t, "the memory probe", l.memory.Samples[0].Real, each)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
