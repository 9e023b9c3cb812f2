package main

import (
	"fmt"
	"math"
)

var (
	q8 = weightFormat{name: "Q8"}
	q4 = weightFormat{name: "Q4"}
)

const quantDepth, quantBlockBytes = 32, 40

// x86QuantTile writes a micro-kernel for quantised weights, with the general registers of x86Tile, and R14 walking C.
// Its vector registers hold one block's integer sums, which are then scaled and added to C.
//
//	AVX-512    VPDPBUSD on weights + 128. A 4-bit weight sits in the high nibble, so it comes out 16 times too large.
//	AVX2, q4   VPMADDUBSW on weights + 8. A block's sums fit in 16 bits.
//	AVX2, q8   VPMADDUBSW would saturate on weights + 128, so it takes |weight|, and the activation takes the sign.
type x86QuantTile struct{ x86Tile }

func (x x86) quantTiles(decls, asm *file) {
	for _, format := range []weightFormat{q8, q4} {
		maxRows := x.tileRows
		if !x.is512() && format == q8 {
			maxRows-- // for the weights' magnitudes
		}
		tileTable(decls, x.name, format, maxRows, panelVectors*x.lanes)
		for rows := 1; rows <= maxRows; rows++ {
			x86QuantTile{x.tile(asm, format, rows)}.write(decls)
		}
	}
	repeated := func(word uint32) []uint32 { return []uint32{word, word, word, word, word, word, word, word} }
	if x.is512() {
		data(asm, "highNibbles", []uint32{0xf0f0f0f0})
		data(asm, "sixteenth", []uint32{math.Float32bits(1.0 / 16)})
	} else {
		data(asm, "lowNibbles", repeated(0x0f0f0f0f))
		data(asm, "ones", repeated(0x00010001))
	}
}

func (t x86QuantTile) spare() string { return t.reg(t.registers - 1) }

func (t x86QuantTile) magnitudes(vector int) string { return t.reg(t.registers - 6 + vector) }

func (t x86QuantTile) scaleBytes() int { return 2 * panelVectors * t.lanes }

func (t x86QuantTile) blockBytes() int {
	words := map[weightFormat]int{q8: 8, q4: 4}[t.format]
	return t.scaleBytes() + words*panelVectors*t.vectorBytes()
}

