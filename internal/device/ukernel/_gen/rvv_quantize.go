package main

import (
	"fmt"
	"math"
)

// rvvQuantizer writes the RVV form of ukernel's quantize.go. Each lane has a block to itself, so nothing crosses lanes
// and any VLEN will do. The transformed values wait on the stack, a vector for each place in the block.
// The scalar registers are:
//
//	X10, X11  the blocks and the floats, and in X15 and X16 the size of a block in each
//	X12, X14  the blocks left, and those in a vector
//	X13       the factor of the offset
//	X17       the stack's vectors
type rvvQuantizer struct {
	*file
	quantization
}

// Vectors are pairs of registers, which makes 16 blocks at a VLEN of 256.
const rvvBlocksAtOnce, rvvBlockLanes = 16, "E32, M2, TA, MA"

const rvvStackBytes = 4 * quantDepth * rvvBlocksAtOnce

// V0 holds masks, and ten temporaries lie above these.
const rvvHighest, rvvLowest, rvvScale, rvvInverse, rvvSquares = "V2", "V4", "V6", "V8", "V10"

func rvvTemporary(n int) string { return fmt.Sprint("V", 12+2*n) }

// The floating-point registers hold these numbers.
const rvvLowestLevel, rvvHighestLevel, rvvRounder, rvvNumber = "F1", "F2", "F3", "F0"

func rvvQuantizers(decls *file) *file {
	asm := newFile("rvv_quantize_riscv64.gen.s")
	quantizerTable(decls, "rvv", "", quantizations)
	for _, kind := range limitedQuantizers(decls, "rvv") {
		decls.line("\n//go:noescape\nfunc %s%s", kind.function("rvv"), quantizerSignature)
		asm.line("\n// func %s%s\nTEXT ·%[1]s(SB), $%[3]d-28", kind.function("rvv"), quantizerSignature, rvvStackBytes)
		rvvQuantizer{asm, kind}.write()
	}
	return asm
}

func (q rvvQuantizer) write() {
	q.op("MOV dst+0(FP), X10\n\tMOV src+8(FP), X11\n\tMOV blocks+16(FP), X12\n\tMOVW offsetFactor+24(FP), X13")
	q.op("MOV $%d, X15\n\tMOV $%d, X16\n\tMOV $vectors-%d(SP), X17", quantBlockBytes, 4*q.depth(), rvvStackBytes)
	if q.ofWeights() {
		q.number(q.lowestLevel, rvvLowestLevel)
		q.number(q.highestLevel(), rvvHighestLevel)
		q.number(0x1.8p23, rvvRounder)
	}
	q.line("loop:")
	q.op("MOV $%d, X5\n\tBGE X12, X5, 2(PC)\n\tMOV X12, X5\n\tVSETVLI X5, %s, X14", rvvBlocksAtOnce, rvvBlockLanes)
	q.writeBlock(q)
	q.op("MUL X14, X15, X5\n\tADD X5, X10\n\tMUL X14, X16, X5\n\tADD X5, X11\n\tSUB X14, X12\n\tBGTZ X12, loop\n\tRET")
}

func (q rvvQuantizer) number(x float32, dst string) {
	q.op("MOV $%d, X5 // %g\n\tFMVWX X5, %s", int32(math.Float32bits(x)), x, dst)
}

// withNumber applies an instruction that takes a vector and a scalar.
func (q rvvQuantizer) withNumber(mnemonic string, x float32, src, dst string) {
	q.number(x, rvvNumber)
	q.op("%s %s, %s, %s", mnemonic, rvvNumber, src, dst)
}

func (q rvvQuantizer) load(place int, dst string) {
	q.op("ADD $%d, X17, X5\n\tVLE32V (X5), %s", 4*rvvBlocksAtOnce*place, dst)
}

func (q rvvQuantizer) store(src string, place int) {
	q.op("ADD $%d, X17, X5\n\tVSE32V %s, (X5)", 4*rvvBlocksAtOnce*place, src)
}

// transform fills count vectors, transforms across them, and returns the registers where they end up.
func (q rvvQuantizer) transform(count int, fill func(i int, dst string)) []string {
	x, spare := make([]string, count), rvvTemporary(count)
	for i := range x {
		x[i] = rvvTemporary(i)
		fill(i, x[i])
	}
	for distance := 1; distance < count; distance *= 2 {
		for i := range x {
			if j := i + distance; i&distance == 0 {
				q.op("VFADDVV %s, %s, %s\n\tVFSUBVV %[1]s, %[2]s, %[1]s", x[j], x[i], spare)
				x[i], spare = spare, x[i]
			}
		}
	}
	return x
}

