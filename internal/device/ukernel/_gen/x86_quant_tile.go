package main

import (
	"fmt"
	"slices"
)

// x86QuantTile writes a micro-kernel for a file's blocks, with the general registers of x86Tile, R14 walking C, and R12
// any scales that are apart. Its vector registers hold one block's integer sums, which are then scaled and added to C.
// Weights are unsigned.
//
//	Q8Dot, Q6Dot, Q4Dot  VPDPBUSD, of AVX-512 VNNI or of AVX-VNNI
//	Q8                   VPMADDUBSW, which the range of the activations keeps from saturating, and then on into 32 bits
//	Q6, Q4               VPMADDUBSW alone, since a block's sums fit in 16 bits
type x86QuantTile struct {
	x86Tile
	blocks blockForm
}

func (x x86) quantTiles(decls, asm *file) {
	family := integerFamily{isa: x.name, formats: []weightFormat{q8, q6, q4}, cols: panelVectors * x.lanes}
	family.shape = func(format weightFormat, blocks blockForm) (rows, widePanels int) {
		if x.hasStreams() && !format.hasDot() && blocks != unpackedBlocks {
			return x.tileRows, streams
		}
		return x.tileRows, 0
	}
	family.tile = func(format weightFormat, blocks blockForm, rows, panels int) {
		t := x86QuantTile{x86Tile{x86: x, file: asm, format: format, rows: rows, panels: panels}, blocks}
		if blocks.isLong {
			x86LongTile{t}.write(decls)
		} else {
			t.write(decls)
		}
	}
	family.unpacks = true
	family.expandNibbles = x.expandNibbles(decls, asm, family.unpacks)
	family.write(decls)
	family.kind, family.formats, family.unpacks = "Dot", []weightFormat{q8Dot, q6Dot, q4Dot}, false
	family.expandNibbles = x.expandNibbles(decls, asm, family.unpacks)
	family.write(decls)
	x.multiplierShuffles(asm)
	x.widenScales(decls, asm)
	data(asm, "lowNibbles", slices.Repeat([]uint32{0x0f0f0f0f}, x.lanes))
	data(asm, "lowSixBits", slices.Repeat([]uint32{0x3f3f3f3f}, x.lanes))
	data(asm, "topTwoBits", slices.Repeat([]uint32{0xc0c0c0c0}, x.lanes))
	data(asm, "ones", slices.Repeat([]uint32{0x00010001}, x.lanes))
}

func (t x86QuantTile) readsNibbles() bool { return t.format.hasNibbles() && t.blocks != unpackedBlocks }

func (t x86QuantTile) spare() string { return t.reg(t.registers - 1) }

// constant is the one that the inner loop needs: in a register if there is one left, or else in memory.
func (t x86QuantTile) constant() (operand, inMemory string) {
	inMemory = "ones<>(SB)"
	if t.readsNibbles() {
		inMemory = "lowNibbles<>(SB)"
	}
	switch {
	case t.format.hasSixBits():
		return "lowSixBits<>(SB)", "lowSixBits<>(SB)"
	case t.format.hasDot():
		return t.spare(), inMemory
	case t.rows < t.tileRows:
		return t.reg(t.registers - 5), inMemory
	}
	return inMemory, inMemory
}

func (t x86QuantTile) sumsInSixteenBits() bool {
	return t.format == q4 || t.format == q6 || t.format == q8 && t.blocks.isLong
}

func (t x86QuantTile) name() string {
	return tileName(t.x86.name, t.format.named(t.blocks.name), t.rows, t.cols())
}

func (t x86QuantTile) scaleBytes() int { return t.blocks.scaleBytes() * panelVectors * t.lanes }

func (t x86QuantTile) blockBytes() int {
	words := t.blocks.depth / 4
	if t.readsNibbles() {
		words /= 2
	} else if t.format.hasSixBits() {
		words--
	}
	return t.scaleBytes() + words*panelVectors*t.vectorBytes()
}

func (t x86QuantTile) write(decls *file) {
	declare(decls, t.file, t.name(), "(t *Tile)", 8)
	t.loadArguments()
	if t.blocks.scalesApart {
		t.op("MOVQ Tile_Scales(DI), R12")
	}
	t.start()
	t.op("MOVQ Tile_Depth(DI), CX\n\tPCALIGN $32")
	t.line("block:")
	for t.panel = range t.panels {
		t.sumBlock()
		t.addToC()
	}
	if t.blocks.scalesApart {
		t.op("ADDQ $%d, R12", panelVectors*t.vectorBytes())
	}
	for _, base := range t.bases() {
		t.op("ADDQ $%d, %s", quantBlockBytes, base)
	}
	t.op("ADDQ $%d, BX\n\tSUBQ $%d, CX\n\tJGT block", t.blockBytes(), t.blocks.depth)
	leave(t.file)
}

