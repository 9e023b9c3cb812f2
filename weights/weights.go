// Package weights finds a model's tensors by name and shape, in safetensors files or from a seed. Start at [Open].
package weights

import "github.com/infer/infer/tensor"

// Source holds a model's tensors. It is safe for concurrent use.
type Source interface {
	// Has reports whether there is a tensor of this name.
	Has(name string) bool
	// Tensor returns the named tensor, which must have exactly this shape and be F32, F16 or BF16.
	Tensor(name string, shape ...int) (tensor.Tensor, error)
}
