package attention

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/tensor"
)

// segmentTokens are attended to on their own, and the segments' results are merged in order. Since that is so on every
// path, threads can share out the segments of a few queries, and no bit changes.
const segmentTokens = 4 * kv.PageTokens

// partial is attention over some positions. A query's result is its mixed row over its total, which are both relative
// to its highest score there. The total is 0 if it sees none of them.
type partial struct {
	mixed         tensor.Matrix
	peaks, totals [maxQueries]float32
}

// merge adds what the first count queries found in the next positions.
func (k *Kernel) merge(p, next *partial, count int) {
	for i := range count {
		sum, more := p.mixed.Row(i), next.mixed.Row(i)
		switch {
		case next.totals[i] == 0:
		case p.totals[i] == 0:
			copy(sum, more)
			p.peaks[i], p.totals[i] = next.peaks[i], next.totals[i]
		default:
			shrink := float32(math.Exp(-math.Abs(float64(p.peaks[i] - next.peaks[i]))))
			lower, higher := next, p
			if p.peaks[i] < next.peaks[i] {
				lower, higher = p, next
			}
			k.math.Scale(lower.mixed.Row(i), lower.mixed.Row(i), shrink)
			k.math.Add(sum, sum, more)
			p.peaks[i], p.totals[i] = higher.peaks[i], higher.totals[i]+float32(shrink*lower.totals[i])
		}
	}
}

// split is queries whose segments are tasks of their own. Whoever ends last merges them.
type split struct {
	parts []*partial
	left  atomic.Int32
}

// splitBySegment replaces each task by one for each segment that its queries see.
func (k *Kernel) splitBySegment() {
	whole := len(k.tasks)
	for len(k.splits) < whole {
		k.splits = append(k.splits, &split{})
	}
	for i, t := range k.tasks[:whole] {
		first, end := k.segments(&t, t.lo, t.hi)
		t.split = k.splits[i]
		t.split.left.Store(int32(end - first))
		for len(t.split.parts) < end-first {
			t.split.parts = append(t.split.parts, &partial{})
		}
		for t.segment = first; t.segment < end; t.segment++ {
			part := t.split.parts[t.segment-first]
			if part.mixed.Rows < t.hi-t.lo {
				part.mixed = scratch(t.hi-t.lo, k.paddedDim())
			}
			k.tasks = append(k.tasks, t)
		}
	}
	k.tasks = slices.Delete(k.tasks, 0, whole)
}

// attendToSegment does one task of a split.
func (k *Kernel) attendToSegment(w *worker, t *task) {
	first, end := k.segments(t, t.lo, t.hi)
	parts := t.split.parts[:end-first]
	k.loadQueries(w, t, t.lo, t.hi)
	k.attendWithin(w, parts[t.segment-first], t, t.lo, t.hi, t.segment)
	if t.split.left.Add(-1) > 0 {
		return
	}
	for _, part := range parts[1:] {
		k.merge(parts[0], part, t.hi-t.lo)
	}
	k.storeResults(parts[0], t, t.lo, t.hi)
}
