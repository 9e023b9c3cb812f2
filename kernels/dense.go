package kernels

import (
	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/parallel"
	"github.com/infer/infer/tensor"
)

const (
	// A tile's rows of A stay in the first-level cache.
	tileRowsBytes, maxDenseDepth = 16 << 10, 512
	// With few rows, reading B takes much of the time. Memory gives it fastest in long runs, so its parts are then
	// shallow and wide.
	fewDenseRows, shallowDepth = 96, 128
	// denseStripRows make packing B again cost nothing to speak of.
	denseStripRows = 1024
	// minDenseWork is the multiply-adds that are worth another thread, which must fetch the operands anew.
	minDenseWork = 128 << 10
	// With so many blocks each, threads end together however the blocks fall.
	plentyOfBlocks = 8
)

// dense is the part of tiled for products whose B is not packed. It cuts Out into blocks, which threads share out. For
// each, it packs as much of B as the cache holds, and sweeps the block's rows through that.
type dense struct {
	table   *ukernel.Table
	entry   *ukernel.Entry
	team    *parallel.Team
	serial  bool
	workers parallel.Private[denseWorker]
	body    func(thread, lo, hi int) // bound once, so that a call allocates nothing

	batch []Product
	// Each product has strips of rows, cut into bands of columns.
	strips, bands, panels, blockDepth int
}

type denseWorker struct {
	sweep  ukernel.Sweep
	sums   []float32
	panels []byte
}

func newDense(table *ukernel.Table, team *parallel.Team, serial bool) *dense {
	d := &dense{table: table, entry: table.Entry(ukernel.F32), team: team, serial: serial, workers: parallel.NewPrivate[denseWorker](team)}
	d.body = d.work
	return d
}

func (d *dense) multiply(batch []Product) {
	out, depth := batch[0].Out, batch[0].A.Cols
	threads := min(d.team.Threads(), divideUp(len(batch)*out.Rows*out.Cols*depth, minDenseWork))
	if d.serial {
		threads = 1
	}
	d.batch = batch
	d.cut(out.Rows, out.Cols, depth, threads)
	d.team.For(d.blocks(), parallel.Clauses{Threads: threads}, d.body)
}

// cut makes blocks as large as the caches allow, and then shortens their longer side until threads get equal shares.
func (d *dense) cut(rows, cols, depth, threads int) {
	depthLimit := min(tileRowsBytes/4/len(d.entry.Tiles), maxDenseDepth)
	if rows < fewDenseRows {
		depthLimit = shallowDepth
	}
	d.blockDepth, d.panels = divideUp(depth, divideUp(depth, depthLimit)), divideUp(cols, d.entry.Cols())
	room := d.table.Tuning.BlockBytes * 3 / 4 // the next part is on its way in too
	bandPanels := max(room/d.entry.Bytes(max(d.blockDepth, shallowDepth)), 1)
	d.strips, d.bands = divideUp(rows, denseStripRows), divideUp(d.panels, bandPanels)
	for d.blocks()%threads != 0 && d.blocks() < plentyOfBlocks*threads {
		switch {
		case d.bands < d.panels && cols/d.bands >= rows/d.strips:
			d.bands++
		case rows/d.strips > len(d.entry.Tiles):
			d.strips++
		default:
			return
		}
	}
}

func (d *dense) blocks() int { return len(d.batch) * d.strips * d.bands }

func (d *dense) work(thread, lo, hi int) {
	for i := lo; i < hi; i++ {
		d.multiplyBlock(d.workers.At(thread), d.block(i), d.block(min(i+1, d.blocks()-1)).B)
	}
}

// block is a part of a product, as a product of its own.
func (d *dense) block(i int) Product {
	p, strip, band := d.batch[i/d.bands/d.strips], i/d.bands%d.strips, i%d.bands
	top, bottom := strip*p.A.Rows/d.strips, (strip+1)*p.A.Rows/d.strips
	left, right := band*d.panels/d.bands*d.entry.Cols(), min((band+1)*d.panels/d.bands*d.entry.Cols(), p.B.Cols)
	p.Out, p.A, p.B = p.Out.SliceRows(top, bottom).SliceCols(left, right), p.A.SliceRows(top, bottom), p.B.SliceCols(left, right)
	return p
}

// multiplyBlock fetches each part of B while it multiplies the one before, and last the next block's B.
func (d *dense) multiplyBlock(w *denseWorker, p Product, next tensor.Matrix) {
	s := &w.sweep
	s.C = p.Out
	if !p.isPlain() {
		s.C = ukernel.Scratch(&w.sums, p.Out.Rows, p.Out.Cols)
	}
	part := func(m tensor.Matrix, k int) tensor.Matrix { return m.SliceRows(k, min(k+d.blockDepth, m.Rows)) }
	for k := 0; k < p.B.Rows; k += d.blockDepth {
		b := part(p.B, k)
		s.A, s.B, s.Accumulate, s.Ahead = p.A.SliceCols(k, k+b.Rows), d.pack(w, b), k > 0, part(next, 0)
		if k+b.Rows < p.B.Rows {
			s.Ahead = part(p.B, k+b.Rows)
		}
		s.Run(d.entry)
	}
	for i := 0; i < p.Out.Rows && !p.isPlain(); i++ {
		p.finish(&d.table.Math, p.Out.Row(i), s.C.Row(i), nil, 0)
	}
}

func (d *dense) pack(w *denseWorker, b tensor.Matrix) ukernel.Strided {
	panels := ukernel.Strided{Stride: ukernel.SpreadStride(d.entry.Bytes(b.Rows)), Count: divideUp(b.Cols, d.entry.Cols())}
	panels.Data = ukernel.Grow(&w.panels, panels.Count*panels.Stride)
	d.table.PackDense(d.entry, panels, ukernel.RowsOf(b), b.Cols)
	return panels
}
