package main

import (
	"fmt"
	"math"
	"slices"
)

// Three pairs of rows leave room for both C and a block's integer sums in registers.
const neonMatrixRows = 6

// neonColumnPairs is the sums in a pair of rows, and the registers that hold one word of every column.
const neonColumnPairs = neonCols / 2

var (
	q8Matrix = weightFormat{name: "Q8Matrix"}
	q4Matrix = weightFormat{name: "Q4Matrix"}

	neonMultiplyMatrices = neonInstruction{"smmla v%d.4s, v%d.16b, v%d.16b", 0x4e80a400}
)

// neonMatrixTile writes a micro-kernel for i8mm, with the general registers of neonTile. SMMLA multiplies eight steps
// of two rows by those of two columns, so a register holds a square of C. An odd row's partner is zeros.
//
// Clearing and converting a block's sums would take nearly as long as its products. So they are loaded with the bits of
// a large float, from R24, whose last place is worth one step of them. Subtracting that float then converts exactly.
type neonMatrixTile struct{ neonQuantTile }

func neonMatrixTiles(decls, asm *file) {
	family := integerFamily{isa: "neon", kind: "Matrix", formats: []weightFormat{q8Matrix, q4Matrix}, cols: neonCols}
	family.shape = func(weightFormat, blockForm) (rows, widePanels int) { return neonMatrixRows, 0 }
	family.tile = func(format weightFormat, blocks blockForm, rows, panels int) {
		t := neonMatrixTile{neonQuantTile{neonTile{asm, format, rows, panels}, blocks}}
		if blocks == longBlocks {
			neonLongMatrixTile{t}.write(decls)
		} else {
			t.write(decls)
		}
	}
	family.write(decls)
	for _, format := range family.formats {
		start := float32(0x1.8p23)
		if format.hasNibbles() {
			start /= 16 // a weight sits in the high nibble
		}
		data(asm, "start"+format.name, slices.Repeat([]uint32{math.Float32bits(start)}, 2*neonLanes))
	}
}

func (t neonMatrixTile) pairs() int              { return (t.rows + 1) / 2 }
func (t neonMatrixTile) hasSecond(pair int) bool { return 2*pair+1 < t.rows }

// The registers hold C, the integer sums, the activations, the weights and a spare, in that order.
const neonMatrixSpare = 31

func (t neonMatrixTile) square(pair, cols int) int { return pair*neonColumnPairs + cols }
func (t neonMatrixTile) blockSum(pair, cols int) int {
	return t.square(t.pairs()+pair, cols)
}
func (t neonMatrixTile) activations(pair int) int { return t.blockSum(t.pairs(), 0) + pair }
func (t neonMatrixTile) weights(cols int) int     { return t.activations(t.pairs()) + cols }

func (t neonMatrixTile) eachSquare(emit func(pair, cols int)) {
	for pair := range t.pairs() {
		for cols := range neonColumnPairs {
			emit(pair, cols)
		}
	}
}

func (t neonMatrixTile) write(decls *file) {
	steps := t.blocks.depth / t.wordBytes()
	t.declare(decls)
	t.loadArguments()
	t.eachSquare(func(pair, cols int) { neonZero(t.file, t.square(pair, cols)) })
	t.op("MOVBU Tile_Accumulate(R0), R21\n\tCBZ R21, start")
	t.moveSquares(neonLoadHalf, t.square)
	t.line("start:")
	t.op("MOVD $start%s<>(SB), R24\n\tMOVD Tile_Depth(R0), R15\n\tMOVD Tile_Scales(R0), R25", t.format.name)
	t.line("block:")
	t.prefetch(t.wordOffset(steps))
	for sum := t.blockSum(0, 0); sum < t.blockSum(t.pairs(), 0); sum += 2 {
		t.op("FLDPQ (R24), (F%d, F%d)", sum, sum+1)
	}
	if t.format.hasNibbles() {
		t.op("VMOVI $0xf0, V%d.B16", neonMatrixSpare)
	}
	t.multiply(t.blockSum)
	t.addToC()
	for pair := range t.pairs() {
		t.op("ADD $%d, %s", quantBlockBytes, t.rowPointer(2*pair))
	}
	t.op("ADD $%d, %s\n\tSUBS $%d, R15\n\tBGT block", t.wordOffset(steps), t.panelPointer(0), t.blocks.depth)
	t.moveSquares(neonStoreHalf, t.square)
	t.op("RET")
}

