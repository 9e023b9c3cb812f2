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
	math  *ukernel.Math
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
	for i := range values.Rows {
		value := values.Row(i)
		for d := 0; d < t.Dim; d += cols {
			copy(valuePanels[d*kv.PageTokens+(slot+i)*cols:][:cols], value[d:])
		}
	}
}

func (t tiled) attend(w *worker, count int) {
	cols, p := t.entry.Cols(), &w.product
	panels := func(data []float32, depth, width int) ukernel.Strided {
		return ukernel.Strided{Data: offheap.AsBytes(data), Stride: 4 * depth * cols, Count: (width + cols - 1) / cols}
	}
	for page, block := range w.blocks {
		keys, values := t.split(block)
		start := page * kv.PageTokens
		positions := min(kv.PageTokens, w.visible[count-1]-start)

		p.A, p.B, p.C = ukernel.RowsOf(w.queries.SliceRows(0, count)), panels(keys, t.Dim, positions), w.scores
		p.Depth, p.Accumulate, p.Next = t.Dim, false, offheap.AsBytes(values)
		t.entry.Multiply(p)

		for i := range count {
			// Positions that a query must not see get a weight of exactly 0, which changes no sum.
			scores, seen := w.scores.Row(i)[:positions], min(max(w.visible[i]-start, 0), positions)
			if seen > 0 {
				t.softmaxStep(w, i, scores[:seen], page == 0)
			}
			clear(scores[seen:])
		}

		p.A, p.B, p.C = ukernel.RowsOf(w.scores.SliceRows(0, count)), panels(values, kv.PageTokens, t.Dim), w.mixed
		p.Depth, p.Accumulate, p.Next = positions, page > 0, offheap.AsBytes(w.blocks[min(page+1, len(w.blocks)-1)])
		t.entry.Multiply(p)
	}
}

// softmaxStep turns a query's scores into weights relative to its highest score so far. When that rises, what has
// been summed shrinks to match.
func (t tiled) softmaxStep(w *worker, query int, scores []float32, first bool) {
	peak := t.math.Max(scores)
	switch {
	case first:
		w.peaks[query], w.totals[query] = peak, 0
	case peak > w.peaks[query]:
		shrink := float32(math.Exp(float64(w.peaks[query] - peak)))
		t.math.Scale(w.mixed.Row(query), w.mixed.Row(query), shrink)
		w.peaks[query], w.totals[query] = peak, w.totals[query]*shrink
	}
	w.totals[query] += t.math.ExpSum(scores, scores, w.peaks[query])
}
