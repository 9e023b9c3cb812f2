package main

import "fmt"

const (
	// A tall, narrow tile uses each widened weight ten times, and fills all 32 registers.
	neonRows, neonPanelVectors = 10, 2
	neonCols                   = neonPanelVectors * neonLanes
	neonWidePanels             = 4
	neonCacheLine              = 64
	// neonAhead is how far ahead, in bytes, a tile prefetches the panel that it is reading.
	neonAhead = 512
)

// neonTile writes one micro-kernel. A register holds four steps of a row's activations, and each multiply-add picks
// its lane. The general registers are:
//
//	R0          the Tile
//	R1 to R10   the rows of A
//	R11 to R14  the panels
//	R15         the depth left
//	R19, R20    the prefetch address and its step
type neonTile struct {
	*file
	format       weightFormat
	rows, panels int
}

func neonTiles(decls, asm *file) {
	for _, format := range []weightFormat{f32, f16, bf16} {
		tileTable(decls, "neon", format, neonRows, neonCols)
		neonTile{asm, format, 1, neonWidePanels}.write(decls)
		for rows := 1; rows <= neonRows; rows++ {
			neonTile{asm, format, rows, 1}.write(decls)
		}
	}
}

// The sums take the low vector registers, then come the activations, and the weights take the rest.
func (t neonTile) sums() int              { return t.rows * t.panels * neonPanelVectors }
func (t neonTile) activation(row int) int { return t.sums() + row }

func (t neonTile) sum(row, panel, vector int) int {
	return (row*t.panels+panel)*neonPanelVectors + vector
}

// weights is the first register of a panel's k-th step, among those of the steps that are loaded together.
func (t neonTile) weights(k, panel int) int {
	return t.activation(t.rows) + (k%t.stepsAtOnce()*t.panels+panel)*neonPanelVectors
}

// stepsAtOnce is how many steps of weights fit in registers. Loading them early spares an in-order core some waiting.
func (t neonTile) stepsAtOnce() int {
	steps := neonLanes
	for t.activation(t.rows)+steps*t.panels*neonPanelVectors > 32 {
		steps /= 2
	}
	return steps
}

func (t neonTile) rowPointer(row int) string     { return fmt.Sprint("R", 1+row) }
func (t neonTile) panelPointer(panel int) string { return fmt.Sprint("R", 11+panel) }

// stepBytes is the size of one step of depth in a panel.
func (t neonTile) stepBytes() int { return neonCols * t.format.bytes }

func (t neonTile) write(decls *file) {
	declare(decls, t.file, tileName("neon", t.format, t.rows, t.panels*neonCols), "(t *Tile)", 8)
	t.loadArguments()
	t.startSums()
	t.op("MOVD Tile_Depth(R0), R15\n\tSUBS $%d, R15\n\tBLT rest", neonLanes)
	t.line("loop:")
	t.prefetch(neonLanes * t.stepBytes())
	t.steps("FMOVQ", neonLanes)
	t.op("SUBS $%d, R15\n\tBGE loop", neonLanes)

	t.line("rest:")
	t.op("ADDS $%d, R15\n\tBEQ done", neonLanes)
	t.line("single:")
	t.steps("FMOVS", 1)
	t.op("SUBS $1, R15\n\tBGT single")
	t.line("done:")
	t.moveSums("FSTPQ %[2]s, %[1]s")
	t.op("RET")
}

func (t neonTile) loadArguments() {
	t.op("MOVD t+0(FP), R0\n\tMOVD Tile_A(R0), %s\n\tMOVD Tile_B(R0), %s", t.rowPointer(0), t.panelPointer(0))
	if t.rows > 1 {
		t.op("MOVD Tile_Prefetch(R0), R19\n\tMOVD Tile_PrefetchStep(R0), R20\n\tMOVD Tile_AStride(R0), R21")
	}
	for row := 1; row < t.rows; row++ {
		t.op("ADD R21, %s, %s", t.rowPointer(row-1), t.rowPointer(row))
	}
	if t.panels > 1 {
		t.op("MOVD Tile_BStride(R0), R21")
	}
	for panel := 1; panel < t.panels; panel++ {
		t.op("ADD R21, %s, %s", t.panelPointer(panel-1), t.panelPointer(panel))
	}
}

func (t neonTile) startSums() {
	t.op("MOVBU Tile_Accumulate(R0), R21\n\tCBNZ R21, resume")
	for sum := range t.sums() {
		neonZero(t.file, sum)
	}
	t.op("JMP start")
	t.line("resume:")
	t.moveSums("FLDPQ %[1]s, %[2]s")
	t.line("start:")
}

// moveSums applies a pattern to the place in C of each pair of sums, and to their registers.
func (t neonTile) moveSums(pattern string) {
	t.op("MOVD Tile_C(R0), R21\n\tMOVD Tile_CStride(R0), R22")
	for sum := 0; sum < t.sums(); sum += neonPanelVectors {
		if sum > 0 {
			t.op("ADD R22, R21")
		}
		t.op(pattern, "(R21)", fmt.Sprintf("(F%d, F%d)", sum, sum+1))
	}
}

// prefetch keeps ahead of a loop that reads that many bytes of each panel.
func (t neonTile) prefetch(bytes int) {
	for panel := range t.panels {
		for offset := 0; offset < bytes; offset += neonCacheLine {
			t.op("PRFM %d(%s), PLDL1KEEP", neonAhead+offset, t.panelPointer(panel))
			if t.rows > 1 {
				t.op("PRFM (R19), PLDL2KEEP\n\tADD R20>>1, R19") // the hint's step is for two cache lines
			}
		}
	}
}

// steps adds the products of the next count steps to every sum. The load instruction takes that many activations.
func (t neonTile) steps(load string, count int) {
	for row := range t.rows {
		t.op("%s.P %d(%s), F%d", load, 4*count, t.rowPointer(row), t.activation(row))
	}
	batch := min(count, t.stepsAtOnce())
	for first := 0; first < count; first += batch {
		for _, stage := range []func(k, panel int){t.loadWeights, t.widen, t.multiply} {
			for k := first; k < first+batch; k++ {
				for panel := range t.panels {
					stage(k, panel)
				}
			}
		}
	}
}

func (t neonTile) loadWeights(k, panel int) {
	if weights := t.weights(k, panel); t.format == f32 {
		t.op("FLDPQ.P 32(%s), (F%d, F%d)", t.panelPointer(panel), weights, weights+1)
	} else {
		t.op("FMOVQ.P 16(%s), F%d", t.panelPointer(panel), weights+1)
	}
}

func (t neonTile) widen(k, panel int) {
	if halves, narrow := neonWiden[t.format]; narrow {
		for vector, instruction := range halves {
			instruction.write(t.file, t.weights(k, panel)+vector, t.weights(k, panel)+1)
		}
	}
}

func (t neonTile) multiply(k, panel int) {
	for vector := range neonPanelVectors {
		for row := range t.rows {
			neonFMAByLane(k).write(t.file, t.sum(row, panel, vector), t.weights(k, panel)+vector, t.activation(row))
		}
	}
}
