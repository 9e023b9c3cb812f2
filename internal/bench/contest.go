package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
)

const (
	defaultRepetitions = 3
	// A repetition has as many iterations as fill minTime, which is many ticks of any clock.
	minTime = 300 * time.Millisecond
	// An iteration of noWarmUp or longer is its own warm-up. One of noRepeat is not repeated, unless that was asked for.
	noWarmUp, noRepeat = 2 * time.Second, 10 * time.Second
)

// entrant is a row being measured.
type entrant struct {
	contender
	workload
	row         Row
	limits      *limits
	each        time.Duration // an iteration's time: estimated, then measured
	warm        bool
	repetitions int // still to do
}

// contest is a benchmark being measured.
type contest struct {
	*Run
	benchmark
	entrants []*entrant // those in memory now
	baseline float64    // seconds, of the first row to finish
	// The scalar kernel's results at each precision, where it has given them.
	scalarOutputs, scalarSamples map[string][]float32
}

// compare keeps as many contenders in memory as fit, and interleaves their repetitions, so that a slow spell of the
// machine falls on all alike.
func (r *Run) compare(ctx context.Context, b benchmark) error {
	contenders, err := r.contenders(b)
	if err != nil {
		return err
	}
	c := &contest{Run: r, benchmark: b, scalarOutputs: map[string][]float32{}, scalarSamples: map[string][]float32{}}
	defer c.release()
	for _, who := range contenders {
		err := c.enter(ctx, who)
		if errors.Is(err, infer.ErrNoMemory) && len(c.entrants) > 0 {
			err = c.race(ctx)
			if err == nil {
				err = c.enter(ctx, who)
			}
		}
		if err != nil {
			return err
		}
	}
	return c.race(ctx)
}

func (c *contest) enter(ctx context.Context, who contender) (err error) {
	e := &entrant{contender: who, repetitions: cmp.Or(c.Repetitions, defaultRepetitions)}
	e.row = who.row()
	e.row.Name, e.row.Benchmark, e.row.Tokens = c.rowName(who), c.name+c.variant, c.tokens
	if c.Quick {
		e.repetitions = cmp.Or(c.Repetitions, 1)
	}
	e.limits, err = c.limitsOf(who)
	if err != nil {
		return err
	}
	c.progress.show("loading "+e.row.Name, 0)
	e.workload, err = c.open(ctx, who.Options)
	if err != nil {
		return err
	}
	c.entrants = append(c.entrants, e)
	c.learn(e, e.estimate())
	if total := e.timeLeft(); total > console.Patience/2 { // the estimate is rough
		cheaper := "--quick, or --layers 2"
		if who.Kernel == scalarKernel {
			cheaper = "--kernel=opt,omp leaves out the scalar rows, which on many machines take a minute or more"
		}
		c.progress.aside(func() {
			console.Notef("%s may take about %v. For something quicker: %s",
				e.row.Name, min(total, time.Duration(e.repetitions)*c.Timeout).Round(5*time.Second), cheaper)
		})
	}
	return nil
}

func (c *contest) learn(e *entrant, each time.Duration) {
	e.each = each
	if c.Repetitions == 0 && e.warm && each >= noRepeat {
		e.repetitions = min(e.repetitions, 1)
	}
}

func (e *entrant) timeLeft() time.Duration {
	if !e.warm && e.each >= noRepeat {
		return e.each
	}
	return time.Duration(e.repetitions) * max(e.each, minTime)
}

func (c *contest) release() {
	for _, e := range c.entrants {
		_ = e.Close() // only memory is at stake
	}
	c.entrants = nil
}

