package loop

import (
	"slices"
	"time"
)

// A schema's mask can take longer than a forward pass. So masks are worked out between passes, in slices, and a text
// whose mask is not ready sits the pass out. That changes when its tokens come, and not what they are.
const (
	maskSlice = 2000 // in a matcher's steps: a fifth of a millisecond
	// Beside other calls, masks may hold up a pass by a share of its time, or by leastPatience.
	patienceShare = 4
	leastPatience = 2 * time.Millisecond
	// lonePatience bounds how long a new call waits to be noticed.
	lonePatience = 50 * time.Millisecond
)

// maskProgress is the work on the next token's mask.
type maskProgress struct {
	slices int
	ready  bool
}

func (j *job) awaitsMask() bool { return j.Constraint != nil && len(j.forced) == 0 && !j.mask.ready }

// workOnMask gives the mask a slice, if it needs one, and says whether the job can choose a token.
func (j *job) workOnMask() (ready bool) {
	if j.awaitsMask() {
		j.mask = maskProgress{j.mask.slices + 1, j.Constraint.Prepare(maskSlice)}
	}
	return !j.awaitsMask()
}

// prepareMasks gives every new mask a slice, and then more to those that have had the fewest, so that cheap masks are
// never behind costly ones.
func (l *Loop) prepareMasks() {
	patience := max(l.model.lastPass/patienceShare, leastPatience)
	if len(l.calls) == 1 {
		patience = lonePatience
	}
	start := time.Now()
	for l.pickMasks(); len(l.masking) > 0; l.pickMasks() {
		isNew := l.masking[0].mask.slices == 0
		if !isNew && time.Since(start) > patience {
			break
		}
		l.host.For(len(l.masking), l.maskSome)
	}
	clear(l.masking)
}

// pickMasks lists the jobs that get the next slices.
func (l *Loop) pickMasks() {
	clear(l.masking)
	l.masking = l.masking[:0]
	for _, j := range l.active {
		if j.awaitsMask() {
			l.masking = append(l.masking, j)
		}
	}
	slices.SortStableFunc(l.masking, func(a, b *job) int { return a.mask.slices - b.mask.slices })
	count := min(len(l.masking), l.host.Threads())
	for count < len(l.masking) && l.masking[count].mask.slices == 0 {
		count++
	}
	clear(l.masking[count:])
	l.masking = l.masking[:count]
}

func (l *Loop) workOnMasks(_, lo, hi int) {
	for _, j := range l.masking[lo:hi] {
		j.workOnMask()
	}
}
