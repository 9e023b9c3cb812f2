package nn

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
