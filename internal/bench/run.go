package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
	"github.com/infer/infer/internal/offheap"
)

// Run is one invocation and its results so far.
type Run struct {
	Config
	// Each is called with each row as it finishes.
	Each func(Row)
	Rows []Row
	// Skipped gives the reasons why benchmarks did not run.
	Skipped []string

	limits     map[limitsKey]*limits
	progress   *progress
	readBuffer []byte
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
	var memory offheap.Arena
	defer func() {
		for _, l := range r.limits {
			l.team.Close()
		}
		_ = memory.Free() // only memory is at stake
	}()
	if r.readBuffer, err = newReadBuffer(&memory, r.Quick); err != nil {
		return err
	}
	for _, b := range benchmarks {
		if err := r.compare(ctx, b); errors.Is(err, infer.ErrNoMemory) {
			r.Skipped = append(r.Skipped, fmt.Sprintf("%s: %v", b.name, err))
			r.progress.aside(func() { console.Notef("skipped %s: %v; or try --quick", b.name, err) })
		} else if err != nil {
			return err
		}
	}
	if slices.Contains(r.Suites, "roofline") {
		if err := r.reportLimits(); err != nil {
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

func (r *Run) limitsOf(who contender) (_ *limits, err error) {
	if who.Kernel == scalarKernel { // it is set against what one thread could do
		if who, err = r.resolve("matmul_opt", who.ISA, 1); err != nil {
			return nil, err
		}
	}
	key := limitsKey{who.ISA, who.Threads}
	if r.limits[key] == nil {
		r.progress.show("measuring the machine's limits", 0)
		l, err := newLimits(who, r.readBuffer)
		if err != nil {
			return nil, err
		}
		r.limits[key] = l
		l.improve(r.tries())
	}
	return r.limits[key], nil
}

// tries is how often the limits are probed at first, and again for their own rows.
func (r *Run) tries() int {
	if r.Quick {
		return 1
	}
	return 5
}

func (r *Run) reportLimits() error {
	kernels := r.kernelsOr(ompKernel)
	contenders, err := r.contenders(kernels[len(kernels)-1:])
	for _, who := range contenders {
		l, err := r.limitsOf(who)
		if err != nil {
			return err
		}
		l.improve(r.tries())
		l.compute.Name, l.memory.Name = "PEAK_FLOPS"+who.sweep, "PEAK_BANDWIDTH"+who.sweep
		r.emit(l.compute)
		r.emit(l.memory)
	}
	return err
}
