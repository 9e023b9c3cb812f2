package nn

import (
	"fmt"

	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

// Linear is a matrix product with its bias and activation.
type Linear interface {
	Embedding
	// Apply sets out to the layer's output.
	Apply(out, x Rows)
	// AddTo adds the layer's output to a residual stream.
	AddTo(residual, x Rows)
	// Read is Apply into the host's memory. It waits for the result.
	Read(out tensor.Matrix, x Rows) error
}

// Embedding looks tokens up in the weights of a linear layer, so that a tied output layer needs no second copy.
type Embedding interface {
	// Lookup sets each row of out to its token's vector.
	Lookup(out Rows, tokens []int)
}

// LinearSpec describes Activation(Parts(x)), with the parts' outputs side by side, or Activation(Gate(x)) ⊙ Parts[0](x).
type LinearSpec struct {
	// Operation is the layer's name in a profile.
	Operation  string
	Activation Activation
	Parts      []Stored
	Gate       *Stored
}

// Stored is a linear layer as a checkpoint has it.
type Stored = kernels.Linear

// Sensitive marks a layer whose errors count for far more than its size, so that it keeps 8 bits under q4.
func Sensitive(layer Stored) Stored {
	layer.Sensitive = true
	return layer
}

// Activation is a function of each element of a product.
type Activation = kernels.Activation

// The activations.
const (
	Identity = kernels.Identity
	ReLU     = kernels.ReLU
	SiLU     = kernels.SiLU
	GELU     = kernels.GELU
	GELUTanh = kernels.GELUTanh
	Tanh     = kernels.Tanh
)

// ParseActivation reads the name that config.json gives an activation.
func ParseActivation(name string) (Activation, error) {
	switch name {
	case "silu", "swish":
		return SiLU, nil
	case "gelu", "gelu_python":
		return GELU, nil
	case "gelu_new", "gelu_pytorch_tanh":
		return GELUTanh, nil
	case "relu":
		return ReLU, nil
	case "tanh":
		return Tanh, nil
	}
	return 0, fmt.Errorf("the activation %q is not supported: silu, gelu, gelu_new, relu and tanh are", name)
}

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

// MaxPosition is the end of the range where the vector sine and cosine keep their error bound.
const MaxPosition = 1 << 20

// RoPE is the rotary position embedding. It pairs element i of a head with element i + dim/2, as transformers does.
type RoPE interface {
	// SetPositions computes each row's angles, once for all layers.
	SetPositions(positions []int)
	// Apply rotates every head in each row, in place.
	Apply(heads Rows)
}

// RoPESpec describes a rotation, for batches of up to MaxRows tokens.
type RoPESpec struct {
	// Frequencies are the radians that each pair turns by from one position to the next.
	Frequencies []float32
	MaxRows     int
}

// Attention mixes each token with the others of its text.
type Attention interface {
	// Apply takes queries, keys and values side by side. It adds the keys and values to the batch's caches, if it has any.
	Apply(out, qkv Rows, batch *Batch)
}

// Heads is the shape of attention. Consecutive query heads share a key-value head.
type Heads struct{ Heads, KVHeads, Dim int }

// Split views the output of a fused projection as queries, keys and values.
func (h Heads) Split(qkv Rows) (queries, keys, values Rows) {
	q, k := h.Heads*h.Dim, h.KVHeads*h.Dim
	return qkv.SliceCols(0, q), qkv.SliceCols(q, q+k), qkv.SliceCols(q+k, q+2*k)
}

// QueriesAndKeys is the part of a fused projection that RoPE turns.
func (h Heads) QueriesAndKeys(qkv Rows) Rows { return qkv.SliceCols(0, (h.Heads+h.KVHeads)*h.Dim) }

// AttentionSpec describes one layer's attention.
type AttentionSpec struct {
	Heads
	Layer int
	// Causal hides the tokens after each. Only such attention can use a cache.
	Causal bool
	// Window, if not 0, hides the tokens that are so many positions away or more.
	Window int
	// Scale multiplies the scores, and 0 stands for 1/√Dim.
	Scale float32
	// Last says that no attention follows, so only the batch's wanted rows need results.
	Last bool
}
