package nn

import "github.com/infer/infer/internal/device/ukernel"

// MaxPosition is the end of the range where the vector sine and cosine keep their error bound.
const MaxPosition = 1 << 20

// RoPE is the rotary position embedding. Of n pairs, it makes pair i of a head's elements i and i + n, as transformers does.
type RoPE interface {
	// SetPositions computes each row's angles, once for all layers.
	SetPositions(*Batch)
	// Apply rotates every head in each row, in place.
	Apply(heads Rows)
}

// RoPESpec describes a rotation, for batches of up to MaxRows tokens.
type RoPESpec struct {
	// Frequencies are the radians that each pair turns by from one position to the next.
	Frequencies []float32
	// LongFrequencies, if not nil, take their place at every position of a text of over ShortTexts tokens.
	LongFrequencies []float32
	ShortTexts      int
	// HeadDim is the size of a head. What lies past the pairs is left as it is.
	HeadDim int
	// Scale multiplies what is turned.
	Scale   float32
	MaxRows int
}

// Angles fills in each pair's cosine and sine for a row of a batch, times the scale.
func (r *RoPESpec) Angles(m *ukernel.Math, cos, sin []float32, batch *Batch, row int) {
	frequencies := r.Frequencies
	if r.LongFrequencies != nil && batch.TextLengths[row] > r.ShortTexts {
		frequencies = r.LongFrequencies
	}
	m.Scale(sin, frequencies, float32(batch.Positions[row]))
	m.Cos(cos, sin)
	m.Sin(sin, sin)
	if r.Scale != 1 {
		m.Scale(cos, cos, r.Scale)
		m.Scale(sin, sin, r.Scale)
	}
}
