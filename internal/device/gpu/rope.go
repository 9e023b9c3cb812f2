package gpu

import (
	"slices"

	"github.com/infer/infer/internal/device/gpu/shaders"
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/vulkan"
	"github.com/infer/infer/internal/machine"
)

type rope struct {
	*memory
	nn.RoPESpec
	pipeline vulkan.Pipeline
	table    vulkan.View
	angles   []float32 // the host makes the table
}

func (m *memory) NewRoPE(spec nn.RoPESpec) (nn.RoPE, error) {
	r := &rope{memory: m, RoPESpec: spec}
	return r, m.prepare(func() (err error) {
		r.pipeline = m.compile(shaders.RoPE, m.groupSize, spec.HeadDim, len(spec.Frequencies))
		r.table, err = m.allocate(4 * 2 * len(spec.Frequencies) * spec.MaxRows)
		return err
	})
}

func (r *rope) SetPositions(batch *nn.Batch) {
	if r.stopped() {
		return
	}
	size := 2 * len(r.Frequencies) * len(batch.Positions)
	r.angles = slices.Grow(r.angles[:0], size)[:size]
	r.fillAngles(batch)
	r.vulkan.Write(r.table, offheap.AsBytes(r.angles))
}

func (r *rope) fillAngles(batch *nn.Batch) {
	defer machine.HoldSignals().Release()
	pairs := len(r.Frequencies)
	for row := range batch.Positions {
		angles := r.angles[2*pairs*row:][:2*pairs]
		r.host.Angles(&r.RoPESpec, angles[:pairs], angles[pairs:], batch, row)
	}
}

func (r *rope) Apply(heads nn.Rows) {
	values := heads.Rows * heads.Cols
	r.run(dispatch{
		pipeline: r.pipeline, out: r.matrix(heads), layer: r.table,
		groups: r.eachRow(heads.Rows, heads.Cols/r.HeadDim*len(r.Frequencies)), cost: cost{"rope", 3 * values, 8 * values},
	})
}
