package cpu

import (
	"cmp"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/tensor"
)

type rope struct {
	*memory
	nn.RoPESpec
	cos, sin tensor.Matrix // a row for each token of the batch
	heads    tensor.Matrix
}

func (m *memory) NewRoPE(spec nn.RoPESpec) (nn.RoPE, error) {
	cos, cosErr := m.newMatrix(spec.MaxRows, len(spec.Frequencies))
	sin, sinErr := m.newMatrix(spec.MaxRows, len(spec.Frequencies))
	return &rope{memory: m, RoPESpec: spec, cos: cos, sin: sin}, cmp.Or(cosErr, sinErr)
}

func (r *rope) SetPositions(batch *nn.Batch) {
	for row := range batch.Positions {
		r.Angles(&r.RoPESpec, r.cos.Row(row), r.sin.Row(row), batch, row)
	}
}

func (r *rope) Apply(heads nn.Rows) {
	r.heads = r.matrix(heads)
	r.eachRow(r, heads.Rows, heads.Cols)
	r.profile.record("rope", 3*heads.Rows*heads.Cols, 8*heads.Rows*heads.Cols)
}

func (r *rope) row(i int) {
	half, cos, sin := len(r.Frequencies), r.cos.Row(i), r.sin.Row(i)
	for head := r.heads.Row(i); len(head) > 0; head = head[r.HeadDim:] {
		r.Table.Rotate(head[:half], head[half:], cos, sin)
	}
}

// Angles fills in each pair's cosine and sine for a row of a batch, times the scale.
func (d *Device) Angles(r *nn.RoPESpec, cos, sin []float32, batch *nn.Batch, row int) {
	frequencies := r.Frequencies
	if r.LongFrequencies != nil && batch.TextLengths[row] > r.ShortTexts {
		frequencies = r.LongFrequencies
	}
	d.Table.Scale(sin, frequencies, float32(batch.Positions[row]))
	d.Table.Cos(cos, sin)
	d.Table.Sin(sin, sin)
	if r.Scale != 1 {
		d.Table.Scale(cos, cos, r.Scale)
		d.Table.Scale(sin, sin, r.Scale)
	}
}
