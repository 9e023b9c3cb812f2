package cpu

import (
	"context"

	"github.com/infer/infer/internal/device/attention"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/tensor"
)

// prepareRelative computes the buckets' queries and keys, which no text changes, once and for all.
func (a *attentionLayer) prepareRelative() (relative attention.Relative, err error) {
	buckets, v := a.Relative.Buckets, a.Relative.Vectors
	if v == nil {
		return a.kernel.NewBiases(buckets, a.Relative.Biases), nil
	}
	width := a.Heads.Heads * a.Dim
	projected := tensor.NewMatrix(v.Table.Rows, 3*width)
	queries, keys := projected.SliceCols(0, width), projected.SliceCols(width, 2*width)
	err = a.Pass(context.Background(), func() error {
		err := a.project(projected, v)
		for bucket := range projected.Rows {
			if !v.MeetKeys {
				clear(queries.Row(bucket))
			}
			if !v.MeetQueries {
				clear(keys.Row(bucket))
			}
		}
		relative = a.kernel.NewVectors(buckets, queries, keys, a.rules.Scale)
		return err
	})
	return relative, err
}

func (m *memory) project(out tensor.Matrix, v *nn.RelativeVectors) error {
	profiled := m.profile.on
	m.profile.on = false // this is part of loading
	defer func() { m.profile.on = profiled }()
	if v.Norm == nil {
		return v.Projection.Read(out, v.Table)
	}
	normed, err := m.Upload(tensor.NewMatrix(v.Table.Rows, v.Table.Cols))
	if err != nil {
		return err
	}
	defer func() { m.buffers[normed.Buffer] = tensor.Matrix{} }()
	v.Norm.Apply(normed, v.Table)
	return v.Projection.Read(out, normed)
}