// start loads any constant, and clears C unless it accumulates.
func (t x86QuantTile) start() {
	constant, inMemory := t.constant()
	if constant != inMemory && t.format != q8Dot {
		t.op("VMOVUPS %s, %s", inMemory, constant)
	}
	t.op("CMPB Tile_Accumulate(DI), $0\n\tJNE start\n\tVXORPS X0, X0, X0")
	t.eachSumInC(func(c, _ string) { t.op("VMOVUPS %s, %s", t.reg(0), c) })
	t.line("start:")
}

func (t x86QuantTile) sumBlock() {
	if !t.sumsInSixteenBits() {
		t.startFrom("QuantBlock_Offset")
	}
	t.sumGroups(0, t.blocks.depth/4)
}

// startFrom sets every sum to a field of its row's activations.
func (t x86QuantTile) startFrom(field string) {
	for row := range t.rows {
		t.eachSum(row, func(sum string) { t.op("VPBROADCASTD %s+%s, %s", field, t.inRow(row, 0), sum) })
	}
}

func (t x86QuantTile) sumGroups(from, to int) {
	groups := t.blocks.depth / 4
	for group := from; group < to; group++ {
		t.prefetch(group*t.blockBytes()/groups, (group+1)*t.blockBytes()/groups)
		t.dot(group)
	}
}

func (t x86QuantTile) eachSum(row int, emit func(sum string)) {
	for vector := range panelVectors {
		emit(t.reg(t.sum(row, vector)))
	}
}

// field addresses a field of a row's QuantBlock.
func (t x86QuantTile) field(row int, name string) string {
	return "QuantBlock_" + name + "+" + t.inRow(row, 0)
}

// dot adds the products of four steps of depth to every sum.
func (t x86QuantTile) dot(group int) {
	a := t.reg(t.activation())
	ones, _ := t.constant()
	for row := range t.rows {
		t.op("VPBROADCASTD %s, %s", t.inRow(row, 4*group), a)
		for vector := range panelVectors {
			if row == 0 {
				t.loadGroup(group, vector)
			}
			w, sum := t.reg(t.weights(vector)), t.reg(t.sum(row, vector))
			switch {
			case t.format.hasDot() && t.is512():
				t.op("VPDPBUSD %s, %s, %s", a, w, sum)
			case t.format.hasDot():
				vexDotBytes(t.file, t.sum(row, vector), t.weights(vector), t.activation())
			case t.sumsInSixteenBits() && group == 0 && !t.blocks.isLong:
				t.op("VPMADDUBSW %s, %s, %s", a, w, sum)
			case t.sumsInSixteenBits():
				t.op("VPMADDUBSW %s, %s, %s\n\tVPADDW %[3]s, %[4]s, %[4]s", a, w, t.spare(), sum)
			default:
				t.op("VPMADDUBSW %s, %s, %s", a, w, t.spare())
				t.op("VPMADDWD %s, %s, %[2]s\n\tVPADDD %[2]s, %[3]s, %[3]s", ones, t.spare(), sum)
			}
		}
	}
}

func (t x86QuantTile) word(word, vector int) string {
	return t.inPanel(t.scaleBytes() + (word*panelVectors+vector)*t.vectorBytes())
}

// gatherTopBits makes the last group of six bits from what the others leave over.
func (t x86QuantTile) gatherTopBits(vector int) {
	w := t.reg(t.weights(vector))
	t.op("VMOVUPS %s, %s\n\tVANDPS topTwoBits<>(SB), %[2]s, %[2]s\n\tVPSRLD $2, %[2]s, %[2]s", t.word(0, vector), w)
	for word := 1; word < sixBitWords; word++ {
		t.op("VMOVUPS %s, %s\n\tVANDPS topTwoBits<>(SB), %[2]s, %[2]s", t.word(word, vector), t.spare())
		t.op("VORPS %s, %s, %[2]s\n\tVPSRLD $2, %[2]s, %[2]s", t.spare(), w)
	}
}

