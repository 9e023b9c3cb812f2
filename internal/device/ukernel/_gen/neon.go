package main

import (
	"fmt"
	"slices"
)

const neonLanes = 4

func neonFiles() []*file {
	decls := newFile("neon_arm64.gen.go")
	tiles, maths := newFile("neon_tile_arm64.gen.s"), newFile("neon_math_arm64.gen.s")
	neonTiles(decls, tiles)
	neonPeak(decls, tiles)
	neonTransposer(decls, tiles, "neonTransposeWords", "S4", 4)
	neonTransposer(decls, tiles, "neonTransposeHalves", "H8", 8)
	neonMaths(decls, maths)
	return append(neonQuantFiles(decls), decls, tiles, maths)
}

// neonInstruction is one that Go's assembler lacks: its text in Arm's syntax, and its bits with every register 0.
type neonInstruction struct {
	text string
	bits int
}

var (
	neonAdd        = neonInstruction{"fadd v%d.4s, v%d.4s, v%d.4s", 0x4e20d400}
	neonSub        = neonInstruction{"fsub v%d.4s, v%d.4s, v%d.4s", 0x4ea0d400}
	neonMul        = neonInstruction{"fmul v%d.4s, v%d.4s, v%d.4s", 0x6e20dc00}
	neonDiv        = neonInstruction{"fdiv v%d.4s, v%d.4s, v%d.4s", 0x6e20fc00}
	neonMax        = neonInstruction{"fmax v%d.4s, v%d.4s, v%d.4s", 0x4e20f400}
	neonGreater    = neonInstruction{"fcmgt v%d.4s, v%d.4s, v%d.4s", 0x6ea0e400}
	neonAtLeast    = neonInstruction{"fcmge v%d.4s, v%d.4s, v%d.4s", 0x6e20e400}
	neonSqrt       = neonInstruction{"fsqrt v%d.4s, v%d.4s", 0x6ea1f800}
	neonIntToFloat = neonInstruction{"scvtf v%d.4s, v%d.4s", 0x4e21d800}
	// neonWiden takes the low four 16-bit lanes of a register, or the high four.
	neonWiden = map[weightFormat][2]neonInstruction{
		f16:  {{"fcvtl v%d.4s, v%d.4h", 0x0e217800}, {"fcvtl2 v%d.4s, v%d.8h", 0x4e217800}},
		bf16: {{"shll v%d.4s, v%d.4h, #16", 0x2e613800}, {"shll2 v%d.4s, v%d.8h, #16", 0x6e613800}},
	}
)

func neonFMAByLane(lane int) neonInstruction {
	return neonInstruction{fmt.Sprintf("fmla v%%d.4s, v%%d.4s, v%%d.s[%d]", lane), 0x4f801000 | lane&1<<21 | lane>>1<<11}
}

// write takes the registers in Arm's order: the destination first.
func (i neonInstruction) write(f *file, registers ...int) {
	var operands []any
	for n, register := range registers {
		i.bits |= register << []int{0, 5, 16}[n]
		operands = append(operands, register)
	}
	f.op("WORD $%#08x // %s", i.bits, fmt.Sprintf(i.text, operands...))
}

func neonZero(f *file, register int) { f.op("VMOVI $0, V%d.B16", register) }

// neonPeak writes the loops that measure the machine's multiply rates: independent chains, and no memory access.
func neonPeak(decls, asm *file) {
	const chains = neonRows * neonPanelVectors
	decls.line("\nconst neonPeakFlops = %d", 2*chains*neonLanes)
	multiplies := []neonInstruction{neonFMAByLane(0), neonMultiplyHalves.byHalf(0), neonDotByLane(0), neonMultiplyMatrices}
	for i, format := range []weightFormat{{}, q4, q8Dot, q8Matrix} {
		declare(decls, asm, "neon"+format.name+"Peak", "(rounds int)", 8)
		asm.op("MOVD rounds+0(FP), R0")
		for register := range 2 + chains {
			neonZero(asm, register)
		}
		asm.line("loop:")
		for sum := range chains {
			multiplies[i].write(asm, 2+sum, 0, 1)
		}
		asm.op("SUBS $1, R0\n\tBGT loop\n\tRET")
	}
}

// neonTransposer writes the inner loop of packing, for cells of which a register holds that many lanes.
// Each pass moves 16 bytes of eight rows, as one square of halves or two of words.
func neonTransposer(decls, asm *file, name, arrangement string, lanes int) {
	const rows = 8
	declare(decls, asm, name, "(dst *byte, dstStride int, src *byte, srcStride, blocks int)", 40)
	asm.op("MOVD dst+0(FP), R0\n\tMOVD dstStride+8(FP), R1\n\tMOVD src+16(FP), R2\n\tMOVD srcStride+24(FP), R3")
	asm.op("MOVD blocks+32(FP), R4\n\tLSL $1, R4")
	asm.line("loop:")
	asm.op("MOVD R2, R5")
	for row := range rows {
		asm.op("VLD1.P (R5)(R3), [V%d.B16]", row)
	}
	// Zipping the first half of a square's rows with the second, once for each bit of its size, transposes it.
	banks := []int{0, rows}
	for n := lanes; n > 1; n /= 2 {
		for pair := range rows / 2 {
			first := banks[0] + pair/(lanes/2)*lanes + pair%(lanes/2)
			for half := range 2 {
				asm.op("VZIP%d V%d.%s, V%d.%[3]s, V%[5]d.%[3]s", half+1, first+lanes/2, arrangement, first, banks[1]+2*pair+half)
			}
		}
		slices.Reverse(banks)
	}
	for cell := range lanes {
		for square := range rows / lanes {
			asm.op("FMOVQ F%d, %d(R0)", banks[0]+square*lanes+cell, 16*square)
		}
		asm.op("ADD R1, R0")
	}
	asm.op("ADD $16, R2\n\tSUBS $1, R4\n\tBGT loop\n\tRET")
}
