package bench

import (
	"time"

	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/parallel"
	"github.com/infer/infer/tensor"
)

// limits measures the rows PEAK_FLOPS, PEAK_BANDWIDTH and PEAK_INTEGER for one instruction set and thread count. A limit
// is the best of many short tries, spread over the run: noise only ever slows a try down.
type limits struct {
	compute, integer peak
	memory           Row

	table  *ukernel.Table
	team   *parallel.Team
	buffer []byte
	blocks parallel.Private[ukernel.Block]
}

// peak is a limit on arithmetic.
type peak struct {
	Row
	loop   func(rounds int) // nil where the instruction set has none
	rounds int
}

func (p *peak) run(*parallel.Thread) {
	for range peakCalls {
		p.loop(p.rounds)
	}
}

// arithmetic is the limit on a precision's products, or nil.
func (l *limits) arithmetic(precision string) *peak {
	switch {
	case precision == "exact":
		return &l.compute
	case precision == "bf16" || l.integer.Samples == nil:
		return nil
	}
	return &l.integer
}

// ridge is the operations for each byte at which the two limits meet.
func (l *limits) ridge() float64 { return l.compute.gflops() / l.memory.gbytesPerSecond() }

const (
	peakTime  = 5 * time.Millisecond
	peakCalls = 100 // assembly cannot be preempted, so each call is short
	// The buffer is read in pieces, and the matrix-vector kernel sees each piece as this many panels.
	pieceBytes, piecePanels = 1 << 20, 4
)

// newReadBuffer is far larger than any cache, unless the run must be brief or memory is short.
func newReadBuffer(memory *offheap.Arena, brief bool) ([]byte, error) {
	size := int64(1 << 30)
	if brief {
		size = 32 << 20
	}
	if available, known := machine.AvailableMemory(); known {
		size = min(size, available/8)
	}
	buffer, err := memory.Bytes(max(int(size)/pieceBytes, 1) * pieceBytes)
	for i := 0; i < len(buffer); i += 4096 {
		buffer[i+3] = 0x3f // an unwritten page would be the shared page of zeros, which is always in the cache
	}
	return buffer, err
}

func newLimits(who contender, buffer []byte) (_ *limits, err error) {
	l := &limits{buffer: buffer}
	l.table, err = ukernel.Select(who.ISA, who.Tuning)
	if err != nil {
		return nil, err
	}
	l.team, err = newTeam(who.Options)
	if err != nil {
		return nil, err
	}
	row := Row{Kernel: who.Kernel, ISA: l.table.Name, Threads: l.team.Threads()}
	l.compute = l.newPeak(row, l.table.Peak, l.table.PeakFlops)
	if l.table.IntegerPeak != nil {
		l.integer = l.newPeak(row, l.table.IntegerPeak, l.table.IntegerPeakOps)
	}
	l.memory = row
	l.memory.Bytes = float64(len(buffer))

	l.blocks = parallel.NewPrivate[ukernel.Block](l.team)
	entry := l.table.Entry(ukernel.F32)
	depth := pieceBytes / piecePanels / entry.Bytes(1)
	for thread := range l.team.Threads() {
		*l.blocks.At(thread) = ukernel.Block{A: ukernel.RowsOf(tensor.NewMatrix(1, depth)), C: tensor.NewMatrix(1, piecePanels*entry.Cols()), Depth: depth}
	}
	return l, nil
}

// newPeak finds the rounds that last at least peakTime.
func (l *limits) newPeak(row Row, loop func(rounds int), operationsInRound int) peak {
	p, atLeast := peak{Row: row, loop: loop, rounds: 64}, shortestTiming()
	for {
		each := min(l.time(atLeast, p.run).Real, l.time(atLeast, p.run).Real)
		if each >= peakTime {
			p.Flops = float64(peakCalls * p.rounds * operationsInRound * row.Threads)
			return p
		}
		p.rounds *= int(peakTime/each) + 1
	}
}

// improve tries each probe again, and keeps what beats the best so far.
func (l *limits) improve(tries int) {
	atLeast := shortestTiming() // the best of timings any shorter would be the one that the clock most understates
	try := func(row *Row, probe func(*parallel.Thread)) {
		sample := l.time(atLeast, probe)
		if row.Samples == nil || sample.Real < row.Samples[0].Real {
			row.Samples = []Sample{sample}
		}
	}
	for range tries {
		for spent := time.Duration(0); spent < 4*peakTime; spent += max(peakTime, atLeast) {
			try(&l.compute.Row, l.compute.run)
			if l.integer.loop != nil {
				try(&l.integer.Row, l.integer.run)
			}
		}
		try(&l.memory, l.reading(l.readOneStream))
		try(&l.memory, l.reading(l.readPanels))
	}
}

// time runs work on all threads at once.
func (l *limits) time(atLeast time.Duration, work func(*parallel.Thread)) (sample Sample) {
	l.team.Bound(func() {
		l.team.Parallel(parallel.Clauses{}, func(*parallel.Thread) {}) // waking the threads is not timed
		sample, _ = measure(atLeast, func() error {
			l.team.Parallel(parallel.Clauses{}, work)
			return nil
		})
	})
	return sample
}

func (l *limits) reading(read func(thread int, piece []byte)) func(*parallel.Thread) {
	return func(th *parallel.Thread) {
		th.For(len(l.buffer)/pieceBytes, parallel.Clauses{NoWait: true}, func(thread, lo, hi int) {
			for i := lo; i < hi; i++ {
				read(thread, l.buffer[i*pieceBytes:][:pieceBytes])
			}
		})
	}
}

// readOneStream leaves prefetching to the hardware.
func (l *limits) readOneStream(_ int, piece []byte) { l.table.Max(offheap.AsFloat32s(piece)) }

// readPanels prefetches as the table's matrix-vector kernel does, with half the arithmetic of any 16-bit weights.
func (l *limits) readPanels(thread int, piece []byte) {
	block := l.blocks.At(thread)
	block.B = ukernel.Strided{Data: piece, Stride: pieceBytes / piecePanels, Count: piecePanels}
	l.table.Entry(ukernel.F32).Multiply(block)
}
