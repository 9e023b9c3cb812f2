package main

// SpacemiT's smt.vmadot multiplies 4 × 8 bytes by 8 × 4, each in one register of 256 bits, and adds the square of 32-bit sums to
// a pair of registers.
const (
	imeSide, imeDepth = 4, 8
	imeRows, imeCols  = 2 * imeSide, 4 * imeSide
	imeSteps          = quantDepth / imeDepth
	imeStepBytes      = imeCols * imeDepth
	imeSumBytes       = 4 * imeRows * imeCols
	// imeOperandBytes are the two factors and the pair of sums, as imeMeaning takes them.
	imeOperandBytes = 4 * imeSide * imeDepth
)

// The sums take the first 16 vector registers. Then come a part's activations, a step's weights, and their multipliers.
const imeActivations, imeWeights, imeMultipliers = 16, 24, 28

const (
	imeSquare = "E8, M1, TA, MA"
	imeStep   = "E8, M4, TA, MA"
)

// imeTile writes a micro-kernel for long blocks, whose rows must be aligned to 8 bytes. Its scalar registers are:
//
//	X10       the Tile
//	X11, X12  the upper and lower four rows of A, with their stride in X13
//	X14       the panel
//	X15, X16  the block's scales, and the part's multipliers
//	X17, X18  the depth left, and the parts left in the block
//	X19       1 in each byte
//	X20       where an expanded panel goes on
type imeTile struct {
	*file
	format weightFormat
	rows   int
	// emulated calls imeMeaning in place of the instruction, which no emulator has.
	emulated bool
}

func imeFile(decls *file) *file {
	asm := newFile("ime_riscv64.gen.s")
	for _, isa := range []string{"ime", "imeEmulated"} {
		for _, format := range []weightFormat{q8, q4} {
			tileTable(decls, isa, format, imeRows, imeCols)
			for rows := 1; rows <= imeRows; rows++ {
				imeTile{asm, format, rows, isa != "ime"}.write(decls, tileName(isa, format, rows, imeCols))
			}
		}
	}
	imeTile{file: asm, format: q4}.expandNibbles(decls)
	imePeak(decls, asm)
	imeMeaning(asm)
	return asm
}

func imeMultiply(f *file, sum, a, b int) {
	f.op("WORD $%#x // smt.vmadot v%d, v%d, v%d", 0xe200302b|b<<20|a<<15|sum<<7, sum, a, b)
}

func (t imeTile) quads() int { return (t.rows + imeSide - 1) / imeSide }

func (t imeTile) write(decls *file, name string) {
	frameBytes := imeSumBytes
	if t.emulated {
		frameBytes += imeOperandBytes
	}
	declareWithFrame(decls, t.file, name, "(t *Tile)", frameBytes, 8)
	t.op("MOV t+0(FP), X10\n\tMOV Tile_A(X10), X11\n\tMOV Tile_AStride(X10), X13\n\tSLL $2, X13, X12\n\tADD X11, X12")
	t.op("MOVBU Tile_Accumulate(X10), X5\n\tBNEZ X5, start\n\tVSETIVLI $%d, E32, M2, TA, MA, X0\n\tVMVVI $0, V0", imeCols)
	t.op("MOV Tile_C(X10), X6\n\tMOV Tile_CStride(X10), X7")
	for range t.rows {
		t.op("VSE32V V0, (X6)\n\tADD X7, X6")
	}
	t.line("start:")
	t.eachBlock(t.clearSums, t.sumPart, t.closeBlock)
}

func (t imeTile) eachBlock(open, part, closeBlock func()) {
	t.op("MOV Tile_B(X10), X14\n\tMOV Tile_Depth(X10), X17")
	if t.format == q4 {
		t.op("MOV $0x0101010101010101, X19")
	}
	t.line("block:")
	t.op("MOV X14, X15\n\tADD $%d, X14, X16\n\tADD $%d, X14\n\tMOV $%d, X18", longScaleBytes*imeCols, t.format.headerBytes()*imeCols, partsInBlock)
	open()
	t.line("part:")
	if t.format == q4 {
		t.op("VSETIVLI $%d, E64, M4, TA, MA, X0\n\tVLE8V (X16), V%d\n\tADD $%[1]d, X16", imeCols, imeWeights)
		t.op("VZEXTVF8 V%d, V%d\n\tVMULVX X19, V%[2]d, V%[2]d", imeWeights, imeMultipliers)
	}
	part()
	t.op("SUB $%d, X17\n\tSUB $1, X18\n\tBLEZ X17, close\n\tBGTZ X18, part", quantDepth)
	t.line("close:")
	closeBlock()
	t.op("BGTZ X17, block\n\tRET")
}

func (t imeTile) clearSums() {
	t.op("VSETVLI X0, E32, M8, TA, MA, X5")
	for quad := range t.quads() {
		t.op("VMVVI $0, V%d", 8*quad)
	}
}

// sumPart loads each step of four rows into a register of its own.
func (t imeTile) sumPart() {
	for quad := range t.quads() {
		t.op("VSETIVLI $%d, E64, M1, TA, MA, X0", min(t.rows-quad*imeSide, imeSide))
		t.op("VLSSEG%dE64V (X%d), X13, V%d\n\tADD $%d, X%[2]d", imeSteps, 11+quad, imeActivations+quad*imeSteps, partBytes)
	}
	for step := range imeSteps {
		t.loadWeights(step)
		t.op("VSETVLI X0, %s, X5", imeSquare)
		for square := range t.quads() * imeCols / imeSide {
			quad, cols := square/(imeCols/imeSide), square%(imeCols/imeSide)
			t.multiply(2*square, imeActivations+quad*imeSteps+step, imeWeights+cols)
		}
	}
}

