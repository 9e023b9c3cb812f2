package main

import "fmt"

// x86 is one of the two x86-64 vector instruction sets.
type x86 struct {
	name             string
	lanes, registers int
	tileRows         int // as many as leave registers for two vectors of weights, an activation and a mask
	formats          []weightFormat
	form             string // of the floating-point tiles
}

// By default an AVX-512 tile broadcasts some activations within each multiply-add, which AMD's cores like best. In the
// separate form, for Intel's, it broadcasts each once, and a tall tile does not prefetch its own panel.
const separateForm = "Separate"

var (
	avx2           = x86{"avx2", 8, 16, 6, []weightFormat{f32, f16, bf16}, ""}
	avx512         = x86{"avx512", 16, 32, 14, []weightFormat{f32, f16, bf16, bf16Dot}, ""}
	avx512Separate = x86{"avx512", 16, 32, 14, []weightFormat{f32, f16, bf16}, separateForm}
)

func (x x86) is512() bool { return x.lanes == 16 }

func (x x86) vectorBytes() int { return 4 * x.lanes }

// reg names a full-width vector register.
func (x x86) reg(n int) string {
	if x.is512() {
		return fmt.Sprint("Z", n)
	}
	return fmt.Sprint("Y", n)
}

func (x x86) files() []*file {
	decls := newFile(x.name + "_amd64.gen.go")
	tiles, maths := newFile(x.name+"_tile_amd64.gen.s"), newFile(x.name+"_math_amd64.gen.s")
	x.tiles(decls, tiles)
	x.peak(decls, tiles)
	x.spreadRow(decls, tiles)
	x.maths(decls, maths)
	quantTiles := newFile(x.name + "_quant_tile_amd64.gen.s")
	x.quantTiles(decls, quantTiles)
	compactTiles := newFile(x.name + "_compact_amd64.gen.s")
	x.compactTiles(decls, compactTiles)
	x.compress(decls, compactTiles)
	files := []*file{decls, tiles, maths, quantTiles, compactTiles}
	if x.is512() {
		x.roundToBF16(decls, tiles)
		avx512Separate.tiles(decls, tiles)
		avx512Separate.compactTiles(decls, compactTiles)
		x86CompactTile{x.tile(compactTiles, bf16Dot, 0), true}.write(decls, "avx512Expand") // for AMX
		return append(files, amxFile(decls))
	}
	transposers(decls, tiles)
	widenBF16(decls, tiles)
	return append(files, quantizers(decls))
}

// evexF3 writes a 512-bit register-to-register instruction of the F3 0F38 map, for those that Go's assembler lacks.
// An instruction with one source passes 0 as the first.
func evexF3(f *file, mnemonic string, opcode, dst, first, second int) {
	inverted := func(register, bit, position int) int { return (^register >> bit & 1) << position }
	encoding := []int{
		0x62,
		inverted(dst, 3, 7) | inverted(second, 4, 6) | inverted(second, 3, 5) | inverted(dst, 4, 4) | 0b10,
		(^first&15)<<3 | 0b110,
		0b10<<5 | inverted(first, 4, 3),
		opcode,
		0xc0 | (dst&7)<<3 | second&7,
	}
	f.op("LONG $0x%02x%02x%02x%02x; WORD $0x%02x%02x // %s",
		encoding[3], encoding[2], encoding[1], encoding[0], encoding[5], encoding[4], mnemonic)
}

func dotBF16(f *file, sum, a, b int) {
	evexF3(f, fmt.Sprintf("VDPBF16PS Z%d, Z%d, Z%d", b, a, sum), 0x52, sum, a, b)
}

// vexDotBytes writes AVX-VNNI's VPDPBUSD. Go's assembler has only the encoding of AVX-512, which laptops lack.
func vexDotBytes(f *file, sum, unsigned, signed int) {
	const map0F38, wide66 = 0b10, 0b101
	second, third := (^sum>>3&1)<<7|1<<6|(^signed>>3&1)<<5|map0F38, (^unsigned&15)<<3|wide66
	f.op("LONG $0x50%02x%02xc4; BYTE $0x%02x // {vex} VPDPBUSD Y%d, Y%d, Y%d", third, second, 0xc0|(sum&7)<<3|signed&7, signed, unsigned, sum)
}

// tailMask sets K1 to the first CX lanes.
func tailMask(f *file) {
	f.op("MOVL $1, DX\n\tSHLL CX, DX\n\tDECL DX\n\tKMOVW DX, K1")
}

func leave(f *file) { f.op("VZEROUPPER\n\tRET") }
