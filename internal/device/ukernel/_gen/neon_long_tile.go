package main

// Eight rows' totals and activations leave room for the weights, where no part has sums of its own.
const neonLongRows = 8

// sumsWholeBlocks says that products go straight to a block's totals, since no multiplier comes between.
func sumsWholeBlocks(format weightFormat, blocks blockForm) bool {
	return blocks == longBlocks && !format.hasNibbles()
}

var (
	neonMultiplyAddWords      = neonInstruction{"mla v%d.4s, v%d.4s, v%d.4s", 0x4ea09400}
	neonMultiplyAddLowHalves  = neonInstruction{"smlal v%d.4s, v%d.4h, v%d.4h", 0x0e608000}
	neonMultiplyAddHighHalves = neonInstruction{"smlal2 v%d.4s, v%d.8h, v%d.8h", 0x4e608000}
)

// neonLongTile writes a micro-kernel for long blocks. C stays in memory, and its registers hold a block's integer totals.
// R25 is the part's number times the columns.
type neonLongTile struct{ neonQuantTile }

// header points at a block's scales. A wide tile has rows' registers to spare.
func (t neonQuantTile) header(panel int) string {
	if t.panels > 1 {
		return t.rowPointer(1 + panel)
	}
	return "R24"
}

// eachLongBlock writes the loops. A part must move the rows on, and closing a block must also clear its totals.
func (t neonQuantTile) eachLongBlock(part, closeBlock func()) {
	levelBytes := t.wordOffset(quantDepth / t.wordBytes())
	t.op("MOVD Tile_Depth(R0), R15")
	t.line("block:")
	t.prefetch(t.format.headerBytes() * neonCols)
	for panel := range t.panels {
		t.op("MOVD %s, %s\n\tADD $%d, %[1]s", t.panelPointer(panel), t.header(panel), t.format.headerBytes()*neonCols)
	}
	t.op("MOVD $0, R25")
	t.line("part:")
	t.prefetch(levelBytes)
	part()
	for panel := range t.panels {
		t.op("ADD $%d, %s", levelBytes, t.panelPointer(panel))
	}
	t.op("ADD $%d, R25\n\tSUBS $%d, R15\n\tBLE close\n\tTBZ $6, R25, part", neonCols, quantDepth)
	t.line("close:")
	closeBlock()
	t.op("CMP $0, R15\n\tBGT block\n\tRET")
}

// loadMultipliers widens the part's to 16 bits.
func (t neonQuantTile) loadMultipliers(panel, dst int) {
	t.op("ADD R25, %s, R21\n\tFMOVD %d(R21), F%d", t.header(panel), longScaleBytes*neonCols, dst)
	neonWidenBytes.write(t.file, dst, dst)
}

// totalToFloat undoes any factor that 4-bit weights had from sitting in the high nibble.
func (t neonQuantTile) totalToFloat(total int) {
	if t.format == q4Dot || t.format == q4Matrix {
		neonSixteenthsToFloat.write(t.file, total, total)
	} else {
		neonIntToFloat.write(t.file, total, total)
	}
}

func (t neonLongTile) write(decls *file) {
	t.declare(decls)
	t.loadArguments()
	for total := range t.sums() {
		neonZero(t.file, total)
	}
	t.op("MOVBU Tile_Accumulate(R0), R21\n\tCBNZ R21, start")
	t.moveSums("FSTPQ %[2]s, %[1]s")
	t.line("start:")
	if t.format == q4Dot {
		t.op("VMOVI $0xf0, V%d.B16", neonNibbleMask)
	}
	t.eachLongBlock(t.part, t.closeBlock)
}

func (t neonLongTile) part() {
	t.sumBlock()
	for panel := 0; panel < t.panels && t.format.hasNibbles(); panel++ {
		t.addToTotals(panel)
	}
	for row := range t.rows {
		t.op("ADD $%d, %s", partBytes, t.rowPointer(row))
	}
}

func (t neonLongTile) addToTotals(panel int) {
	multipliers := t.weights(panel)
	t.loadMultipliers(panel, multipliers)
	if t.format == q4Dot {
		neonWidenHighHalves.write(t.file, multipliers+1, multipliers)
		neonWidenLowHalves.write(t.file, multipliers, multipliers)
	}
	for row := range t.rows {
		for vector, ofHalves := range []neonInstruction{neonMultiplyAddLowHalves, neonMultiplyAddHighHalves} {
			total, sum := t.sum(row, panel, vector), t.blockSum(row, panel)
			if t.format == q4Dot {
				neonMultiplyAddWords.write(t.file, total, sum+vector, multipliers+vector)
			} else {
				ofHalves.write(t.file, total, sum, multipliers)
			}
		}
	}
}

