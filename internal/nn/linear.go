package nn

import (
	"fmt"

	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

// Linear is a matrix product with its bias and activation.
type Linear struct {
	runtime    *Runtime
	operation  string // its name in a profile
	weights    *kernels.Weights
	activation kernels.Activation
}

// Linear packs stored layers side by side.
func (l Loader) Linear(operation string, activation kernels.Activation, parts ...kernels.Linear) *Linear {
	layer := &Linear{runtime: l.runtime, operation: operation, activation: activation}
	if l.err == nil {
		layer.weights, l.err = l.memory.store.Pack(parts...)
	}
	return layer
}

// Gated packs the layer activation(gate(x)) ⊙ up(x).
func (l Loader) Gated(operation string, activation kernels.Activation, gate, up kernels.Linear) *Linear {
	layer := &Linear{runtime: l.runtime, operation: operation, activation: activation}
	if l.err == nil {
		layer.weights, l.err = l.memory.store.PackGated(gate, up)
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
	product := kernels.Product{Out: out, A: x, Weights: l.weights, Activation: l.activation, Accumulate: accumulate}
	if err := l.runtime.Kernels.BatchMatMul(product); err != nil {
		panic(err) // shapes were checked at load, so this is a bug in the model
	}
	flopsPerRow, bytes := l.weights.Cost()
	l.runtime.profile.record(l.operation, x.Rows*flopsPerRow, bytes)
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
