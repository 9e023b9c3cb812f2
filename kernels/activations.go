package kernels

import (
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/tensor"
)

// minSharedRows take longer to prepare than a fork and a join do.
const minSharedRows = 8

// wouldRepeatStrips says that several threads would each prepare the same strip, and that it pays to do so once.
func (d *tiled) wouldRepeatStrips() bool {
	return d.plan.entry.Activations != nil && len(d.batch) == 1 && d.plan.rows >= minSharedRows && d.team.Threads() > d.plan.strips
}

func (d *tiled) prepareShared(thread, lo, hi int) {
	p := &d.batch[0]
	d.prepare(d.workers.At(thread), p, d.shared.Slice(lo, hi, 0), p.A.SliceRows(lo, hi))
}

// activations returns a strip of A as the tiles read it. A thread keeps the last one that it prepared.
func (d *tiled) activations(w *worker, p *Product, strip, top, bottom int) ukernel.Strided {
	if d.shared.Count > 0 {
		return d.shared.Slice(top, bottom, 0)
	}
	a := p.A.SliceRows(top, bottom)
	if d.plan.entry.Activations == nil && !ukernel.RowsCollide(a) {
		return ukernel.RowsOf(a)
	}
	prepared, id := d.roomFor(&w.prepared, a), stripID{d.calls, strip}
	if w.holds != id {
		w.holds = id
		d.prepare(w, p, prepared, a)
	}
	return prepared
}

func (d *tiled) roomFor(buffer *[]byte, a tensor.Matrix) ukernel.Strided {
	stride := ukernel.SpreadStride(d.plan.entry.RowBytes(a.Cols))
	return ukernel.Strided{Data: ukernel.Grow(buffer, a.Rows*stride), Stride: stride, Count: a.Rows}
}

func (d *tiled) prepare(w *worker, p *Product, prepared ukernel.Strided, a tensor.Matrix) {
	format := d.plan.entry.Activations
	for i := range a.Rows {
		row := prepared.Data[i*prepared.Stride:]
		if format != nil {
			format.Prepare(row, p.Weights.balance.Lowered(&d.table.Math, &w.lowered, a.Row(i)), &w.transformed)
		} else {
			copy(row, offheap.AsBytes(a.Row(i)))
		}
	}
}