func (t neonLongTile) closeBlock() {
	scales, c := t.weights(0), t.weights(1)
	t.op("MOVD Tile_C(R0), R21\n\tMOVD Tile_CStride(R0), R22")
	for panel := range t.panels {
		t.op("FLDPQ (%s), (F%d, F%d)", t.header(panel), scales, scales+1)
		for row := range t.rows {
			t.op("FMOVS %s(%s), F%d\n\tFLDPQ (R21), (F%d, F%d)", lastScale, t.rowPointer(row), t.activation(row), c, c+1)
			for vector := range neonPanelVectors {
				total := t.sum(row, panel, vector)
				t.totalToFloat(total)
				neonMul.write(t.file, total, total, scales+vector)
				neonFMAByLane(0).write(t.file, c+vector, total, t.activation(row))
				neonZero(t.file, total)
			}
			t.op("FSTPQ (F%d, F%d), (R21)\n\tADD R22, R21", c, c+1)
		}
	}
}

// neonLongMatrixTile is neonLongTile for i8mm. Its squares are the totals.
type neonLongMatrixTile struct{ neonMatrixTile }

func (t neonLongMatrixTile) write(decls *file) {
	t.declare(decls)
	t.loadArguments()
	t.clear(t.square)
	t.op("MOVBU Tile_Accumulate(R0), R21\n\tCBNZ R21, start")
	t.moveSquares(neonStoreHalf, t.square)
	t.line("start:")
	t.op("VMOVI $0xf0, V%d.B16", neonMatrixSpare)
	t.eachLongBlock(t.part, t.closeBlock)
}

func (t neonLongMatrixTile) clear(square func(pair, cols int) int) {
	t.eachSquare(func(pair, cols int) { neonZero(t.file, square(pair, cols)) })
}

func (t neonLongMatrixTile) part() {
	if t.format.hasNibbles() {
		t.clear(t.blockSum)
		t.multiply(t.blockSum)
		t.addToTotals()
	} else {
		t.multiply(t.square)
	}
	for row := range t.rows {
		t.op("ADD $%d, %s", partBytes-row%2*quantDepth, t.rowPointer(row)) // second rows have passed their levels
	}
}

func (t neonLongMatrixTile) addToTotals() {
	t.loadMultipliers(0, t.weights(3))
	for half, widen := range []neonInstruction{neonWidenLowHalves, neonWidenHighHalves} {
		widen.write(t.file, t.weights(2*half+1), t.weights(3))
		t.repeatPairs(half)
	}
	t.eachSquare(func(pair, cols int) {
		neonMultiplyAddWords.write(t.file, t.square(pair, cols), t.blockSum(pair, cols), t.weights(cols))
	})
}

// closeBlock takes C through the registers of a part's sums.
func (t neonLongMatrixTile) closeBlock() {
	t.op("FLDPQ (%s), (F%d, F%d)", t.header(0), t.weights(1), t.weights(3))
	for half := range 2 {
		t.repeatPairs(half)
	}
	for pair := range t.pairs() {
		t.op("FMOVD %s(%s), F%d", lastScale, t.rowPointer(2*pair), t.activations(pair))
		if t.hasSecond(pair) {
			t.op("ADD $%s, %s, R23\n\tVLD1 (R23), V%d.D[1]", lastScale, t.rowPointer(2*pair+1), t.activations(pair))
		}
		t.op("VTRN1 V%d.S4, V%[1]d.S4, V%[1]d.S4", t.activations(pair))
	}
	t.moveSquares(neonLoadHalf, t.blockSum)
	t.eachSquare(func(pair, cols int) {
		total := t.square(pair, cols)
		t.totalToFloat(total)
		neonMul.write(t.file, total, total, t.weights(cols))
		t.op("VFMLA V%d.S4, V%d.S4, V%d.S4", t.activations(pair), total, t.blockSum(pair, cols))
	})
	t.moveSquares(neonStoreHalf, t.blockSum)
	t.clear(t.square)
}
