package nn

import "github.com/infer/infer/tensor"

// MaxPosition is the end of the range where the vector sine and cosine keep their error bound.
const MaxPosition = 1 << 20

// RoPE is the rotary position embedding. It pairs element i of a head with element i + dim/2, as transformers does.
type RoPE struct {
	runtime     *Runtime
	frequencies []float32
	cos, sin    tensor.Matrix // a row for each token of the batch
	heads       tensor.Matrix
}

// RoPE prepares for batches of up to maxRows tokens.
func (l Loader) RoPE(frequencies []float32, maxRows int) *RoPE {
	return &RoPE{
		runtime: l.runtime, frequencies: frequencies,
		cos: l.Scratch(maxRows, len(frequencies)), sin: l.Scratch(maxRows, len(frequencies)),
	}
}

// SetPosition computes a row's angles, once for all layers.
func (r *RoPE) SetPosition(row, position int) {
	m, cos, sin := &r.runtime.Table.Math, r.cos.Row(row), r.sin.Row(row)
	m.Scale(sin, r.frequencies, float32(position))
	m.Cos(cos, sin)
	m.Sin(sin, sin)
}

// Apply rotates every head in each row, in place.
func (r *RoPE) Apply(heads tensor.Matrix) {
	r.heads = heads
	r.runtime.eachRow(r, heads.Rows, heads.Cols)
	r.runtime.profile.record("rope", 3*heads.Rows*heads.Cols, 8*heads.Rows*heads.Cols)
}

func (r *RoPE) row(i int) {
	half, cos, sin := len(r.frequencies), r.cos.Row(i), r.sin.Row(i)
	for head := r.heads.Row(i); len(head) > 0; head = head[2*half:] {
		r.runtime.Table.Rotate(head[:half], head[half:], cos, sin)
	}
}
