package gpu

import (
	"github.com/infer/infer/internal/device/gpu/shaders"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/internal/device/vulkan"
)

// transform takes a layer's inputs to where its weights of q8 or q4 are, and those weights back.
type transform struct {
	*memory
	balance       ukernel.Balance
	factors       vulkan.View
	forward, back vulkan.Pipeline
}

// newTransform finds the balance that the CPU would, so that both have the same weights. The layers share their inputs.
func (m *memory) newTransform(layers []nn.Stored) (_ *transform, err error) {
	t := &transform{memory: m, forward: m.compile(shaders.Transform, m.groupSize, 0), back: m.compile(shaders.Transform, m.groupSize, 1)}
	t.balance, err = m.host.Table.NewBalance(layers)
	if err != nil {
		return nil, readingError(err)
	}
	t.factors, err = m.store(offheap.AsBytes(t.balance.ActivationFactors))
	bandBytes := 4 * bandRows * roundUp(t.depth(), blockDepth)
	if err == nil && bandBytes > m.transformed.Size() {
		m.transformed, err = m.allocate(bandBytes)
	}
	return t, err
}

func (t *transform) depth() int { return len(t.balance.ActivationFactors) }

// band is room for up to bandRows transformed rows, which all the model's layers use in turn.
func (t *transform) band(rows int) matrix {
	cols := roundUp(t.depth(), blockDepth)
	return matrix{view: t.transformed, stride: cols, rows: rows, cols: cols}
}

func (t *transform) apply(pipeline vulkan.Pipeline, out, in matrix) {
	groups := t.eachRow(out.rows, divideUp(t.depth(), ukernel.LongDepth)*t.groupSize)
	t.run(dispatch{pipeline: pipeline, out: out, in: in, layer: t.factors, groups: groups}, t.depth())
}
