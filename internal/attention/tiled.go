package attention

import (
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
	p := &w.product
	for page, block := range w.blocks {
		keys, values := t.split(block)
		start := page * kv.PageTokens
		positions := min(kv.PageTokens, w.visible[count-1]-start)

		p.A, p.B, p.C = ukernel.RowsOf(w.queries.SliceRows(0, count)), t.panels(keys, t.Dim, positions), w.scores
		p.Depth, p.Accumulate, p.Next = t.Dim, false, offheap.AsBytes(values)
		t.entry.Multiply(p)

		t.weigh(w, count, start, positions)

		p.A, p.B, p.C = ukernel.RowsOf(w.scores.SliceRows(0, count)), t.panels(values, kv.PageTokens, t.Dim), w.mixed
		p.Depth, p.Accumulate, p.Next = positions, page > 0, offheap.AsBytes(w.blocks[min(page+1, len(w.blocks)-1)])
		t.entry.Multiply(p)
	}
}

// weigh turns each query's scores for a block into weights relative to its highest score so far. When that rises,
// what has been summed shrinks to match. It goes in passes, so that the queries' steps overlap.
func (t tiled) weigh(w *worker, count, start, positions int) {
	seen := func(query int) []float32 { return w.scores.Row(query)[:min(max(w.visible[query]-start, 0), positions)] }
	for i := range count {
		peak := t.table.Max(seen(i))
		if start == 0 {
			w.peaks[i], w.totals[i] = peak, 0
		}
		if w.shrinks[i] = 0; peak > w.peaks[i] {
			w.peaks[i], w.shrinks[i] = peak, w.peaks[i]-peak
		}
	}
	t.table.Exp(w.shrinks[:count], w.shrinks[:count])
	for i, shrink := range w.shrinks[:count] {
		if shrink != 1 {
			t.table.Scale(w.mixed.Row(i), w.mixed.Row(i), shrink)
			w.totals[i] *= shrink
		}
		scores := seen(i)
		w.totals[i] += t.table.ExpSum(scores, scores, w.peaks[i])
		clear(w.scores.Row(i)[len(scores):positions]) // a weight of exactly 0 changes no sum
	}
}
