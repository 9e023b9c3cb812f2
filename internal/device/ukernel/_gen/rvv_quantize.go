package main

import (
	"fmt"
	"math"
)

// rvvQuantizer writes the RVV form of ukernel's quantize.go. Each lane has a block to itself, so nothing crosses lanes
// and any VLEN will do. The values wait on the stack, a vector for each place in the block.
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
	kinds := quantizations([]string{fourLimit}, []string{normLimit})
	quantizerTable(decls, "rvv", "transformInStages(rvvTransformStage, &rvvMath)", kinds)
	for _, kind := range kinds {
		kind.declare(decls, asm, "rvv", rvvStackBytes)
		rvvQuantizer{asm, kind}.write()
	}
	rvvTransformStage(decls, asm)
	return asm
}

// rvvTransformStage writes the stage of ukernel's transformInStages.
func rvvTransformStage(decls, asm *file) {
	declare(decls, asm, "rvvTransformStage", stageSignature, 24)
	asm.op("MOV dst+0(FP), X10\n\tMOV src+8(FP), X11\n\tMOV pairs+16(FP), X12\n\tSLL $2, X12, X5\n\tADD X5, X10, X13")
	asm.line("loop:")
	asm.op("VSETVLI X12, %s, X5\n\tVLSEG2E32V (X11), V0\n\tVFADDVV V4, V0, V8\n\tVFSUBVV V4, V0, V12", rvvWords)
	asm.op("VSE32V V8, (X10)\n\tVSE32V V12, (X13)\n\tSUB X5, X12\n\tSLL $2, X5")
	asm.op("ADD X5, X10\n\tADD X5, X13\n\tADD X5, X11\n\tADD X5, X11\n\tBGTZ X12, loop\n\tRET")
}

