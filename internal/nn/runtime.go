// Package nn is the layers that models are built from. A layer hides the variant, the instruction set and the
// number format, so that a family has one forward pass.
package nn

import (
	"context"
	"errors"

	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/parallel"
)

// ErrClosed is the answer of a model whose weights have been freed.
var ErrClosed = errors.New("the model is closed")

// Runtime is what an engine's models compute with. They take turns, a forward pass at a time.
type Runtime struct {
	Kernels *kernels.Backend
	Table   *ukernel.Table
	team    *parallel.Team

	turn    chan struct{} // holds a value during a pass
	profile profile
	rowJob  rowJob
	rowBody func(thread, lo, hi int) // bound once, so that a loop allocates nothing
}

// NewRuntime builds on a configuration that has a team.
func NewRuntime(config kernels.Config, profiled bool) (*Runtime, error) {
	backend, err := kernels.New(config)
	if err != nil {
		return nil, err
	}
	r := &Runtime{Kernels: backend, team: config.Team, turn: make(chan struct{}, 1), profile: profile{on: profiled}}
	r.rowBody = func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			r.rowJob.row(row)
		}
	}
	r.Table, err = ukernel.Select(backend.ISA())
	return r, err
}

// Pass runs a forward pass, unless ctx ends while it waits for others. Layers may be used only inside one.
func (r *Runtime) Pass(ctx context.Context, forward func() error) (err error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	r.profile.start()
	r.team.Bound(func() { err = forward() })
	return err
}

// rowJob is work on one row of activations after another. Layers keep its arguments in their own fields.
type rowJob interface{ row(i int) }

func (r *Runtime) eachRow(job rowJob, rows, cols int) {
	const minParallelElements = 8 << 10
	r.rowJob = job
	serial := r.Kernels.Variant() != kernels.MatmulOptOMP || rows*cols < minParallelElements
	r.team.For(rows, parallel.Clauses{Serial: serial}, r.rowBody)
}
