package kernels

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/tensor"
)

// Precision is the arithmetic of products with packed weights. Products of two matrices are always exact.
type Precision int

const (
	// Exact keeps weights as they are stored, and computes in float32.
	Exact Precision = iota
	// BF16 rounds weights and activations to bfloat16, and sums in float32. It needs the CPU's bf16 dot instruction.
	BF16
)

var precisionNames = []string{Exact: "exact", BF16: "bf16"}

func (p Precision) String() string { return nameOf(precisionNames, int(p)) }

// ParsePrecision reads a precision's name.
func ParsePrecision(name string) (Precision, error) {
	if i := slices.Index(precisionNames, name); i >= 0 {
		return Precision(i), nil
	}
	return 0, fmt.Errorf("unknown precision %q: use one of %s", name, strings.Join(precisionNames, ", "))
}

// Bytes is about the memory that a number of weights take at this precision, given their size as stored.
func (p Precision) Bytes(weights, stored int64) int64 {
	if p == BF16 {
		return 2 * weights
	}
	return stored
}

// on is the precision that a table can give in place of p.
func (p Precision) on(table *ukernel.Table) (Precision, error) {
	if _, err := ParsePrecision(p.String()); err != nil || table.Entry(p.format(tensor.F32)) == nil {
		return Exact, err
	}
	return p, nil
}

// format is what weights of a stored type become.
func (p Precision) format(stored tensor.DType) ukernel.Format {
	if p == BF16 {
		return ukernel.BF16Dot
	}
	return ukernel.Format(stored)
}
