package main

import "fmt"

// RVV code works on groups of four vector registers, which leaves eight groups. One instruction then keeps an
// in-order core's vector unit busy for as long as its result takes.
const rvvGroupSize, rvvGroups = 4, 8

// rvvWords is the vector type of a group of 32-bit lanes, and rvvHalves that of as many 16-bit lanes.
const rvvWords, rvvHalves = "E32, M4, TA, MU", "E16, M2, TA, MU"

func rvvGroup(n int) string { return fmt.Sprint("V", n*rvvGroupSize) }

func rvvFiles() []*file {
	decls := newFile("rvv_riscv64.gen.go")
	tiles, maths := newFile("rvv_tile_riscv64.gen.s"), newFile("rvv_math_riscv64.gen.s")
	rvvTiles(decls, tiles)
	rvvPeak(decls, tiles)
	rvvTransposer(decls, tiles, "rvvTransposeWords", 32)
	rvvTransposer(decls, tiles, "rvvTransposeHalves", 16)
	rvvMaths(decls, maths)
	return append(rvvQuantFiles(decls), decls, tiles, maths, imeFile(decls))
}

// rvvPeak writes the loops that measure the machine's multiply rates: independent chains, and no memory access.
func rvvPeak(decls, asm *file) {
	const chains = rvvGroups - 1
	decls.line("\nconst rvvPeakFlopsPerLane = %d", 2*chains*rvvGroupSize)
	for _, peak := range []struct{ name, vectorType, multiply string }{
		{"rvvPeak", rvvWords, "VFMACCVF %s, F0, %s"},
		{"rvvIntegerPeak", rvvBytes, "VWMACCVX %s, X11, %s"},
	} {
		declare(decls, asm, peak.name, "(rounds int)", 8)
		asm.op("MOV rounds+0(FP), X10\n\tFMVWX X0, F0\n\tVSETVLI X0, %s, X11", peak.vectorType)
		for group := range rvvGroups {
			asm.op("VMVVI $0, %s", rvvGroup(group))
		}
		asm.line("loop:")
		for sum := range chains {
			asm.op(peak.multiply, rvvGroup(chains), rvvGroup(sum))
		}
		asm.op("SUB $1, X10\n\tBGTZ X10, loop\n\tRET")
	}
}

// rvvTransposer writes the inner loop of packing: a segment store interleaves eight rows by cells of that many bits.
// The rows are loaded as bytes, since a checkpoint need not align them and a wider load may then fault.
func rvvTransposer(decls, asm *file, name string, cellBits int) {
	declare(decls, asm, name, "(dst *byte, dstStride int, src *byte, srcStride, blocks int)", 40)
	asm.op("MOV dst+0(FP), X10\n\tMOV dstStride+8(FP), X11\n\tMOV src+16(FP), X12\n\tMOV srcStride+24(FP), X13")
	asm.op("MOV blocks+32(FP), X14\n\tMOV $%d, X5\n\tMUL X5, X14", 32*8/cellBits)
	asm.line("loop:")
	asm.op("VSETVLI X14, E%d, M1, TA, MA, X15\n\tSLL $%d, X15, X16", cellBits, cellBits/16)
	asm.op("VSETVLI X16, E8, M1, TA, MA, X0\n\tVLE8V (X12), V8\n\tADD X13, X12, X5")
	for row := 1; row < 8; row++ {
		asm.op("VLE8V (X5), V%d\n\tADD X13, X5", 8+row)
	}
	asm.op("VSETVLI X15, E%d, M1, TA, MA, X0\n\tVSSSEG8E%[1]dV V8, X11, (X10)", cellBits)
	asm.op("MUL X15, X11, X5\n\tADD X5, X10\n\tADD X16, X12\n\tSUB X15, X14\n\tBGTZ X14, loop\n\tRET")
}