func (t x86QuantTile) loadGroup(group, vector int) {
	word := group
	if t.readsNibbles() {
		word = group / 2
	}
	src, w := t.word(word, vector), t.reg(t.weights(vector))
	mask, maskInMemory := t.constant()
	switch {
	case t.format.hasSixBits() && group == sixBitWords:
		t.gatherTopBits(vector)
	case t.format.hasSixBits():
		t.op("VMOVUPS %s, %s\n\tVANDPS %s, %[2]s, %[2]s", src, w, mask)
	case !t.readsNibbles():
		t.op("VMOVUPS %s, %s", src, w)
	case group%2 == 0 && mask != maskInMemory:
		t.op("VANDPS %s, %s, %s", src, mask, w)
	case group%2 == 0:
		t.op("VMOVUPS %s, %s\n\tVANDPS %s, %[2]s, %[2]s", src, w, mask)
	case t.is512():
		t.op("VPSRLD $4, %s, %s\n\tVANDPS %s, %[2]s, %[2]s", src, w, mask)
	default:
		t.op("VMOVUPS %s, %s\n\tVPSRLD $4, %[2]s, %[2]s\n\tVANDPS %s, %[2]s, %[2]s", src, w, mask)
	}
}

// addToC applies the weights' scale and then the activations', which take over the registers of their values.
func (t x86QuantTile) addToC() {
	a := t.reg(t.activation())
	if t.panel == 0 {
		t.op("MOVQ Tile_C(DI), R14")
	}
	t.loadScales()
	for row := range t.rows {
		if row+t.panel > 0 {
			t.op("ADDQ Tile_CStride(DI), R14")
		}
		t.op("VBROADCASTSS %s, %s", t.field(row, "Scale"), a)
		if t.sumsInSixteenBits() {
			t.op("VPBROADCASTD %s, %s", t.field(row, "Offset"), t.spare())
			t.eachSum(row, func(sum string) { t.op("VPMADDWD ones<>(SB), %s, %[1]s\n\tVPADDD %s, %[1]s, %[1]s", sum, t.spare()) })
		}
		t.scaleIntoC(row)
	}
}

// scaleIntoC adds a row's integer sums to C at R14, times the scales in the weights' registers and the activation's.
func (t x86QuantTile) scaleIntoC(row int) {
	for vector := range panelVectors {
		c, sum := fmt.Sprintf("%d(R14)", vector*t.vectorBytes()), t.reg(t.sum(row, vector))
		t.op("VCVTDQ2PS %s, %[1]s\n\tVMULPS %s, %[1]s, %[1]s", sum, t.reg(t.weights(vector)))
		t.op("VFMADD213PS %s, %s, %s\n\tVMOVUPS %[3]s, %[1]s", c, t.reg(t.activation()), sum)
	}
}

func (t x86QuantTile) loadScales() {
	for vector := range panelVectors {
		if t.blocks.scalesApart {
			t.op("VMOVUPS %d(R12), %s", (t.panel*chunkScaleRows*panelVectors+vector)*t.vectorBytes(), t.reg(t.weights(vector)))
		} else {
			t.op("VCVTPH2PS %s, %s", t.inPanel(vector*2*t.lanes), t.reg(t.weights(vector)))
		}
	}
}

// widenScales writes the function of that name in integerTiles. It prefetches as the tiles do, whose stream it lies in.
func (x x86) widenScales(decls, asm *file) {
	declare(decls, asm, x.name+"WidenScales", widenScalesSignature, 32)
	asm.op("MOVQ dst+0(FP), DI\n\tMOVQ src+8(FP), SI\n\tMOVQ groups+16(FP), CX")
	asm.line("group:")
	for vector := range panelVectors {
		asm.op("VCVTPH2PS %d(SI), %s", 2*vector*x.lanes, x.reg(vector))
	}
	asm.op("PREFETCHT0 %d(SI)\n\tADDQ $%d, SI\n\tMOVQ blocks+24(FP), DX", nearAhead, 2*panelVectors*x.lanes)
	asm.line("block:")
	for vector := range panelVectors {
		asm.op("VPMOVSXBD %d(SI), %s\n\tVCVTDQ2PS %[2]s, %[2]s", vector*x.lanes, x.reg(panelVectors))
		asm.op("VMULPS %s, %s, %[2]s\n\tVMOVUPS %[2]s, %d(DI)", x.reg(vector), x.reg(panelVectors), vector*x.vectorBytes())
	}
	asm.op("PREFETCHT0 %d(SI)\n\tADDQ $%d, SI\n\tADDQ $%d, DI", nearAhead, panelVectors*x.lanes, panelVectors*x.vectorBytes())
	asm.op("DECQ DX\n\tJGT block\n\tDECQ CX\n\tJGT group")
	leave(asm)
}
