package nn

import (
	"context"
	"errors"

	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
	"github.com/infer/infer/weights"
)

// Loader builds layers from a checkpoint, by prefix and expected shape. After the first error it does nothing more,
// so a model describes itself without checks, and asks Finish at the end.
type Loader struct {
	*loading
	prefix string
}

type loading struct {
	ctx     context.Context
	runtime *Runtime
	source  weights.Source
	memory  *Memory
	err     error
}

// Memory is a model's packed weights and scratch.
type Memory struct {
	store   *kernels.Store
	scratch offheap.Arena
}

// Close frees the memory.
func (m *Memory) Close() error { return errors.Join(m.store.Close(), m.scratch.Free()) }

// NewLoader starts loading a model.
func (r *Runtime) NewLoader(ctx context.Context, source weights.Source) Loader {
	return Loader{loading: &loading{ctx: ctx, runtime: r, source: source, memory: &Memory{store: r.Kernels.NewStore()}}}
}

// Finish returns the memory that the layers live in, or the first error.
func (l Loader) Finish() (*Memory, error) {
	if l.err != nil {
		return nil, errors.Join(l.err, l.memory.Close())
	}
	return l.memory, nil
}

// At is a loader for the names under a prefix.
func (l Loader) At(name string) Loader { return Loader{l.loading, l.prefix + name + "."} }

// Has reports whether the checkpoint has a tensor.
func (l Loader) Has(name string) bool { return l.source.Has(l.prefix + name) }

func (l Loader) tensor(name string, shape ...int) (t tensor.Tensor) {
	if l.err == nil {
		l.err = l.ctx.Err()
	}
	if l.err == nil {
		t, l.err = l.source.Tensor(l.prefix+name, shape...)
	}
	return t
}

// Values reads a small tensor whole.
func (l Loader) Values(name string, shape ...int) (values []float32) {
	if t := l.tensor(name, shape...); l.err == nil {
		values, l.err = t.Float32s()
	}
	return values
}

// Stored finds the weight of a linear layer, and its bias if it should have one.
func (l Loader) Stored(name string, outputs, inputs int, biased bool) kernels.Linear {
	layer := kernels.Linear{Weight: l.tensor(name+".weight", outputs, inputs)}
	if biased {
		layer.Bias = l.Values(name+".bias", outputs)
	}
	return layer
}

// Scratch reserves room for activations. Memory is taken only for the rows that get used.
func (l Loader) Scratch(rows, cols int) tensor.Matrix {
	m := tensor.Matrix{Rows: rows, Cols: cols, Stride: ukernel.SpreadStride(4*cols) / 4}
	if l.err == nil {
		m.Data, l.err = l.memory.scratch.Float32s(rows * m.Stride)
	}
	return m
}