// multiply adds a block's products to some squares.
func (t neonMatrixTile) multiply(sum func(pair, cols int) int) {
	for step := range t.blocks.depth / t.wordBytes() {
		t.loadWeights(step)
		t.loadActivations(step)
		t.eachSquare(func(pair, cols int) {
			neonMultiplyMatrices.write(t.file, sum(pair, cols), t.activations(pair), t.weights(cols))
		})
	}
}

const neonLoadHalf, neonStoreHalf = "VLD1.P 8(R23), %s", "VST1.P %s, 8(R23)"

// moveSquares applies a pattern to each half of each square, with R23 walking along its row of C.
func (t neonMatrixTile) moveSquares(pattern string, square func(pair, cols int) int) {
	t.op("MOVD Tile_C(R0), R21\n\tMOVD Tile_CStride(R0), R22")
	for row := range t.rows {
		t.op("MOVD R21, R23\n\tADD R22, R21")
		for cols := range neonColumnPairs {
			t.op(pattern, fmt.Sprintf("V%d.D[%d]", square(row/2, cols), row%2))
		}
	}
}

func (t neonMatrixTile) loadWeights(step int) {
	for cols := 0; cols < neonColumnPairs; cols += 2 {
		t.op("FLDPQ %d(%s), (F%d, F%d)", t.wordOffset(step)+16*cols, t.panelPointer(0), t.weights(cols), t.weights(cols+1))
	}
	for cols := 0; cols < neonColumnPairs && t.format.hasNibbles(); cols++ {
		if step%2 == 0 {
			t.op("VSHL $4, V%d.B16, V%[1]d.B16", t.weights(cols))
		} else {
			t.op("VAND V%d.B16, V%d.B16, V%[2]d.B16", neonMatrixSpare, t.weights(cols))
		}
	}
}

// loadActivations takes eight bytes of each row. A lane's load has no offset, so second rows advance as they go.
func (t neonMatrixTile) loadActivations(step int) {
	for pair := range t.pairs() {
		t.op("FMOVD %d(%s), F%d", 8*step, t.rowPointer(2*pair), t.activations(pair))
		if t.hasSecond(pair) {
			t.op("VLD1.P 8(%s), V%d.D[1]", t.rowPointer(2*pair+1), t.activations(pair))
		}
	}
}

// addToC applies the weights' scale and then the activations', which take over the registers of their values.
func (t neonMatrixTile) addToC() {
	t.op("FMOVQ (R24), F%d", neonMatrixSpare)
	t.loadScales()
	for pair := 0; t.hasSecond(pair) && t.blocks.depth < quantDepth; pair++ {
		t.op("ADD $%d, %s", quantDepth-t.blocks.depth, t.rowPointer(2*pair+1))
	}
	t.loadActivations(quantDepth / 8) // the scales and the offsets
	for pair := range t.pairs() {
		t.op("VTRN1 V%d.S4, V%[1]d.S4, V%[1]d.S4", t.activations(pair))
	}
	t.eachSquare(func(pair, cols int) {
		sum := t.blockSum(pair, cols)
		neonSub.write(t.file, sum, sum, neonMatrixSpare)
		neonMul.write(t.file, sum, sum, t.weights(cols))
		t.op("VFMLA V%d.S4, V%d.S4, V%d.S4", t.activations(pair), sum, t.square(pair, cols))
	})
}

// loadScales leaves each pair of columns' scales twice in the register of their weights.
func (t neonMatrixTile) loadScales() {
	if !t.blocks.scalesApart {
		t.op("FMOVQ (%s), F%d", t.panelPointer(0), t.weights(3))
	}
	for half, widen := range neonWiden[f16] {
		if t.blocks.scalesApart {
			t.op("FMOVQ.P 16(R25), F%d", t.weights(2*half+1))
		} else {
			widen.write(t.file, t.weights(2*half+1), t.weights(3))
		}
		t.repeatPairs(half)
	}
}

// repeatPairs spreads the four columns' values in the second of two registers of weights over both.
func (t neonMatrixTile) repeatPairs(half int) {
	for quarter := range 2 {
		t.op("VDUP V%d.D[%d], V%d.D2", t.weights(2*half+1), quarter, t.weights(2*half+quarter))
	}
}
