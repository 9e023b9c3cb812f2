package gpu

import (
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/vulkan"
)

// relative is a view with the bucket of each offset, and then a row of terms for each bucket.
type relative struct {
	view         vulkan.View
	middleOffset int
	terms        matrix
}

func (a *attention) loadRelative() (r relative, err error) {
	buckets, v := a.Relative.Buckets, a.Relative.Vectors
	rows, cols := len(a.Relative.Biases)/a.Heads.Heads, a.Heads.Heads
	if v != nil {
		rows, cols = v.Table.Rows, v.Projection.(*linear).outputs
	}
	r.view, err = a.allocate(4 * (len(buckets) + rows*cols))
	if err != nil {
		return r, err
	}
	r.middleOffset, r.terms = len(buckets)/2, matrix{view: r.view, start: len(buckets), stride: cols, rows: rows, cols: cols}
	a.vulkan.Write(r.view, wordBytes(appendWords(nil, buckets)))
	if v != nil {
		return r, a.project(r.terms, v)
	}
	a.vulkan.Write(r.terms.bytes(), offheap.AsBytes(a.Relative.Biases))
	return r, nil
}

// project computes the buckets' queries and keys, which no text changes, once and for all.
func (m *memory) project(out matrix, v *nn.RelativeVectors) error {
	x := m.matrix(v.Table)
	if v.Norm == nil {
		v.Projection.(*linear).multiply(out, x, false)
		return nil
	}
	scratch, err := m.newBuffer(x.view.Size())
	if err != nil {
		return err
	}
	defer m.free(scratch)
	x.view = scratch.View
	m.vulkan.Clear(x.view)
	v.Norm.Apply(m.number(x), v.Table)
	v.Projection.(*linear).multiply(out, x, false)
	m.submit()
	return m.err
}
