package kernels

import "github.com/infer/infer/internal/device/ukernel"

const (
	stripRows     = 128
	blockCols     = 256
	maxBlockDepth = 2048
	// A single row has so few sums that its blocks can be wide, and its streams of weights long.
	oneRowBlockCols = 8192

	// A matrix unit takes more than maxTileRows in a call, but as several tiles.
	maxTileRows = 32

	// minParallelWork is the multiply-adds that take about as long as a fork and a join.
	minParallelWork = 16 << 10
)

// plan is how one shape is cut up.
type plan struct {
	entry          *ukernel.Entry
	rows           int
	strips, panels int
	blockPanels    int
	blockDepth     int
	grain          int // the fewest panels worth handing to a thread
	work           int // multiply-adds
}

func newPlan(table *ukernel.Table, p *Product) plan {
	entry, blockBytes := table.Entry(p.format()).For(p.A.Rows, p.A.Cols), table.Tuning.BlockBytes
	rows, depth, step := p.A.Rows, p.A.Cols, entry.DepthStep()
	pl := plan{
		entry: entry, rows: rows, strips: divideUp(rows, stripRows), panels: divideUp(p.Out.Cols, entry.Cols()),
		blockPanels: blockCols / entry.Cols(), grain: 1, work: rows * depth * p.Out.Cols,
	}
	depthLimit := depth // a single tile meets each panel once, so nothing needs to stay in the cache
	switch {
	case rows == 1:
		pl.grain, pl.blockPanels = max(entry.WidePanels, 1), oneRowBlockCols/entry.Cols()
	case rows > min(len(entry.Tiles), maxTileRows):
		stepBytes := divideUp(rows, pl.strips) * entry.RowBytes(step) / step
		depthLimit = max(min(blockBytes/stepBytes, maxBlockDepth)/step, 1) * step
	}
	// Blocks of equal depth leave no short one at the end.
	pl.blockDepth = divideUp(divideUp(depth, divideUp(depth, depthLimit)), step) * step
	return pl
}

func (p *plan) stripRows(strip int) (top, bottom int) {
	return strip * p.rows / p.strips, (strip + 1) * p.rows / p.strips
}

func divideUp(n, by int) int { return (n + by - 1) / by }
