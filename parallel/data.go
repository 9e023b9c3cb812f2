package parallel

// Private holds one T for each thread of a team, each on its own cache lines (private, threadprivate).
type Private[T any] struct {
	slots []privateSlot[T]
}

type privateSlot[T any] struct {
	value T
	_     cacheLinePad
}

// NewPrivate returns a zero T for each of the team's threads.
func NewPrivate[T any](t *Team) Private[T] {
	return Private[T]{slots: make([]privateSlot[T], t.Threads())}
}

// At is the value of the thread whose number a loop's body was given.
func (p Private[T]) At(thread int) *T { return &p.slots[thread].value }

// reduceBlocks is enough to balance any team, and few enough to combine on one thread.
const reduceBlocks = 256

// Reduce folds partial's results over [0, n) into initial (reduction). The ranges and the order of combining depend
// on n alone, so floating-point results have the same bits at any thread count and under any schedule.
// After a cancellation it folds the ranges that ran.
func Reduce[T any](t *Team, n int, clauses Clauses, initial T, partial func(lo, hi int) T, combine func(T, T) T) T {
	type result struct {
		value T
		ran   bool
	}
	results := make([]result, min(max(n, 0), reduceBlocks))
	t.For(len(results), clauses, func(_, lo, hi int) {
		for block := lo; block < hi; block++ {
			results[block] = result{partial(evenShare(n, len(results), block)), true}
		}
	})
	for _, r := range results {
		if r.ran {
			initial = combine(initial, r.value)
		}
	}
	return initial
}
