package console

import (
	"sync"
	"time"
)

// Patience is how long work may take before it owes an estimate, and then a sign of life.
const Patience = 30 * time.Second

// Announce gives an estimate and a cheaper way, if the work is expected to outlast Patience.
func Announce(work string, estimate time.Duration, cheaper string) {
	if estimate > Patience {
		Notef("%s may take about %v. For something quicker: %s", work, estimate.Round(5*time.Second), cheaper)
	}
}

// Heartbeat prints status, unless that is empty, each time Patience runs out, until stop is called.
func Heartbeat(status func() string) (stop func()) {
	start := time.Now()
	return Every(Patience, func() {
		line := status()
		if line != "" {
			Notef("[%v] %s", time.Since(start).Round(time.Second), line)
		}
	})
}

// Every calls tick at an interval, until stop returns.
func Every(interval time.Duration, tick func()) (stop func()) {
	ticker, done := time.NewTicker(interval), make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				tick()
			}
		}
	})
	return sync.OnceFunc(func() {
		ticker.Stop()
		close(done)
		ticking.Wait()
	})
}
