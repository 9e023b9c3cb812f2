package bench

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/infer/infer"
)

// Sample is one repetition: the mean times of its iterations.
type Sample struct {
	Real, CPU  time.Duration
	Iterations int
}

// Row is one contender's result in one benchmark.
type Row struct {
	Name, Benchmark string
	Kernel, ISA     string
	// Sweep is the end of the name that tells the row from others of its kernel.
	Sweep   string
	Threads int
	// Precision is empty for a limit's row.
	Precision string
	// GPU has no name for the other kernels.
	GPU     infer.GPU
	Samples []Sample
	// TimedOut says that an iteration was stopped. The only sample is then the time that it was given.
	TimedOut bool
	// Flops, Bytes and Tokens are the work of one iteration.
	Flops, Bytes float64
	Tokens       int
	// Verified is nil for a row with no result to check.
	Verified *bool
	// SpeedUp is over the benchmark's first row that finished.
	SpeedUp float64
	// Share is the row's part of the limit that binds it, which Bound names. It is 0 where that is not known.
	Share float64
	Bound string
	// Profile is the operations of an iteration, with their mean times in the last repetition.
	Profile []infer.Operation
}

// isReference says that the row was compared only with itself, which shows no more than that its results are numbers.
func (r *Row) isReference() bool { return r.Kernel == scalarKernel && r.Verified != nil && *r.Verified }

func (r *Row) times(pick func(Sample) time.Duration) []float64 {
	seconds := make([]float64, len(r.Samples))
	for i, sample := range r.Samples {
		seconds[i] = pick(sample).Seconds()
	}
	return seconds
}

func (r *Row) realTimes() []float64 { return r.times(func(s Sample) time.Duration { return s.Real }) }

func (r *Row) cpuTimes() []float64 { return r.times(func(s Sample) time.Duration { return s.CPU }) }

// seconds is the median time of an iteration.
func (r *Row) seconds() float64 { return median(r.realTimes()) }

// spread is half the range of the repetitions, as a part of their median.
func (r *Row) spread() float64 {
	times := r.realTimes()
	return (slices.Max(times) - slices.Min(times)) / 2 / median(times)
}

func (r *Row) gflops() float64 { return r.Flops / r.seconds() / 1e9 }

func (r *Row) gbytesPerSecond() float64 { return r.Bytes / r.seconds() / 1e9 }

func (r *Row) tokensPerSecond() float64 { return float64(r.Tokens) / r.seconds() }

func (r *Row) iterations() (total int) {
	for _, sample := range r.Samples {
		total += sample.Iterations
	}
	return total
}

// setShare finds the limit that would take longest over the row's work. Where the one on a precision's arithmetic is not
// known, float32's, which is no higher, can still show that memory binds.
func (r *Row) setShare(l *limits, precision string) {
	arithmetic := l.arithmetic(precision)
	compute, memory := r.gflops()/cmp.Or(arithmetic, &l.compute).gflops(), r.gbytesPerSecond()/l.memory.gbytesPerSecond()
	switch {
	case memory > compute:
		r.Share, r.Bound = memory, "memory"
	case arithmetic == &l.compute:
		r.Share, r.Bound = compute, "compute"
	case arithmetic == &l.integer:
		r.Share, r.Bound = compute, "integer"
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func standardDeviation(values []float64) float64 {
	center, squares := mean(values), 0.0
	for _, value := range values {
		squares += (value - center) * (value - center)
	}
	return math.Sqrt(squares / float64(len(values)-1))
}