func (c *contest) race(ctx context.Context) error {
	defer c.release()
	for len(c.entrants) > 0 {
		for _, e := range slices.Clone(c.entrants) {
			var left time.Duration
			for _, other := range c.entrants {
				left += other.timeLeft()
			}
			c.progress.show(e.row.Name, left)
			err := c.repeat(ctx, e)
			if err == nil {
				err = e.limits.improve(1)
			}
			if err != nil {
				return errors.Join(err, c.salvage())
			}
			if e.repetitions == 0 {
				err = c.finish(ctx, e)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// repeat adds a sample to a row, or marks it as timed out.
func (c *contest) repeat(ctx context.Context, e *entrant) error {
	sample, err := Sample{}, error(nil)
	if !e.warm {
		sample, err = c.warmUp(ctx, e)
	}
	if err == nil && sample.Real < noWarmUp {
		sample, err = c.iterate(ctx, e, minTime)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		e.row.Flops, e.row.Bytes, e.row.Tokens = 0, 0, 0
		e.row.Samples, e.row.TimedOut, e.repetitions = []Sample{{Real: c.Timeout, CPU: c.Timeout, Iterations: 1}}, true, 0
	case err != nil:
		return err
	default:
		e.row.Samples, e.repetitions = append(e.row.Samples, sample), e.repetitions-1
		e.row.Flops, e.row.Bytes = cost(e.profile())
		if e.Kernel == scalarKernel {
			c.scalarOutputs[e.Precision] = slices.Clone(e.output())
		}
	}
	return nil
}

func cost(operations []infer.Operation) (flops, bytes float64) {
	for _, op := range operations {
		flops += float64(op.Flops)
		if op.Name != "norm" && op.Name != "rope" { // those stay in the caches
			bytes += float64(op.Bytes)
		}
	}
	return flops, bytes
}

func (c *contest) warmUp(ctx context.Context, e *entrant) (Sample, error) {
	preparing, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	err := e.prepare(preparing)
	if err != nil {
		return Sample{}, err
	}
	sample, err := c.iterate(ctx, e, 0)
	e.warm = true
	c.learn(e, sample.Real)
	return sample, err
}

// iterate times a row's work, and profiles it if that was asked for.
func (c *contest) iterate(ctx context.Context, e *entrant, atLeast time.Duration) (Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, atLeast+c.Timeout)
	defer cancel()
	type step struct{ phase, name string }
	spent := map[step]time.Duration{} // on each operation: one iteration may be shorter than the clock's tick
	sample, err := measure(atLeast, func() error {
		err := e.run(ctx)
		if c.Options.Profile {
			for _, op := range e.profile() {
				spent[step{op.Phase, op.Name}] += op.Time
			}
		}
		return err
	})
	if err == nil && c.Options.Profile {
		e.row.Profile = slices.Clone(e.profile())
		for i, op := range e.row.Profile {
			e.row.Profile[i].Time = spent[step{op.Phase, op.Name}] / time.Duration(sample.Iterations)
		}
	}
	return sample, err
}

// finish checks and reports a row, and frees its memory.
func (c *contest) finish(ctx context.Context, e *entrant) error {
	c.entrants = slices.DeleteFunc(c.entrants, func(other *entrant) bool { return other == e })
	got, want, err := c.evidence(ctx, e)
	if err != nil {
		return err
	}
	if !e.row.TimedOut {
		_, ok := Agree(got, want, c.tolerance(e))
		e.row.Verified = &ok
	}
	return c.report(e)
}

// evidence is a row's results with the scalar kernel's at its precision: all of them if its row ran, and else a sample.
// It closes the entrant, before the scalar kernel needs the memory.
func (c *contest) evidence(ctx context.Context, e *entrant) (got, want []float32, err error) {
	err = e.fetch(ctx)
	if err != nil {
		return nil, nil, errors.Join(err, e.Close())
	}
	if e.row.TimedOut || c.scalarOutputs[e.Precision] != nil {
		return slices.Clone(e.output()), c.scalarOutputs[e.Precision], e.Close()
	}
	c.progress.show("checking "+e.row.Name, 0)
	got, err = e.sample(ctx)
	err = errors.Join(err, e.Close())
	if err != nil || c.scalarSamples[e.Precision] != nil {
		return got, c.scalarSamples[e.Precision], err
	}
	options := e.Options
	options.Kernel = scalarKernel
	oracle, err := c.open(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	c.scalarSamples[e.Precision], err = oracle.sample(ctx)
	return got, c.scalarSamples[e.Precision], errors.Join(err, oracle.Close())
}

// tolerance names the precision whose tolerance a row is held to. In a lone product no rounding can tip a later one, so
// only a GPU, which does not round the activations, needs more than exact's.
func (c *contest) tolerance(e *entrant) string {
	if c.tokens == 0 && e.Kernel != gpuKernel {
		return "exact"
	}
	return e.Precision
}

// salvage reports, unchecked, the rows that an interruption found half measured.
func (c *contest) salvage() (err error) {
	for _, e := range c.entrants {
		if err == nil && len(e.row.Samples) > 0 {
			err = c.report(e)
		}
	}
	return err
}

func (c *contest) report(e *entrant) error {
	if !e.row.TimedOut {
		c.baseline = cmp.Or(c.baseline, e.row.seconds())
		e.row.SpeedUp = c.baseline / e.row.seconds()
		e.row.setShare(e.limits, e.Precision)
	}
	return c.emit(e.row)
}
