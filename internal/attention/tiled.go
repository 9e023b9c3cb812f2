package attention

import (
	"math"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/tensor"
)

// tiled is attention one block of keys at a time, with an online softmax. A block holds both products' right-hand
// sides, already packed: keys as panels [position/cols][dim][cols], then values as panels [dim/cols][position][cols].
type tiled struct {
	Shape
	table *ukernel.Table
	entry *ukernel.Entry
}

func (t tiled) split(block []float32) (keys, values []float32) {
	return block[:kv.PageTokens*t.Dim], block[kv.PageTokens*t.Dim:]
}

func (t tiled) store(block []float32, slot int, keys, values tensor.Matrix) {
	cols := t.entry.Cols()
	keyPanels, valuePanels := t.split(block)
	for i := 0; i < keys.Rows; {
		panel, col := keyPanels[(slot+i)/cols*cols*t.Dim:], (slot+i)%cols
		if col == 0 {
			count := min(cols, keys.Rows-i)
			t.entry.Pack(offheap.AsBytes(panel), ukernel.RowsOf(keys.SliceRows(i, i+count)), t.Dim, nil)
			i += count
			continue
		}
		for d, x := range keys.Row(i) {
			panel[d*cols+col] = x
		}
		i++
	}
	t.table.PackDense(t.panels(valuePanels[slot*cols:], kv.PageTokens, t.Dim), values)
}

// panels views keys or values as panels of a depth, enough for that many columns.
func (t tiled) panels(data []float32, depth, width int) ukernel.Strided {
	cols := t.entry.Cols()
	return ukernel.Strided{Data: offheap.AsBytes(data), Stride: 4 * depth * cols, Count: (width + cols - 1) / cols}
}

func (t tiled) attend(w *worker, count int) {
	p, cols := &w.product, t.entry.Cols()
	firstPage, endPage := w.pages(count)
	for i := range count {
		w.peaks[i], w.totals[i] = float32(math.Inf(-1)), 0
	}
	for page := firstPage; page < endPage; page++ {
		// The products cover the whole panels of the page that any query sees.
		pageStart := page * kv.PageTokens
		skipped := max(w.sights[0].first-pageStart, 0) / cols * cols
		start := pageStart + skipped
		positions := min(pageStart+kv.PageTokens, w.sights[count-1].end) - start
		keys, values := t.split(w.blocks[page])
		keys, values = keys[skipped*t.Dim:], values[skipped*cols:]

		p.A, p.B, p.C = ukernel.RowsOf(w.queries.SliceRows(0, count)), t.panels(keys, t.Dim, positions), w.scores
		p.Depth, p.Accumulate, p.Next = t.Dim, false, offheap.AsBytes(values)
		t.entry.Multiply(p)
		if w.relative != nil {
			t.addRelative(w, count, start, positions, keys)
		}

		t.weigh(w, count, start, positions)

		p.A, p.B, p.C = ukernel.RowsOf(w.scores.SliceRows(0, count)), t.panels(values, kv.PageTokens, t.Dim), w.mixed
		p.Depth, p.Accumulate, p.Next = positions, page > firstPage, offheap.AsBytes(w.blocks[min(page+1, endPage-1)])
		t.entry.Multiply(p)
	}
}

// weigh turns each query's scores for some positions into weights relative to its highest score so far. When that
// rises, what has been summed shrinks to match. It goes in passes, so that the queries' steps overlap.
func (t tiled) weigh(w *worker, count, start, positions int) {
	seen := func(query int) (lo, hi int) {
		return min(max(w.sights[query].first-start, 0), positions), min(max(w.sights[query].end-start, 0), positions)
	}
	for i := range count {
		lo, hi := seen(i)
		peak := t.table.Max(w.scores.Row(i)[lo:hi])
		w.shrinks[i] = 0
		if peak > w.peaks[i] && w.totals[i] != 0 {
			w.shrinks[i] = w.peaks[i] - peak
		}
		w.peaks[i] = max(w.peaks[i], peak)
	}
	t.table.Exp(w.shrinks[:count], w.shrinks[:count])
	for i, shrink := range w.shrinks[:count] {
		if shrink != 1 {
			t.table.Scale(w.mixed.Row(i), w.mixed.Row(i), shrink)
			w.totals[i] *= shrink
		}
		lo, hi := seen(i)
		scores := w.scores.Row(i)
		w.totals[i] += t.table.ExpSum(scores[lo:hi], scores[lo:hi], w.peaks[i])
		clear(scores[:lo]) // a weight of exactly 0 changes no sum
		clear(scores[hi:positions])
	}
}
