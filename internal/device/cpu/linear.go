package cpu

import (
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

type linear struct {
	*memory
	operation  string
	parts      []*kernels.Weights // side by side; there are several only where they differ in format
	activation tensor.Activation

	// The look-up in progress.
	found  tensor.Matrix
	tokens []int
}

func (m *memory) NewLinear(spec nn.LinearSpec) (nn.Linear, error) {
	layer := &linear{memory: m, operation: spec.Operation, activation: spec.Activation}
	if spec.Gate != nil {
		gated, err := m.store.PackGated(*spec.Gate, spec.Parts[0])
		layer.parts = []*kernels.Weights{gated}
		return layer, err
	}
	parts, err := m.store.PackRuns(spec.Parts...)
	layer.parts = parts
	return layer, err
}

func (l *linear) Apply(out, x nn.Rows) { l.multiply(l.matrix(out), l.matrix(x), false) }

func (l *linear) AddTo(residual, x nn.Rows) { l.multiply(l.matrix(residual), l.matrix(x), true) }

func (l *linear) Read(out tensor.Matrix, x nn.Rows) error {
	l.multiply(out, l.matrix(x), false)
	return l.err
}

func (l *linear) multiply(out, x tensor.Matrix, accumulate bool) {
	if x.Rows == 0 {
		return
	}
	col, flops, bytes := 0, 0, 0
	for _, w := range l.parts {
		if l.stopped() {
			return
		}
		l.err = l.Kernels.BatchMatMul(kernels.Product{
			Out: out.SliceCols(col, col+w.Outputs()), A: x, Weights: w, Activation: l.activation, Accumulate: accumulate,
		})
		flopsPerRow, weightBytes := w.Cost()
		col, flops, bytes = col+w.Outputs(), flops+x.Rows*flopsPerRow, bytes+weightBytes
	}
	l.profile.record(l.operation, flops, bytes)
}

func (l *linear) Lookup(out nn.Rows, tokens []int) {
	l.found, l.tokens = l.matrix(out), tokens
	l.eachRow(l, out.Rows, out.Cols)
	l.profile.record("embedding", 0, 4*out.Rows*out.Cols)
}

func (l *linear) row(i int) { l.parts[0].Row(l.found.Row(i), l.tokens[i]) }