// hadamard also finds the highest and lowest values. A NaN spreads to every value, so it reaches those too.
func (q rvvQuantizer) hadamard() {
	for first := 0; first < quantDepth; first += 8 {
		for i, x := range q.transform(8, func(i int, dst string) { q.gather(first+i, dst) }) {
			q.store(x, first+i)
		}
	}
	for first := range 8 {
		for i, x := range q.transform(4, func(i int, dst string) { q.load(first+8*i, dst) }) {
			q.keep(x, first+8*i)
		}
	}
}

// loadPlain multiplies the values by 0 and adds them up for the scale, which keeps any NaN: the highest and lowest would lose it.
func (q rvvQuantizer) loadPlain() {
	const nan = rvvSquares
	q.op("VMVVI $0, %s\n\tFMVWX X0, %s", nan, rvvNumber)
	for place := range quantDepth {
		x := rvvTemporary(place % 8)
		if place < q.plainDepth {
			q.gather(place, x)
			q.op("VFMACCVF %s, %s, %s", x, rvvNumber, nan)
		} else {
			q.op("VMVVI $0, %s", x)
		}
		q.keep(x, place)
	}
}

func (q rvvQuantizer) gather(place int, dst string) {
	q.op("ADD $%d, X11, X5\n\tVLSE32V (X5), X16, %s", 4*place, dst)
}

// keep stores a final value, and counts it towards the highest and the lowest.
func (q rvvQuantizer) keep(x string, place int) {
	q.store(x, place)
	if place == 0 {
		q.op("VMVVV %s, %s\n\tVMVVV %[1]s, %[3]s", x, rvvHighest, rvvLowest)
	} else {
		q.op("VFMAXVV %s, %s, %[2]s\n\tVFMINVV %[1]s, %[3]s, %[3]s", x, rvvHighest, rvvLowest)
	}
}

// roundScale adds to the scale's bits, and cuts it to an f16's precision. Any NaN is the canonical one, which cannot
// carry over.
func (q rvvQuantizer) roundScale() {
	q.op("MOV $%#x, X5\n\tVADDVX X5, %s, %[2]s\n\tMOV $-%#[3]x, X5\n\tVANDVX X5, %[2]s, %[2]s", f16Half, rvvScale, 1<<f16Dropped)
}

func (q rvvQuantizer) activationScale() {
	q.op("VFNEGV %s, %[1]s\n\tVFMAXVV %[1]s, %s, %s", rvvLowest, rvvHighest, rvvScale)
	four := []string{rvvTemporary(0), rvvTemporary(1), rvvTemporary(2), rvvTemporary(3)}
	for first := 0; first < quantDepth && q.limited; first += len(four) {
		for i, value := range four {
			q.load(first+i, value)
		}
		q.inPlace("VFABSV", four)
		q.op("VFADDVV %s, %s, %[2]s\n\tVFADDVV %s, %s, %[4]s\n\tVFADDVV %[4]s, %[2]s, %[2]s", four[1], four[0], four[3], four[2])
		q.withNumber("VFMULVF", shareOfFour, four[0], four[0])
		q.op("VFMAXVV %s, %s, %[2]s", four[0], rvvScale)
	}
	q.withNumber("VFMULVF", 1.0/127, rvvScale, rvvScale)
	q.withNumber("VFADDVF", tinyScale, rvvScale, rvvScale)
	if q.plainDepth > 0 {
		q.op("VFADDVV %s, %s, %[2]s", rvvSquares, rvvScale)
	}
}

