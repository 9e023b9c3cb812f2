package parallel

import (
	"math"
	"time"
)

// Usage is the forks, and the time in which more than one thread worked, since its first call. Until then the team
// reads no clock.
func (t *Team) Usage() (forks int, together time.Duration) {
	t.watched.Store(true)
	return int(t.forks.Load()), time.Duration(t.together.Load())
}

var epoch = time.Now()

// span is when a thread worked on a job.
type span struct {
	job         int
	start, stop time.Duration
}

func (s *span) begin(job int) {
	if s.job != job {
		s.job, s.start = job, time.Since(epoch)
	}
}

func (s *span) end() { s.stop = time.Since(epoch) }

// addOverlap counts the time from the second thread's start to the last but one's stop.
func (t *Team) addOverlap() {
	var firstStart, secondStart, lastStop, lastButOneStop time.Duration = math.MaxInt64, math.MaxInt64, 0, 0
	for i := range t.count {
		s := &t.members[i].work
		if s.job == t.jobs {
			firstStart, secondStart = min(firstStart, s.start), min(secondStart, max(firstStart, s.start))
			lastStop, lastButOneStop = max(lastStop, s.stop), max(lastButOneStop, min(lastStop, s.stop))
		}
	}
	t.forks.Add(1)
	t.together.Add(int64(max(lastButOneStop-secondStart, 0)))
}
