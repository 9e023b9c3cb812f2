package bench

import (
	"context"
	"time"

	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/parallel"
	"github.com/infer/infer/tensor"
)

// limits are the rows PEAK_FLOPS and PEAK_BANDWIDTH for one instruction set and thread count.
type limits struct{ compute, memory Row }

// ridge is the operations for each byte at which the two limits meet.
func (l *limits) ridge() float64 { return l.compute.gflops() / l.memory.gbytesPerSecond() }

// probe times work on all threads at once. A limit is the best of several tries: noise only ever slows one down.
func probe(ctx context.Context, team *parallel.Team, tries int, work func(*parallel.Thread)) (best Sample) {
	for try := 0; try < tries && (try == 0 || ctx.Err() == nil); try++ {
		var sample Sample
		team.Bound(func() {
			team.Parallel(parallel.Clauses{}, func(th *parallel.Thread) {
				th.Barrier()
				start, cpu := time.Now(), machine.CPUTime()
				th.Barrier()
				work(th)
				if th.Barrier(); th.ID() == 0 {
					sample = Sample{Real: max(time.Since(start), 1), CPU: machine.CPUTime() - cpu, Iterations: 1}
				}
			})
		})
		if try == 0 || sample.Real < best.Real {
			best = sample
		}
	}
	return best
}

func (c *Config) measureLimits(ctx context.Context, who contender) (*limits, error) {
	table, err := ukernel.Select(who.ISA)
	if err != nil {
		return nil, err
	}
	team, err := newTeam(who.Options)
	if err != nil {
		return nil, err
	}
	defer team.Close()
	row := Row{Kernel: who.Kernel, ISA: table.Name, Threads: team.Threads()}
	l := &limits{compute: row, memory: row}
	measureCompute(ctx, &l.compute, table, team)

	// Far larger than any cache, unless the run must be quick or memory is short.
	size := int64(1 << 30)
	if c.Quick {
		size = 32 << 20
	}
	if available, known := machine.AvailableMemory(); known {
		size = min(size, available/2)
	}
	if err := measureMemory(ctx, &l.memory, table, team, int(size)); err != nil {
		return nil, err
	}
	return l, ctx.Err()
}

func measureCompute(ctx context.Context, row *Row, table *ukernel.Table, team *parallel.Team) {
	const calls, tries = 100, 12 // assembly cannot be preempted, so each call is short
	rounds := 64
	work := func(*parallel.Thread) {
		for range calls {
			table.Peak(rounds)
		}
	}
	for probe(ctx, team, 2, work).Real < 10*time.Millisecond {
		rounds *= 2
	}
	row.Samples = []Sample{probe(ctx, team, tries, work)}
	row.Flops = float64(calls * rounds * table.PeakFlops * team.Threads())
}

// measureMemory takes the faster of two ways to read: one stream left to the hardware's prefetcher, and several that
// are prefetched, as the matrix-vector kernel has them.
func measureMemory(ctx context.Context, row *Row, table *ukernel.Table, team *parallel.Team, size int) error {
	const piece, tries = 1 << 20, 4
	var memory offheap.Arena
	defer func() { _ = memory.Free() }()
	pieces := max(size/piece, team.Threads())
	buffer, err := memory.Bytes(pieces * piece)
	if err != nil {
		return err
	}
	eachPiece := func(visit func(thread int, data []byte)) func(*parallel.Thread) {
		return func(th *parallel.Thread) {
			th.For(pieces, parallel.Clauses{NoWait: true}, func(thread, lo, hi int) {
				for i := lo; i < hi; i++ {
					visit(thread, buffer[i*piece:][:piece])
				}
			})
		}
	}
	probe(ctx, team, 1, eachPiece(func(_ int, data []byte) {
		for i := 0; i < len(data); i += 4096 {
			data[i+3] = 0x3f // an unwritten page would be the shared page of zeros, which is always in the cache
		}
	}))

	const panels = 4
	entry, blocks := table.Entry(ukernel.F32), parallel.NewPrivate[ukernel.Block](team)
	for thread := range team.Threads() {
		depth := piece / panels / entry.Bytes(1)
		*blocks.At(thread) = ukernel.Block{A: ukernel.RowsOf(tensor.NewMatrix(1, depth)), C: tensor.NewMatrix(1, panels*entry.Cols()), Depth: depth}
	}
	single := probe(ctx, team, tries, eachPiece(func(_ int, data []byte) { table.Max(offheap.AsFloat32s(data)) }))
	several := probe(ctx, team, tries, eachPiece(func(thread int, data []byte) {
		blocks.At(thread).B = ukernel.Strided{Data: data, Stride: piece / panels, Count: panels}
		entry.Multiply(blocks.At(thread))
	}))
	if row.Samples, row.Bytes = []Sample{single}, float64(len(buffer)); several.Real < single.Real {
		row.Samples[0] = several
	}
	return nil
}
