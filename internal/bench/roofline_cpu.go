package bench

import (
	"time"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/parallel"
	"github.com/infer/infer/tensor"
)

const (
	peakTime  = 5 * time.Millisecond
	peakCalls = 100 // assembly cannot be preempted, so each call is short
	// The buffer is read in pieces, and the matrix-vector kernel sees each piece as this many panels.
	pieceBytes, piecePanels = 1 << 20, 4
)

// cpuProber has the work that finds a CPU's limits.
type cpuProber struct {
	table  *ukernel.Table
	team   *parallel.Team
	buffer []byte
	blocks parallel.Private[ukernel.Block]
}

func newReadBuffer(memory *offheap.Arena, brief bool) ([]byte, error) {
	available, known := machine.AvailableMemory()
	buffer, err := memory.Bytes(max(readSize(brief, available, known)/pieceBytes, 1) * pieceBytes)
	for i := 0; i < len(buffer); i += 4096 {
		buffer[i+3] = 0x3f // an unwritten page would be the shared page of zeros, which is always in the cache
	}
	return buffer, err
}

func newCPULimits(who contender, buffer []byte) (*limits, error) {
	c, err := newCPUProber(who, buffer)
	if err != nil {
		return nil, err
	}
	row := Row{Kernel: who.Kernel, ISA: c.table.Name, Threads: c.team.Threads()}
	l := &limits{compute: row, integer: row, memory: row, close: c.team.Close}
	l.memory.Bytes = float64(len(buffer))
	peaks := []probe{c.peak(&l.compute, c.table.Peak, c.table.PeakFlops)}
	if c.table.IntegerPeak != nil {
		peaks = append(peaks, c.peak(&l.integer, c.table.IntegerPeak, c.table.IntegerPeakOps))
	}
	for spent, each := time.Duration(0), max(peakTime, shortestTiming()); spent < 4*peakTime; spent += each {
		l.probes = append(l.probes, peaks...)
	}
	l.probes = append(l.probes, c.probe(&l.memory, c.reading(c.readOneStream)))
	for _, entry := range c.table.WaysToRead() {
		l.probes = append(l.probes, c.probe(&l.memory, c.reading(c.readPanels(entry))))
	}
	return l, nil
}

func newCPUProber(who contender, buffer []byte) (_ *cpuProber, err error) {
	c := &cpuProber{buffer: buffer}
	c.table, err = ukernel.Select(who.ISA, who.Tuning)
	if err != nil {
		return nil, err
	}
	c.team, err = newTeam(who.Options)
	if err != nil {
		return nil, err
	}
	c.blocks = parallel.NewPrivate[ukernel.Block](c.team)
	entry := c.table.Entry(ukernel.F32)
	depth := pieceBytes / piecePanels / entry.Bytes(1)
	for thread := range c.team.Threads() {
		*c.blocks.At(thread) = ukernel.Block{A: ukernel.RowsOf(tensor.NewMatrix(1, depth)), C: tensor.NewMatrix(1, piecePanels*entry.Cols()), Depth: depth}
	}
	return c, nil
}

// peak finds the rounds of a loop that last at least peakTime.
func (c *cpuProber) peak(row *Row, loop func(rounds int), operationsInRound int) probe {
	rounds, atLeast := 64, shortestTiming()
	work := func(*parallel.Thread) {
		for range peakCalls {
			loop(rounds)
		}
	}
	for {
		each := min(c.time(atLeast, work).Real, c.time(atLeast, work).Real)
		if each >= peakTime {
			row.Flops = float64(peakCalls * rounds * operationsInRound * row.Threads)
			return c.probe(row, work)
		}
		rounds *= int(peakTime/each) + 1
	}
}

func (c *cpuProber) probe(row *Row, work func(*parallel.Thread)) probe {
	return probe{row, func(atLeast time.Duration) (Sample, error) { return c.time(atLeast, work), nil }}
}

// time runs work on all threads at once.
func (c *cpuProber) time(atLeast time.Duration, work func(*parallel.Thread)) (sample Sample) {
	c.team.Bound(func() {
		c.team.Parallel(parallel.Clauses{}, func(*parallel.Thread) {}) // waking the threads is not timed
		sample, _ = measure(atLeast, func() error {
			c.team.Parallel(parallel.Clauses{}, work)
			return nil
		})
	})
	return sample
}

func (c *cpuProber) reading(read func(thread int, piece []byte)) func(*parallel.Thread) {
	return func(th *parallel.Thread) {
		th.For(len(c.buffer)/pieceBytes, parallel.Clauses{NoWait: true}, func(thread, lo, hi int) {
			for i := lo; i < hi; i++ {
				read(thread, c.buffer[i*pieceBytes:][:pieceBytes])
			}
		})
	}
}

// readOneStream leaves prefetching to the hardware.
func (c *cpuProber) readOneStream(_ int, piece []byte) { c.table.Max(offheap.AsFloat32s(piece)) }

// readPanels reads as an entry's matrix-vector kernel does, with half the arithmetic of any 16-bit weights.
func (c *cpuProber) readPanels(entry *ukernel.Entry) func(thread int, piece []byte) {
	return func(thread int, piece []byte) {
		block := c.blocks.At(thread)
		block.B = ukernel.Strided{Data: piece, Stride: pieceBytes / piecePanels, Count: piecePanels}
		entry.Multiply(block)
	}
}
