package main

import "fmt"

// x86LongTile writes a micro-kernel for long blocks. CX counts the depth done, R12 points at the block's scales and R11 at
// the part's multipliers. With a dot instruction, 8-bit weights keep a whole block's sums in registers. The others' sums fit
// in 16 bits, and VPMADDWD both widens them and applies their multiplier, on their way to totals on the stack, at R15.
//
//	Q8         sums half a part, which the lanes' norms allow, and takes the activations' multiplier
//	Q4, Q4Dot  sum a part, and take the weights'
type x86LongTile struct{ x86QuantTile }

func (t x86LongTile) hasTotals() bool { return t.format != q8Dot }

func (t x86LongTile) total(row, vector int) string {
	return fmt.Sprintf("%d(R15)", t.sum(row, vector)*t.vectorBytes())
}

func (t x86LongTile) write(decls *file) {
	frameBytes, panelCols := 0, panelVectors*t.lanes
	if t.hasTotals() {
		frameBytes = t.rows*t.panels*panelVectors*t.vectorBytes() + cacheLine
	}
	declareWithFrame(decls, t.file, t.name(), "(t *Tile)", frameBytes, 8)
	t.loadArguments()
	if t.hasTotals() {
		t.op("LEAQ %d(SP), R15\n\tANDQ $-%d, R15", cacheLine-1, cacheLine)
	}
	t.start()
	t.op("XORL CX, CX")
	t.line("block:")
	t.openBlock(t.format.headerBytes() * panelCols)
	t.op("PCALIGN $32")
	t.line("part:")
	for t.panel = range t.panels {
		t.sumPart()
	}
	for _, base := range t.bases() {
		t.op("ADDQ $%d, %s", partBytes, base)
	}
	if t.format.hasNibbles() {
		t.op("ADDQ $%d, R11", panelCols)
	}
	t.op("ADDQ $%d, BX\n\tADDQ $%d, CX", t.blockBytes(), quantDepth)
	t.op("CMPQ CX, Tile_Depth(DI)\n\tJGE close\n\tTESTQ $%d, CX\n\tJNE part", longDepth-1)
	t.line("close:")
	t.op("MOVQ Tile_C(DI), R14")
	for t.panel = range t.panels {
		t.closeBlock()
	}
	t.op("CMPQ CX, Tile_Depth(DI)\n\tJLT block")
	leave(t.file)
}

func (t x86LongTile) openBlock(headerBytes int) {
	for t.panel = range t.panels {
		t.prefetch(0, headerBytes)
	}
	t.op("MOVQ BX, R12\n\tLEAQ %d(BX), R11\n\tADDQ $%d, BX", longScaleBytes*panelVectors*t.lanes, headerBytes)
	if !t.hasTotals() {
		t.panel = 0
		t.startFrom("Part_SecondOffset")
		return
	}
	t.op("VXORPS X0, X0, X0")
	for sum := range t.rows * t.panels * panelVectors {
		t.op("VMOVUPS %s, %d(R15)", t.reg(0), sum*t.vectorBytes())
	}
}

func (t x86LongTile) sumPart() {
	const groups = quantDepth / 4
	switch t.format {
	case q8Dot:
		t.sumGroups(0, groups)
	case q8:
		for half, offset := range []string{"QuantBlock_Offset", "Part_SecondOffset"} {
			t.startFrom(offset)
			t.sumGroups(half*groups/2, (half+1)*groups/2)
			for row := range t.rows {
				t.op("VPBROADCASTD Part_Multipliers+%s, %s", t.inRow(row, 0), t.reg(t.activation()))
				t.addToTotals(row, t.activation(), t.activation())
			}
		}
	default:
		t.startFrom("QuantBlock_Offset")
		t.sumGroups(0, groups)
		shuffle := map[weightFormat]string{q4: "bothHalves", q4Dot: "lowHalves"}[t.format]
		for vector := range panelVectors {
			t.loadMultipliers(t.file, strided("R11", t.panel, vector*t.lanes), shuffle, t.weights(vector))
		}
		for row := range t.rows {
			t.addToTotals(row, t.weights(0), t.weights(1))
		}
	}
}

func (t x86LongTile) addToTotals(row int, multipliers ...int) {
	for vector, multiplier := range multipliers {
		t.op("VPMADDWD %s, %s, %[2]s", t.reg(multiplier), t.reg(t.sum(row, vector)))
		t.op("VPADDD %s, %s, %[2]s\n\tVMOVUPS %[2]s, %[1]s", t.total(row, vector), t.reg(t.sum(row, vector)))
	}
}

func (t x86LongTile) closeBlock() {
	for vector := range panelVectors {
		t.op("VMOVUPS %s, %s", strided("R12", t.panel, vector*t.vectorBytes()), t.reg(t.weights(vector)))
	}
	for row := range t.rows {
		if row+t.panel > 0 {
			t.op("ADDQ Tile_CStride(DI), R14")
		}
		t.op("VBROADCASTSS %s+%s, %s", lastScale, t.inRow(row, 0), t.reg(t.activation()))
		for vector := 0; vector < panelVectors && t.hasTotals(); vector++ {
			t.op("VMOVUPS %s, %s", t.total(row, vector), t.reg(t.sum(row, vector)))
		}
		t.scaleIntoC(row)
	}
}

// loadMultipliers puts each column's in the low half of its word, and by a shuffle in the high half too, or else 0 there.
func (x x86) loadMultipliers(asm *file, src, shuffle string, dst int) {
	asm.op("VPMOVSXBD %s, %s\n\tVPSHUFB %s<>(SB), %[2]s, %[2]s", src, x.reg(dst), shuffle)
}

func (x x86) multiplierShuffles(asm *file) {
	var both, low []uint32
	for lane := range uint32(x.lanes) {
		half := 0x0100 + lane%4*0x0404
		both, low = append(both, half<<16|half), append(low, 0x8080<<16|half)
	}
	data(asm, "bothHalves", both)
	data(asm, "lowHalves", low)
}
