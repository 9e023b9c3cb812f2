package bench

import "time"

// limits measures the rows PEAK_FLOPS, PEAK_BANDWIDTH and PEAK_INTEGER for a GPU, or for one instruction set and thread
// count. A limit is the best of many short tries, spread over the run: noise only ever slows a try down.
type limits struct {
	compute, integer, memory Row
	// probes make up a try.
	probes []probe
	close  func()
}

// probe times the work of one of those rows, for at least so long.
type probe struct {
	row  *Row
	time func(atLeast time.Duration) (Sample, error)
}

// arithmetic is the limit on a precision's products, or nil.
func (l *limits) arithmetic(precision string) *Row {
	switch {
	case precision == "exact" || l.compute.Kernel == gpuKernel: // a GPU widens every weight
		return &l.compute
	case precision == "bf16" || l.integer.Samples == nil:
		return nil
	}
	return &l.integer
}

// ridge is the operations for each byte at which a limit on arithmetic meets that on memory.
func (l *limits) ridge(arithmetic *Row) float64 {
	return arithmetic.gflops() / l.memory.gbytesPerSecond()
}

// improve tries each probe again, and keeps what beats the best so far.
func (l *limits) improve(tries int) error {
	atLeast := shortestTiming() // the best of timings any shorter would be the one that the clock most understates
	for range tries {
		for _, p := range l.probes {
			sample, err := p.time(atLeast)
			if err != nil {
				return err
			}
			if p.row.Samples == nil || sample.Real < p.row.Samples[0].Real {
				p.row.Samples = []Sample{sample}
			}
		}
	}
	return nil
}

// readSize is far larger than any cache, unless the run must be brief or memory is short.
func readSize(brief bool, available int64, known bool) int {
	size := int64(1 << 30)
	if brief {
		size = 32 << 20
	}
	if known {
		size = min(size, available/8)
	}
	return int(size)
}
