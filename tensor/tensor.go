// Package tensor describes arrays of numbers: stored tensors of any element type, and float32 matrices in memory.
package tensor

import (
	"fmt"
	"io"
)

// Tensor is a stored array. Its elements stay where they are, usually in a file, until they are read.
type Tensor struct {
	DType DType
	Shape []int
	// Data holds the elements, row-major and little-endian, from offset 0. It must allow concurrent reads.
	Data io.ReaderAt
}

// Len is the number of elements.
func (t Tensor) Len() int {
	n := 1
	for _, size := range t.Shape {
		n *= size
	}
	return n
}

// Float32s reads the whole tensor and widens it, which is exact.
func (t Tensor) Float32s() ([]float32, error) {
	stored := make([]byte, t.Len()*t.DType.Size())
	_, err := io.ReadFull(io.NewSectionReader(t.Data, 0, int64(len(stored))), stored)
	if err != nil {
		return nil, fmt.Errorf("reading a tensor of shape %v: %w", t.Shape, err)
	}
	values := make([]float32, t.Len())
	t.DType.Decode(values, stored)
	return values, nil
}