// loadWeights brings 4-bit weights to 8, times their multipliers. An ORI into X0 is a prefetch, as in rvvTile.
func (t imeTile) loadWeights(step int) {
	t.op("VSETVLI X0, %s, X5\n\tVLE8V (X14), V%d", imeStep, imeWeights)
	if t.format == q4 && step%2 == 0 {
		t.op("VSLLVI $4, V%d, V%[1]d", imeWeights)
	} else {
		t.op("ORI $(%d|1), X14, X0\n\tORI $(%d|1), X14, X0\n\tADD $%d, X14", rvvAhead, rvvAhead+rvvCacheLine, imeStepBytes)
	}
	if t.format == q4 {
		t.op("VSRAVI $4, V%d, V%[1]d\n\tVMULVV V%d, V%[1]d, V%[1]d", imeWeights, imeMultipliers)
	}
}

func (t imeTile) multiply(sum, a, b int) {
	if !t.emulated {
		imeMultiply(t.file, sum, a, b)
		return
	}
	t.op("MOV $operands-%d(SP), X21", imeSumBytes+imeOperandBytes)
	t.op("VS1RV V%d, (X21)\n\tADD $32, X21, X22\n\tVS1RV V%d, (X22)\n\tADD $64, X21, X23", a, b)
	t.op("VS2RV V%d, (X23)\n\tCALL imeMeaning<>(SB)\n\tVL2RV (X23), V%[1]d", sum)
}

// closeBlock gathers each row from its four squares, on the stack, and scales it as rvvLongTile does.
func (t imeTile) closeBlock() {
	const places, scales, total, c = 16, 18, 20, 22
	const squareBytes = 4 * imeSide * imeSide
	for quad := range t.quads() {
		t.op("MOV $sums-%d(SP), X5\n\tVS8RV V%d, (X5)", imeSumBytes-quad*imeSumBytes/2, 8*quad)
	}
	// Column j lies 4·j bytes into its row, and another 48 for each square before its own.
	t.op("VSETIVLI $%d, E32, M2, TA, MA, X0\n\tVIDV V%d\n\tVSRLVI $2, V%[2]d, V%d\n\tVSLLVI $2, V%[2]d, V%[2]d", imeCols, places, total)
	t.op("MOV $%d, X5\n\tVMACCVX V%d, X5, V%d\n\tVLE32V (X15), V%d", squareBytes-4*imeSide, total, places, scales)
	t.op("MOV Tile_C(X10), X6\n\tMOV Tile_CStride(X10), X7\n\tMOV X11, X8")
	for row := range t.rows {
		t.op("MOV $sums-%d(SP), X5", imeSumBytes-row/imeSide*imeSumBytes/2-row%imeSide*4*imeSide)
		t.op("MOVF %s(X8), F0\n\tADD X13, X8\n\tVLUXEI32V (X5), V%d, V%d\n\tVLE32V (X6), V%d", lastScale, places, total, c)
		t.op("VFCVTFXV V%d, V%[1]d\n\tVFMULVV V%d, V%[1]d, V%[1]d", total, scales)
		t.op("VFMADDVF V%d, F0, V%d\n\tVSE32V V%[2]d, (X6)\n\tADD X7, X6", c, total)
	}
}

// expandNibbles writes the function of that name in integerTiles.
func (t imeTile) expandNibbles(decls *file) {
	declare(decls, t.file, "imeExpandNibbles", "(t *Tile)", 8)
	t.op("MOV t+0(FP), X10\n\tMOV Tile_Expanded(X10), X20")
	copyScales := func() {
		t.op("VSETIVLI $%d, E32, M2, TA, MA, X0\n\tVLE32V (X15), V0\n\tVSE32V V0, (X20)\n\tADD $%d, X20", imeCols, longScaleBytes*imeCols)
	}
	expandPart := func() {
		for step := range imeSteps {
			t.loadWeights(step)
			t.op("VSE8V V%d, (X20)\n\tADD $%d, X20", imeWeights, imeStepBytes)
		}
	}
	t.eachBlock(copyScales, expandPart, func() {})
}

// imePeak is rvvPeak for the unit.
func imePeak(decls, asm *file) {
	const chains = imeRows * imeCols / (imeSide * imeSide)
	decls.line("\nconst imePeakOps = %d", 2*chains*imeSide*imeSide*imeDepth)
	declare(decls, asm, "imePeak", "(rounds int)", 8)
	asm.op("MOV rounds+0(FP), X10\n\tVSETVLI X0, %s, X5", imeSquare)
	asm.line("loop:")
	for sum := range chains {
		imeMultiply(asm, 2*sum, imeActivations, imeWeights)
	}
	asm.op("SUB $1, X10\n\tBGTZ X10, loop\n\tRET")
}

// imeMeaning does what smt.vmadot does, in memory: X21 has four rows of eight bytes, X22 four such columns, and X23 their
// sums, row by row. X24 counts the sums' bytes.
func imeMeaning(asm *file) {
	asm.line("\nTEXT imeMeaning<>(SB), NOSPLIT|NOFRAME, $0-0")
	asm.op("MOV $%d, X24", 4*(imeSide*imeSide-1))
	asm.line("sum:")
	asm.op("AND $48, X24, X25\n\tSRL $1, X25\n\tADD X21, X25\n\tAND $12, X24, X26\n\tSLL $1, X26\n\tADD X22, X26")
	asm.op("ADD X23, X24, X28\n\tMOVW (X28), X29")
	for k := range imeDepth {
		asm.op("MOVB %d(X25), X30\n\tMOVB %[1]d(X26), X5\n\tMUL X5, X30\n\tADD X30, X29", k)
	}
	asm.op("MOVW X29, (X28)\n\tSUB $4, X24\n\tBGEZ X24, sum\n\tRET")
}
