package gpu

import (
	"cmp"
	"slices"

	"github.com/infer/infer/internal/device/gpu/shaders"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/vulkan"
)

type norm struct {
	*memory
	pipeline vulkan.Pipeline
	weights  vulkan.View
	size     int // 0 for a whole row
	epsilon  float32
}

func (m *memory) NewNorm(spec nn.NormSpec) (nn.Norm, error) {
	n := &norm{memory: m, size: len(spec.Weight), epsilon: spec.Epsilon}
	return n, m.prepare(func() (err error) {
		n.pipeline = m.compile(shaders.Norm, m.groupSize, boolWord(spec.Centred), boolWord(spec.Weight != nil), boolWord(spec.Bias != nil))
		n.weights, err = m.store(offheap.AsBytes(slices.Concat(spec.Weight, spec.Bias, []float32{0}))) // a view cannot be empty
		return err
	})
}

func (n *norm) Apply(out, x nn.Rows) {
	size, values := cmp.Or(n.size, x.Cols), x.Rows*x.Cols
	n.run(dispatch{
		pipeline: n.pipeline, out: n.matrix(out), in: n.matrix(x), layer: n.weights,
		groups: n.eachRow(x.Rows, x.Cols/size*n.groupSize), cost: cost{"norm", 4 * values, 8 * values},
	}, size, floatWord(n.epsilon))
}
