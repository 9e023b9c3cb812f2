package cpu

import (
	"errors"

	"github.com/infer/infer/internal/attention"
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

// memory is a model's packed weights, activations and pages.
type memory struct {
	*Device
	store   *kernels.Store
	scratch offheap.Arena
	buffers []tensor.Matrix

	pages            *attention.Pages
	attentionKernels map[nn.Heads]*attention.Kernel // they have no weights, so layers share them
	sum              sum
}

// NewMemory returns an empty memory.
func (d *Device) NewMemory() nn.Memory {
	return &memory{Device: d, store: d.Kernels.NewStore(), attentionKernels: map[nn.Heads]*attention.Kernel{}}
}

func (m *memory) Close() error { return errors.Join(m.store.Close(), m.scratch.Free()) }

// newMatrix takes memory only for the rows that get used.
func (m *memory) newMatrix(rows, cols int) (tensor.Matrix, error) {
	stride := ukernel.SpreadStride(4*cols) / 4
	data, err := m.scratch.Float32s(rows * stride)
	return tensor.Matrix{Data: data, Rows: rows, Cols: cols, Stride: stride}, err
}

func (m *memory) NewRows(rows, cols int) (nn.Rows, error) {
	buffer, err := m.newMatrix(rows, cols)
	if err != nil {
		return nn.Rows{}, err
	}
	return m.Upload(buffer)
}

func (m *memory) Upload(values tensor.Matrix) (nn.Rows, error) {
	m.buffers = append(m.buffers, values)
	return nn.Rows{Memory: m, Buffer: len(m.buffers) - 1, Rows: values.Rows, Cols: values.Cols}, nil
}

func (m *memory) matrix(r nn.Rows) tensor.Matrix {
	return m.buffers[r.Buffer].SliceRows(r.Row, r.Row+r.Rows).SliceCols(r.Col, r.Col+r.Cols)
}
