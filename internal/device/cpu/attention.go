package cpu

import (
	"github.com/infer/infer/internal/device/attention"
	"github.com/infer/infer/internal/device/nn"
)

type attentionLayer struct {
	*memory
	nn.AttentionSpec
	rules  attention.Rules
	kernel *attention.Kernel
}

func (m *memory) NewAttention(spec nn.AttentionSpec) (nn.Attention, error) {
	if m.attentionKernels[spec.Heads] == nil {
		m.attentionKernels[spec.Heads] = attention.New(attention.Shape(spec.Heads), m.CacheType, m.Kernels.Variant(), m.Table, m.team)
	}
	spec = spec.Resolved()
	rules := attention.Rules{Layer: spec.Layer, Causal: spec.Causal, Window: spec.Window, Scale: spec.Scale, OutputsOnly: spec.Last}
	layer := &attentionLayer{m, spec, rules, m.attentionKernels[spec.Heads]}
	var err error
	if spec.Relative != nil {
		layer.rules.Relative, err = layer.prepareRelative()
	}
	return layer, err
}

func (a *attentionLayer) Apply(out, qkv nn.Rows, batch *nn.Batch) {
	if a.stopped() {
		return
	}
	queries, keys, values := a.Split(qkv)
	operands := attention.Operands{Out: a.matrix(out), Q: a.matrix(queries), K: a.matrix(keys), V: a.matrix(values)}
	pairs, positions, size := 0, qkv.Rows, 4
	if batch.Spans[0].Cache != nil {
		pairs, positions = a.kernel.Cached(operands, a.rules, batch.Spans, &a.pages)
		size = a.CacheType.Size()
	} else {
		pairs = a.kernel.Whole(operands, a.rules, batch.Spans)
	}
	a.profile.record("attention", 4*pairs*queries.Cols, 2*size*positions*keys.Cols)
}
