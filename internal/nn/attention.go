package nn

import (
	"github.com/infer/infer/internal/attention"
	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/tensor"
)

// Attention mixes each token with the others of its sequence. It has no weights, so all layers share one.
type Attention struct {
	runtime *Runtime
	kernel  *attention.Kernel
}

// Attention prepares attention for heads of a shape.
func (l Loader) Attention(shape attention.Shape) *Attention {
	if l.err != nil {
		return nil
	}
	return &Attention{l.runtime, attention.New(shape, l.runtime.Kernels.Variant(), l.runtime.Table, l.runtime.team)}
}

// Split views the output of a fused projection as queries, keys and values.
func (a *Attention) Split(out, qkv tensor.Matrix) attention.Operands {
	q, k := a.kernel.Heads*a.kernel.Dim, a.kernel.KVHeads*a.kernel.Dim
	return attention.Operands{Out: out, Q: qkv.SliceCols(0, q), K: qkv.SliceCols(q, q+k), V: qkv.SliceCols(q+k, q+2*k)}
}

// Causal is a decoder's attention; see attention.Kernel.Causal.
func (a *Attention) Causal(operands attention.Operands, spans []kv.Span, layer int, outputsOnly bool) {
	a.record(a.kernel.Causal(operands, spans, layer, outputsOnly))
}

// Bidirectional is an encoder's attention, over sequences of these lengths.
func (a *Attention) Bidirectional(operands attention.Operands, lengths []int) {
	a.record(a.kernel.Bidirectional(operands, lengths), operands.Q.Rows)
}

func (a *Attention) record(pairs, positions int) {
	a.runtime.profile.record("attention", 4*pairs*a.kernel.Heads*a.kernel.Dim, 8*positions*a.kernel.KVHeads*a.kernel.Dim)
}
