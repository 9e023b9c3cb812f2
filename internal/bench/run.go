package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/device/offheap"
)

// Run is one invocation and its results so far.
type Run struct {
	Config
	// Out gets each row as it finishes, unless the Format is JSON.
	Out    io.Writer
	Format string
	Rows   []Row
	// Skipped gives the reasons why benchmarks did not run.
	Skipped []string

	limits     map[limitsKey]*limits
	progress   *progress
	nameWidth  int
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
	r.nameWidth, err = r.longestName(benchmarks)
	if err != nil {
		return err
	}
	r.limits, r.progress = map[limitsKey]*limits{}, startProgress()
	defer r.progress.stop()
	var memory offheap.Arena
	defer func() {
		for _, l := range r.limits {
			l.close()
		}
		_ = memory.Free() // only memory is at stake
	}()
	r.readBuffer, err = newReadBuffer(&memory, r.brief())
	if err != nil {
		return err
	}
	for _, b := range benchmarks {
		err := r.compare(ctx, b)
		if errors.Is(err, infer.ErrNoMemory) {
			r.Skipped = append(r.Skipped, fmt.Sprintf("%s: %v", b.name, err))
			r.progress.aside(func() { console.Notef("skipped %s: %v; or try --quick", b.name, err) })
		} else if err != nil {
			return err
		}
	}
	if slices.Contains(r.Suites, "roofline") {
		err := r.reportLimits()
		if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Verified != nil && !*row.Verified }) {
		return ErrWrongResult
	}
	return nil
}

// longestName also checks every contender's options before any work.
func (r *Run) longestName(benchmarks []benchmark) (width int, err error) {
	for _, b := range benchmarks {
		contenders, err := r.contenders(b)
		if err != nil {
			return 0, err
		}
		for _, who := range contenders {
			width = max(width, len(b.rowName(who)))
		}
	}
	return max(width, len("PEAK_BANDWIDTH/isa:generic/threads:1")), nil
}

func (r *Run) emit(row Row) (err error) {
	text := formatRow(row, r.Format, len(r.Rows) == 0, r.nameWidth)
	r.Rows = append(r.Rows, row)
	if text != "" {
		r.progress.aside(func() { _, err = io.WriteString(r.Out, text) })
	}
	return err
}

func (r *Run) limitsOf(who contender) (_ *limits, err error) {
	if who.Kernel == scalarKernel { // it is set against what one thread could do
		who, err = r.resolve("matmul_opt", who.ISA, 1, "exact")
		if err != nil {
			return nil, err
		}
	}
	key := limitsKey{who.isa, who.Threads}
	if r.limits[key] != nil {
		return r.limits[key], nil
	}
	r.progress.show("measuring the machine's limits", 0)
	var l *limits
	if who.Kernel == gpuKernel {
		l, err = newGPULimits(who, r.brief() || who.gpu.IsSoftware())
	} else {
		l, err = newCPULimits(who, r.readBuffer)
	}
	if err != nil {
		return nil, err
	}
	r.limits[key] = l
	return l, l.improve(r.tries())
}

// gpu is the device of any rows that have one.
func (r *Run) gpu() infer.GPU {
	i := slices.IndexFunc(r.Rows, func(row Row) bool { return row.Kernel == gpuKernel })
	if i < 0 {
		return infer.GPU{}
	}
	return r.Rows[i].GPU
}

// brief says that the limits are to be measured in little time. Under an emulator they mean nothing anyway.
func (r *Run) brief() bool { return r.Quick || console.Emulated() }

// tries is how often the limits are probed at first, and again for their own rows.
func (r *Run) tries() int {
	if r.brief() {
		return 1
	}
	return 5
}

func (r *Run) reportLimits() error {
	kernels, fastest := r.kernelsOr(ompKernel), 1
	if slices.Contains(kernels, gpuKernel) {
		fastest = min(2, len(kernels)) // of the CPU's too
	}
	contenders, err := r.contendersAt(kernels[len(kernels)-fastest:], "exact")
	for _, who := range contenders {
		l, err := r.limitsOf(who)
		if err == nil {
			err = l.improve(r.tries())
		}
		if err != nil {
			return err
		}
		if who.Kernel == gpuKernel {
			who.sweep = "/" + gpuKernel
		}
		l.compute.Name, l.memory.Name = "PEAK_FLOPS"+who.sweep, "PEAK_BANDWIDTH"+who.sweep
		l.integer.Name = "PEAK_INTEGER" + who.sweep
		for _, row := range []Row{l.compute, l.memory, l.integer} {
			if row.Samples != nil {
				err = r.emit(row)
			}
			if err != nil {
				return err
			}
		}
	}
	return err
}
