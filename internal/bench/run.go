package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
)

// Run is one invocation and its results so far.
type Run struct {
	Config
	// Each is called with each row as it finishes.
	Each func(Row)
	Rows []Row
	// Skipped gives the reasons why benchmarks did not run.
	Skipped []string

	limits   map[limitsKey]*limits
	progress *progress
}

type limitsKey struct {
	isa     string
	threads int
}

// ErrWrongResult says that a row failed its check.
var ErrWrongResult = errors.New("a kernel's results differ from the scalar kernel's: see the rows marked FAIL")

// Execute runs the suites. The rows finished before an error or an interruption remain.
func (r *Run) Execute(ctx context.Context) error {
	benchmarks, err := r.benchmarks(ctx)
	if err != nil {
		return err
	}
	r.limits, r.progress = map[limitsKey]*limits{}, startProgress()
	defer r.progress.stop()
	for _, b := range benchmarks {
		if err := r.compare(ctx, b); errors.Is(err, infer.ErrNoMemory) {
			r.Skipped = append(r.Skipped, fmt.Sprintf("%s: %v", b.name, err))
			r.progress.aside(func() { console.Notef("skipped %s: %v; or try --quick", b.name, err) })
		} else if err != nil {
			return err
		}
	}
	if slices.Contains(r.Suites, "roofline") {
		if err := r.reportLimits(ctx); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Verified != nil && !*row.Verified }) {
		return ErrWrongResult
	}
	return nil
}

func (r *Run) emit(row Row) {
	r.Rows = append(r.Rows, row)
	r.progress.aside(func() { r.Each(row) })
}

func (r *Run) limitsOf(ctx context.Context, who contender) (_ *limits, err error) {
	if who.Kernel == scalarKernel { // it is set against what one thread could do
		if who, err = r.resolve("matmul_opt", who.ISA, 1); err != nil {
			return nil, err
		}
	}
	key := limitsKey{who.ISA, who.Threads}
	if r.limits[key] == nil {
		r.progress.show("measuring the machine's limits", time.Second)
		measured, err := r.measureLimits(ctx, who)
		if err != nil {
			return nil, err
		}
		r.limits[key] = measured
	}
	return r.limits[key], nil
}

func (r *Run) reportLimits(ctx context.Context) error {
	kernels := r.kernelsOr(ompKernel)
	contenders, err := r.contenders(kernels[len(kernels)-1:])
	for _, who := range contenders {
		l, err := r.limitsOf(ctx, who)
		if err != nil {
			return err
		}
		l.compute.Name, l.memory.Name = "PEAK_FLOPS"+who.sweep, "PEAK_BANDWIDTH"+who.sweep
		r.emit(l.compute)
		r.emit(l.memory)
	}
	return err
}