func (t x86QuantTile) write(decls *file) {
	declare(decls, t.file, tileName(t.x86.name, t.format, t.rows, panelVectors*t.lanes), "(t *Tile)", 8)
	t.loadArguments()
	if t.is512() && t.format == q4 {
		t.op("VPBROADCASTD highNibbles<>(SB), %s", t.spare())
	}
	t.op("CMPB Tile_Accumulate(DI), $0\n\tJNE start\n\tVXORPS X0, X0, X0")
	t.eachSumInC(func(c, _ string) { t.op("VMOVUPS %s, %s", t.reg(0), c) })
	t.line("start:")
	t.op("MOVQ Tile_Depth(DI), CX\n\tPCALIGN $32")
	t.line("block:")
	t.startSums()
	for group := range quantDepth / 4 {
		t.prefetch(group*t.blockBytes()/8, (group+1)*t.blockBytes()/8)
		t.dot(group)
	}
	t.addToC()
	for _, base := range t.bases() {
		t.op("ADDQ $%d, %s", quantBlockBytes, base)
	}
	t.op("ADDQ $%d, BX\n\tSUBQ $%d, CX\n\tJGT block", t.blockBytes(), quantDepth)
	leave(t.file)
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

func (t x86QuantTile) startSums() {
	for row := range t.rows {
		t.eachSum(row, func(sum string) {
			if t.is512() {
				t.op("VPBROADCASTD %s, %s", t.field(row, "Offset"), sum)
			} else {
				t.op("VPXOR %[1]s, %[1]s, %[1]s", sum)
			}
		})
	}
}

// dot adds the products of four steps of depth to every sum.
func (t x86QuantTile) dot(group int) {
	a := t.reg(t.activation())
	for row := range t.rows {
		t.op("VPBROADCASTD %s, %s", t.inRow(row, 4*group), a)
		for vector := range panelVectors {
			if row == 0 {
				t.loadGroup(group, vector)
			}
			w, sum := t.reg(t.weights(vector)), t.reg(t.sum(row, vector))
			switch {
			case t.is512():
				t.op("VPDPBUSD %s, %s, %s", a, w, sum)
			case t.format == q4:
				t.op("VPMADDUBSW %s, %s, %s\n\tVPADDW %[3]s, %[4]s, %[4]s", a, w, t.spare(), sum)
			default:
				t.op("VPSIGNB %s, %s, %s\n\tVPMADDUBSW %[3]s, %[4]s, %[3]s", w, a, t.spare(), t.magnitudes(vector))
				t.op("VPMADDWD ones<>(SB), %s, %[1]s\n\tVPADDD %[1]s, %[2]s, %[2]s", t.spare(), sum)
			}
		}
	}
}

func (t x86QuantTile) loadGroup(group, vector int) {
	word, high := group, false
	if t.format == q4 {
		word, high = group/2, group%2 == 1
	}
	src, w := t.inPanel(t.scaleBytes()+(word*panelVectors+vector)*t.vectorBytes()), t.reg(t.weights(vector))
	switch {
	case t.format == q8 && t.is512():
		t.op("VMOVUPS %s, %s", src, w)
	case t.format == q8:
		t.op("VMOVDQU %s, %s\n\tVPABSB %[2]s, %s", src, w, t.magnitudes(vector))
	case t.is512() && high:
		t.op("VPANDD %s, %s, %s", src, t.spare(), w)
	case t.is512():
		t.op("VPSLLD $4, %s, %s\n\tVPANDD %[2]s, %s, %[2]s", src, w, t.spare())
	default:
		if t.op("VMOVDQU %s, %s", src, w); high {
			t.op("VPSRLW $4, %s, %[1]s", w)
		}
		t.op("VPAND lowNibbles<>(SB), %s, %[1]s", w)
	}
}

// addToC applies the weights' scale and then the activations', which take over the registers of their values.
func (t x86QuantTile) addToC() {
	a := t.reg(t.activation())
	t.op("MOVQ Tile_C(DI), R14")
	for row := range t.rows {
		if row > 0 {
			t.op("ADDQ Tile_CStride(DI), R14")
		}
		t.op("VBROADCASTSS %s, %s", t.field(row, "Scale"), a)
		if !t.is512() && t.format == q4 {
			t.op("VPBROADCASTD %s, %s", t.field(row, "Offset"), t.spare())
			t.eachSum(row, func(sum string) { t.op("VPMADDWD ones<>(SB), %s, %[1]s\n\tVPADDD %s, %[1]s, %[1]s", sum, t.spare()) })
		}
		for vector := range panelVectors {
			scales, sum := t.reg(t.weights(vector)), t.reg(t.sum(row, vector))
			if row == 0 {
				t.loadScales(vector, scales)
			}
			c := fmt.Sprintf("%d(R14)", vector*t.vectorBytes())
			t.op("VCVTDQ2PS %s, %[1]s\n\tVMULPS %s, %[1]s, %[1]s", sum, scales)
			t.op("VFMADD213PS %s, %s, %s\n\tVMOVUPS %[3]s, %[1]s", c, a, sum)
		}
	}
}

func (t x86QuantTile) loadScales(vector int, dst string) {
	t.op("VPMOVZXWD %s, %s\n\tVPSLLD $16, %[2]s, %[2]s", t.inPanel(vector*2*t.lanes), dst)
	if t.is512() && t.format == q4 {
		t.op("VMULPS.BCST sixteenth<>(SB), %s, %[1]s", dst)
	}
}