func (q rvvQuantizer) write() {
	loadFactor := map[bool]string{true: "MOVW", false: "MOV"}[q.field == wholeBlocks]
	q.op("MOV dst+0(FP), X10\n\tMOV src+8(FP), X11\n\tMOV count+16(FP), X12\n\t%s %s, X13", loadFactor, q.offsetFactor())
	q.op("MOV $%d, X15\n\tMOV $%d, X16\n\tMOV $vectors-%d(SP), X17", q.stride(), 4*q.depth(), rvvStackBytes)
	if q.hasNibbles() {
		q.number(lowestNibble, rvvLowestLevel)
		q.number(highestNibble, rvvHighestLevel)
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

// loadValues multiplies the values by 0 and adds them up for the scale, which keeps any NaN: the highest and lowest would lose it.
func (q rvvQuantizer) loadValues() {
	const nan = rvvSquares
	q.op("VMVVI $0, %s\n\tFMVWX X0, %s", nan, rvvNumber)
	for place := range quantDepth {
		x := rvvTemporary(place % 8)
		if place < q.depth() {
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

// keep stores a value, and counts it towards the highest and the lowest.
func (q rvvQuantizer) keep(x string, place int) {
	q.store(x, place)
	if place == 0 {
		q.op("VMVVV %s, %s\n\tVMVVV %[1]s, %[3]s", x, rvvHighest, rvvLowest)
	} else {
		q.op("VFMAXVV %s, %s, %[2]s\n\tVFMINVV %[1]s, %[3]s, %[3]s", x, rvvHighest, rvvLowest)
	}
}

func (q rvvQuantizer) loadScale() {
	q.op("ADD $QuantBlock_Scale, X10, X5\n\tVLSE32V (X5), X15, %s", rvvScale)
}

func (q rvvQuantizer) storeScale() { q.storeField(rvvScale, "QuantBlock_Scale") }

func (q rvvQuantizer) storeField(src, offset string) {
	q.op("ADD $%s, X10, X5\n\tVSSE32V %s, X15, (X5)", offset, src)
}

func (q rvvQuantizer) leastScale() {
	q.op("VFNEGV %s, %[1]s\n\tVFMAXVV %[1]s, %s, %s", rvvLowest, rvvHighest, rvvScale)
	four := []string{rvvTemporary(0), rvvTemporary(1), rvvTemporary(2), rvvTemporary(3)}
	for first := 0; first < quantDepth && q.has(fourLimit); first += len(four) {
		for i, value := range four {
			q.load(first+i, value)
		}
		q.inPlace("VFABSV", four)
		q.op("VFADDVV %s, %s, %[2]s\n\tVFADDVV %s, %s, %[4]s\n\tVFADDVV %[4]s, %[2]s, %[2]s", four[1], four[0], four[3], four[2])
		q.withNumber("VFMULVF", shareOfFour, four[0], four[0])
		q.op("VFMAXVV %s, %s, %[2]s", four[0], rvvScale)
	}
	for lane := 0; lane < len(laneStarts) && q.has(normLimit); lane++ {
		q.op("VFMAXVV %s, %s, %[2]s", q.laneNorm(laneStarts[lane]), rvvScale)
	}
	q.withNumber("VFMULVF", 1.0/127, rvvScale, rvvScale)
	q.withNumber("VFADDVF", tinyScale, rvvScale, rvvScale)
	q.op("VFADDVV %s, %s, %[2]s", rvvSquares, rvvScale)
}

// laneNorm returns the temporary that it leaves a lane's share in. It adds in the portable code's order.
func (q rvvQuantizer) laneNorm(first int) string {
	var squares []string
	for i, step := range laneSteps {
		squares = append(squares, rvvTemporary(i))
		q.load(first+step, squares[i])
	}
	for _, square := range squares {
		q.op("VFMULVV %s, %[1]s, %[1]s", square)
	}
	for _, pair := range [][2]int{{0, 4}, {1, 5}, {2, 6}, {3, 7}, {0, 1}, {2, 3}, {0, 2}} {
		q.op("VFADDVV %s, %s, %[2]s", squares[pair[1]], squares[pair[0]])
	}
	q.op("VFSQRTV %s, %[1]s", squares[0])
	q.withNumber("VFMULVF", shareOfNorm, squares[0], squares[0])
	return squares[0]
}

// fitNibbles has the trial's level in F4, and counts the trials in X6.
func (q rvvQuantizer) fitNibbles() {
	const extreme, bestGain = rvvHighest, rvvLowest
	product, fitted := rvvTemporary(0), rvvTemporary(1)
	q.op("VFNEGV %s, %s\n\tVMFLTVV %[2]s, %s, V0\n\tVMERGEVVM %[1]s, %[3]s, V0, %[3]s", rvvLowest, fitted, rvvHighest)
	q.withNumber("VFADDVF", tinyScale, extreme, extreme)
	q.withNumber("VFMULVF", 1.0/lowestNibble, extreme, rvvScale)
	q.number(nibbleTrials[0], "F4")
	q.op("VMVVI $0, %s\n\tMOV $%d, X6", bestGain, len(nibbleTrials))
	q.line("trial:")
	q.op("VFRDIVVF F4, %s, %s\n\tVMVVI $0, %s", extreme, rvvInverse, rvvSquares)
	q.sumProducts(0, 1, 0)
	q.op("VFDIVVV %s, %s, %s\n\tVFMULVV %[3]s, %[2]s, %[2]s", rvvSquares, product, fitted)
	q.op("VMFLTVV %s, %s, V0\n\tVMERGEVVM %[1]s, %[2]s, V0, %[2]s", product, bestGain)
	q.op("VMERGEVVM %s, %s, V0, %[2]s", fitted, rvvScale)
	q.number(nibbleTrials[0]-nibbleTrials[1], rvvNumber)
	q.op("FSUBS %s, F4, F4\n\tSUB $1, X6\n\tBGTZ X6, trial", rvvNumber)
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
	if q.hasNibbles() {
		q.inPlace("VFMAXVF "+rvvLowestLevel+",", levels)
		q.inPlace("VFMINVF "+rvvHighestLevel+",", levels)
	}
}

// round stores four levels at a time, as a word of each block.
func (q rvvQuantizer) round() {
	sum, levels := rvvTemporary(4), []string{rvvTemporary(0), rvvTemporary(1), rvvTemporary(2), rvvTemporary(3)}
	q.withNumber("VFRDIVVF", 1, rvvScale, rvvInverse)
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
		q.storeField(levels[0], fmt.Sprint(first))
	}
	q.op("VMULVX X13, %s, %[1]s", sum)
	q.storeField(sum, "QuantBlock_Offset")
}
