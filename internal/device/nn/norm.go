package nn

// Norm normalises rows. A row longer than its weight is normalised in pieces: head by head.
type Norm interface {
	// Apply normalises x into out, which may be x.
	Apply(out, x Rows)
}

// NormSpec describes RMSNorm or, if it is Centred, LayerNorm. Without a Weight, it scales each row to a length of 1.
type NormSpec struct {
	Weight, Bias []float32
	Centred      bool
	Epsilon      float32
}