// weightScale has the trial's level in F4, and counts the trials in X6.
func (q rvvQuantizer) weightScale() {
	const extreme, bestGain = rvvHighest, rvvLowest
	product, fitted := rvvTemporary(0), rvvTemporary(1)
	q.op("VFNEGV %s, %s\n\tVMFLTVV %[2]s, %s, V0\n\tVMERGEVVM %[1]s, %[3]s, V0, %[3]s", rvvLowest, fitted, rvvHighest)
	q.withNumber("VFADDVF", tinyScale, extreme, extreme)
	q.withNumber("VFMULVF", 1/q.lowestLevel, extreme, rvvScale)
	q.number(q.trials[0], "F4")
	q.op("VMVVI $0, %s\n\tMOV $%d, X6", bestGain, len(q.trials))
	q.line("trial:")
	q.op("VFRDIVVF F4, %s, %s\n\tVMVVI $0, %s", extreme, rvvInverse, rvvSquares)
	q.sumProducts(0, 1, 0)
	q.op("VFDIVVV %s, %s, %s\n\tVFMULVV %[3]s, %[2]s, %[2]s", rvvSquares, product, fitted)
	q.op("VMFLTVV %s, %s, V0\n\tVMERGEVVM %[1]s, %[2]s, V0, %[2]s", product, bestGain)
	q.op("VMERGEVVM %s, %s, V0, %[2]s", fitted, rvvScale)
	q.number(q.trials[0]-q.trials[1], rvvNumber)
	q.op("FSUBS %s, F4, F4\n\tSUB $1, X6\n\tBGTZ X6, trial", rvvNumber)
	q.roundScale()
}

// sumProducts adds up value times level for every stride-th place, in the portable code's order, into a temporary.
func (q rvvQuantizer) sumProducts(first, stride, temporary int) {
	sum := rvvTemporary(temporary)
	if stride < 8 {
		q.sumProducts(first, 2*stride, temporary)
		q.sumProducts(first+stride, 2*stride, temporary+1)
		q.op("VFADDVV %s, %s, %[2]s", rvvTemporary(temporary+1), sum)
		return
	}
	values, levels := []string{rvvTemporary(4), rvvTemporary(5)}, []string{rvvTemporary(6), rvvTemporary(7)}
	q.op("VMVVI $0, %s", sum)
	for place := first; place < quantDepth; place += len(values) * stride {
		q.scaled(place, stride, values, levels)
		q.inPlace("VFADDVF "+rvvRounder+",", levels)
		q.inPlace("VFSUBVF "+rvvRounder+",", levels)
		for i, level := range levels {
			q.op("VFMULVV %s, %s, %[2]s\n\tVFMACCVV %[1]s, %[1]s, %[3]s", level, values[i], rvvSquares)
		}
		for _, product := range values {
			q.op("VFADDVV %s, %s, %[2]s", product, sum)
		}
	}
}

// inPlace applies an instruction to several vectors, so that none waits for its own last result.
func (q rvvQuantizer) inPlace(instruction string, vectors []string) {
	for _, vector := range vectors {
		q.op("%s %s, %[2]s", instruction, vector)
	}
}

// scaled loads values and brings them into the range of the levels.
func (q rvvQuantizer) scaled(first, stride int, values, levels []string) {
	for i, value := range values {
		q.load(first+i*stride, value)
	}
	for i, value := range values {
		q.op("VFMULVV %s, %s, %s", rvvInverse, value, levels[i])
	}
	if q.ofWeights() {
		q.inPlace("VFMAXVF "+rvvLowestLevel+",", levels)
		q.inPlace("VFMINVF "+rvvHighestLevel+",", levels)
	}
}

// round stores four levels at a time, as a word of each block.
func (q rvvQuantizer) round() {
	storeField := func(src, offset string) { q.op("ADD $%s, X10, X5\n\tVSSE32V %s, X15, (X5)", offset, src) }
	sum, levels := rvvTemporary(4), []string{rvvTemporary(0), rvvTemporary(1), rvvTemporary(2), rvvTemporary(3)}
	q.withNumber("VFRDIVVF", 1, rvvScale, rvvInverse)
	q.withNumber("VFMULVF", q.gain, rvvScale, rvvScale)
	storeField(rvvScale, "QuantBlock_Scale")
	q.op("VMVVI $0, %s\n\tMOV $0xff, X6", sum)
	for first := 0; first < quantDepth; first += len(levels) {
		q.scaled(first, 1, levels, levels)
		q.inPlace("VFCVTXFV", levels)
		for _, level := range levels {
			q.op("VADDVV %s, %s, %[2]s\n\tVANDVX X6, %[1]s, %[1]s", level, sum)
		}
		for i := 1; i < len(levels); i++ {
			q.op("VSLLVI $%d, %s, %[2]s", 8*i, levels[i])
		}
		for _, level := range levels[1:] {
			q.op("VORVV %s, %s, %[2]s", level, levels[0])
		}
		storeField(levels[0], fmt.Sprint(first))
	}
	q.op("VMULVX X13, %s, %[1]s", sum)
	storeField(sum, "QuantBlock_Offset")
}
