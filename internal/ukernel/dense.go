package ukernel

import (
	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/tensor"
)

// PackDense cuts a row-major B into panels of the F32 entry, and fills the last one up with zeros.
func (t *Table) PackDense(panels Strided, b tensor.Matrix) {
	cols := t.Entry(F32).Cols()
	stepBytes, whole := 4*cols, b.Cols/cols
	_ = panels.Data[(panels.Count-1)*panels.Stride+b.Rows*stepBytes-1]
	if t.spreadRow == nil {
		whole = 0
	}
	for k := range b.Rows {
		row := offheap.AsBytes(b.Row(k))
		if whole > 0 {
			t.spreadRow(&panels.Data[k*stepBytes], panels.Stride, &row[0], whole)
		}
		for panel := whole; panel < panels.Count; panel++ {
			step := panels.Data[panel*panels.Stride+k*stepBytes:][:stepBytes]
			clear(step[copy(step, row[panel*stepBytes:]):])
		}
	}
}
