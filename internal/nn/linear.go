package nn

import (
	"fmt"
	"slices"

	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

// Linear is a matrix product with its bias and activation.
type Linear struct {
	runtime    *Runtime
	operation  string             // its name in a profile
	parts      []*kernels.Weights // side by side; there are several only where they differ in width
	activation kernels.Activation
}

// Sensitive marks a layer whose errors count for far more than its size, so that it keeps 8 bits under q4.
func Sensitive(layer kernels.Linear) kernels.Linear {
	layer.Sensitive = true
	return layer
}

// Linear packs stored layers side by side.
func (l Loader) Linear(operation string, activation kernels.Activation, stored ...kernels.Linear) *Linear {
	layer := &Linear{runtime: l.runtime, operation: operation, activation: activation}
	for len(stored) > 0 && l.err == nil {
		count := slices.IndexFunc(stored, func(next kernels.Linear) bool { return next.Sensitive != stored[0].Sensitive })
		if count < 0 || l.runtime.Kernels.Precision() != kernels.Q4 {
			count = len(stored)
		}
		part, err := l.memory.store.Pack(stored[:count]...)
		layer.parts, stored, l.err = append(layer.parts, part), stored[count:], err
	}
	return layer
}

// Gated packs the layer activation(gate(x)) ⊙ up(x).
func (l Loader) Gated(operation string, activation kernels.Activation, gate, up kernels.Linear) *Linear {
	layer := &Linear{runtime: l.runtime, operation: operation, activation: activation, parts: make([]*kernels.Weights, 1)}
	if l.err == nil {
		layer.parts[0], l.err = l.memory.store.PackGated(gate, up)
	}
	return layer
}

// Apply sets out to the layer's output.
func (l *Linear) Apply(out, x tensor.Matrix) { l.multiply(out, x, false) }

// AddTo adds the layer's output to a residual stream.
func (l *Linear) AddTo(residual, x tensor.Matrix) { l.multiply(residual, x, true) }

func (l *Linear) multiply(out, x tensor.Matrix, accumulate bool) {
	if x.Rows == 0 {
		return
	}
	col, flops, bytes := 0, 0, 0
	for _, w := range l.parts {
		product := kernels.Product{Out: out.SliceCols(col, col+w.Outputs()), A: x, Weights: w, Activation: l.activation, Accumulate: accumulate}
		if err := l.runtime.Kernels.BatchMatMul(product); err != nil {
			panic(err) // shapes were checked at load, so this is a bug in the model
		}
		flopsPerRow, weightBytes := w.Cost()
		col, flops, bytes = col+w.Outputs(), flops+x.Rows*flopsPerRow, bytes+weightBytes
	}
	l.runtime.profile.record(l.operation, flops, bytes)
}

// ParseActivation reads the name that config.json gives an activation.
func ParseActivation(name string) (kernels.Activation, error) {
	switch name {
	case "silu", "swish":
		return kernels.SiLU, nil
	case "gelu", "gelu_python":
		return kernels.GELU, nil
	case "gelu_new", "gelu_pytorch_tanh":
		return kernels.GELUTanh, nil
	case "relu":
		return kernels.ReLU, nil
	case "tanh":
		return kernels.Tanh, nil
	}
	return 0, fmt.Errorf("the activation %q is not supported: silu, gelu, gelu_new, relu and tanh are", name)
}
