package main

import "math"

// neonQuantizer writes the NEON form of ukernel's quantize.go. A block lies in V0 to V7, and its levels in V8 to V15.
// Every other value fills all lanes of its register.
type neonQuantizer struct {
	*file
	quantization
}

const (
	neonBlockVectors = quantDepth / neonLanes
	neonLevels       = neonBlockVectors
)

const (
	neonScale = neonLevels + neonBlockVectors + iota
	neonInverse
	neonExtreme
	neonBestGain
	neonProduct
	neonSquares
	neonLowestLevel
	neonHighestLevel
	neonSpare
)

var (
	neonMin        = neonInstruction{"fmin v%d.4s, v%d.4s, v%d.4s", 0x4ea0f400}
	neonAbs        = neonInstruction{"fabs v%d.4s, v%d.4s", 0x4ea0f800}
	neonNegate     = neonInstruction{"fneg v%d.4s, v%d.4s", 0x6ea0f800}
	neonRound      = neonInstruction{"frintn v%d.4s, v%d.4s", 0x4e218800}
	neonFloatToInt = neonInstruction{"fcvtns v%d.4s, v%d.4s", 0x4e21a800}
)

// neonSwaps exchange each lane with the one 1 or 2 away.
var neonSwaps = []string{"VREV64 V%d.S4, V%d.S4", "VEXT $8, V%d.B16, V%[1]d.B16, V%d.B16"}

func neonQuantizers(decls *file) *file {
	asm := newFile("neon_quantize_arm64.gen.s")
	kinds := quantizations(nil, nil)
	quantizerTable(decls, "neon", "transformInStages(neonTransformStage, &neonMath)", kinds)
	for _, kind := range kinds {
		kind.declare(decls, asm, "neon", 0)
		neonQuantizer{asm, kind}.write()
	}
	neonTransformStage(decls, asm)
	return asm
}

// neonTransformStage writes the stage of ukernel's transformInStages.
func neonTransformStage(decls, asm *file) {
	const vectors = quantDepth / 2 / neonLanes
	declare(decls, asm, "neonTransformStage", stageSignature, 24)
	asm.op("MOVD dst+0(FP), R0\n\tMOVD src+8(FP), R1\n\tMOVD pairs+16(FP), R2\n\tADD R2<<2, R0, R3")
	asm.line("loop:")
	for i := range vectors {
		asm.op("VLD2.P 32(R1), [V%d.S4, V%d.S4]", 2*i, 2*i+1)
	}
	for i := range vectors {
		neonAdd.write(asm, 2*vectors+i, 2*i, 2*i+1)
		neonSub.write(asm, 3*vectors+i, 2*i, 2*i+1)
	}
	for i := 0; i < vectors; i += 2 {
		asm.op("FSTPQ.P (F%d, F%d), 32(R0)\n\tFSTPQ.P (F%d, F%d), 32(R3)", 2*vectors+i, 2*vectors+i+1, 3*vectors+i, 3*vectors+i+1)
	}
	asm.op("SUBS $%d, R2\n\tBGT loop\n\tRET", vectors*neonLanes)
}

func (q neonQuantizer) write() {
	q.op("MOVD dst+0(FP), R0\n\tMOVD src+8(FP), R1\n\tMOVD count+16(FP), R2\n\tMOVW %s, R3", q.offsetFactor())
	if q.hasNibbles() {
		q.number(lowestNibble, neonLowestLevel)
		q.number(highestNibble, neonHighestLevel)
	}
	q.line("block:")
	q.writeBlock(q)
	q.op("ADD $%d, R0\n\tSUBS $1, R2\n\tBGT block\n\tRET", q.stride())
}

func (q neonQuantizer) number(x float32, dst int) {
	q.op("MOVW $%#x, R4 // %g\n\tVDUP R4, V%d.S4", math.Float32bits(x), x, dst)
}

func (q neonQuantizer) withNumber(instruction neonInstruction, dst, src int, x float32) {
	q.number(x, neonSpare)
	instruction.write(q.file, dst, src, neonSpare)
}

// each applies an instruction to the block's worth of registers from src on, and leaves the results in the levels'.
func (q neonQuantizer) each(instruction neonInstruction, src int, operand ...int) {
	for i := range neonBlockVectors {
		instruction.write(q.file, append([]int{neonLevels + i, src + i}, operand...)...)
	}
}

// fold leaves an operation's result over all lanes in every lane.
func (q neonQuantizer) fold(instruction neonInstruction, register int) {
	for stage := 1; stage >= 0; stage-- {
		q.op(neonSwaps[stage], register, neonSpare)
		instruction.write(q.file, register, register, neonSpare)
	}
}

// combine applies an operation across the block's worth of registers from src on. It overwrites the levels.
func (q neonQuantizer) combine(instruction neonInstruction, dst, src int) {
	for count := neonBlockVectors / 2; count > 1; count, src = count/2, neonLevels {
		for i := range count {
			instruction.write(q.file, neonLevels+i, src+i, src+i+count)
		}
	}
	instruction.write(q.file, dst, src, src+1)
	q.fold(instruction, dst)
}

func (q neonQuantizer) loadValues() {
	for i := 0; i < neonBlockVectors; i += 2 {
		if i*neonLanes < q.depth() {
			q.op("FLDPQ.P 32(R1), (F%d, F%d)", i, i+1)
		} else {
			neonZero(q.file, i)
			neonZero(q.file, i+1)
		}
	}
}

func (q neonQuantizer) loadScale() {
	q.op("FMOVS QuantBlock_Scale(R0), F%d\n\tVDUP V%[1]d.S[0], V%[1]d.S4", neonScale)
}

func (q neonQuantizer) storeScale() { q.op("FMOVS F%d, QuantBlock_Scale(R0)", neonScale) }

func (q neonQuantizer) leastScale() {
	q.each(neonAbs, 0)
	q.combine(neonMax, neonScale, neonLevels)
	q.withNumber(neonMul, neonScale, neonScale, 1.0/127)
	q.withNumber(neonAdd, neonScale, neonScale, tinyScale)
}

// keepIf copies src to dst if the last comparison, in the spare register, held.
func (q neonQuantizer) keepIf(src, dst int) {
	q.op("VBIT V%d.B16, V%d.B16, V%d.B16", neonSpare, src, dst)
}

func (q neonQuantizer) fitNibbles() {
	const lowest, fitted, gain = neonProduct, neonSquares, neonProduct
	q.combine(neonMax, neonExtreme, 0)
	q.combine(neonMin, lowest, 0)
	neonNegate.write(q.file, neonSpare, lowest)
	neonGreater.write(q.file, neonSpare, neonSpare, neonExtreme)
	q.keepIf(lowest, neonExtreme)
	q.withNumber(neonAdd, neonExtreme, neonExtreme, tinyScale)
	q.withNumber(neonMul, neonScale, neonExtreme, 1.0/lowestNibble)
	neonZero(q.file, neonBestGain)
	for _, level := range nibbleTrials {
		q.scaleBy(level, neonExtreme)
		q.each(neonRound, neonLevels)
		q.sumProducts()
		neonDiv.write(q.file, fitted, neonProduct, neonSquares)
		neonMul.write(q.file, gain, fitted, neonProduct)
		neonGreater.write(q.file, neonSpare, gain, neonBestGain)
		q.keepIf(fitted, neonScale)
		q.keepIf(gain, neonBestGain)
	}
}

// scaleBy multiplies the values by a quotient, and brings them into the range of the levels.
func (q neonQuantizer) scaleBy(dividend float32, divisor int) {
	q.number(dividend, neonInverse)
	neonDiv.write(q.file, neonInverse, neonInverse, divisor)
	q.each(neonMul, 0, neonInverse)
	if q.hasNibbles() {
		q.each(neonMax, neonLevels, neonLowestLevel)
		q.each(neonMin, neonLevels, neonHighestLevel)
	}
}

// sumProducts adds up the levels' squares, and values times levels in the portable code's order: as eight lanes.
func (q neonQuantizer) sumProducts() {
	neonZero(q.file, neonSquares)
	for i := range neonBlockVectors {
		q.op("VFMLA V%d.S4, V%[1]d.S4, V%d.S4", neonLevels+i, neonSquares)
		neonMul.write(q.file, neonLevels+i, neonLevels+i, i)
	}
	for i := 2; i < neonBlockVectors; i++ {
		neonAdd.write(q.file, neonLevels+i%2, neonLevels+i%2, neonLevels+i)
	}
	neonAdd.write(q.file, neonProduct, neonLevels, neonLevels+1)
	q.fold(neonAdd, neonProduct)
	q.fold(neonAdd, neonSquares)
}

func (q neonQuantizer) round() {
	narrow := func(arrangement string, count int) {
		for i := range count {
			q.op("VUZP1 V%d.%s, V%d.%[2]s, V%[4]d.%[2]s", neonLevels+2*i+1, arrangement, neonLevels+2*i, neonLevels+i)
		}
	}
	q.scaleBy(1, neonScale)
	q.each(neonFloatToInt, neonLevels)
	narrow("H8", 4)
	q.op("VADD V%d.H8, V%d.H8, V0.H8\n\tVADD V%d.H8, V%d.H8, V1.H8", neonLevels, neonLevels+1, neonLevels+2, neonLevels+3)
	narrow("B16", 2)
	q.op("FSTPQ (F%d, F%d), (R0)", neonLevels, neonLevels+1)
	q.op("VADD V1.H8, V0.H8, V0.H8\n\tVADDV V0.H8, V0\n\tFMOVS F0, R4\n\tSXTH R4, R4\n\tMULW R3, R4\n\tMOVW R4, QuantBlock_Offset(R0)")
}
