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
	neonSigns // of the transform's first two stages, in this register and the next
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
	quantizerTable(decls, "neon", "", quantizations)
	for _, kind := range quantizations {
		declare(decls, asm, kind.function("neon"), quantizerSignature, 28)
		neonQuantizer{asm, kind}.write()
	}
	plus, minus := math.Float32bits(1), math.Float32bits(-1)
	data(asm, "signs", []uint32{plus, minus, plus, minus, plus, plus, minus, minus})
	return asm
}

func (q neonQuantizer) write() {
	q.op("MOVD dst+0(FP), R0\n\tMOVD src+8(FP), R1\n\tMOVD blocks+16(FP), R2\n\tMOVW offsetFactor+24(FP), R3")
	q.op("MOVD $signs<>(SB), R4\n\tFLDPQ (R4), (F%d, F%d)", neonSigns, neonSigns+1)
	if q.ofWeights() {
		q.number(q.lowestLevel, neonLowestLevel)
		q.number(q.highestLevel(), neonHighestLevel)
	}
	q.line("block:")
	q.writeBlock(q)
	q.op("ADD $%d, R0\n\tSUBS $1, R2\n\tBGT block\n\tRET", quantBlockBytes)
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

func (q neonQuantizer) loadPlain() {
	for i := 0; i < neonBlockVectors; i += 2 {
		if i*neonLanes < q.plainDepth {
			q.op("FLDPQ.P 32(R1), (F%d, F%d)", i, i+1)
		} else {
			neonZero(q.file, i)
			neonZero(q.file, i+1)
		}
	}
}

// hadamard moves the block between its own registers and the levels' at each of the five stages.
func (q neonQuantizer) hadamard() {
	from, to := neonLevels, 0
	for i := 0; i < neonBlockVectors; i += 2 {
		q.op("FLDPQ.P 32(R1), (F%d, F%d)", from+i, from+i+1)
	}
	for stage, swap := range neonSwaps {
		for i := range neonBlockVectors {
			q.op(swap, from+i, to+i)
		}
		for i := range neonBlockVectors {
			q.op("VFMLA V%d.S4, V%d.S4, V%d.S4", neonSigns+stage, from+i, to+i)
		}
		from, to = to, from
	}
	for distance := 1; distance < neonBlockVectors; distance *= 2 {
		for i := range neonBlockVectors {
			if j := i + distance; i&distance == 0 {
				neonAdd.write(q.file, to+i, from+i, from+j)
				neonSub.write(q.file, to+j, from+i, from+j)
			}
		}
		from, to = to, from
	}
}

// roundScale adds to the bits of a scale that is a number, and cuts it to an f16's precision.
func (q neonQuantizer) roundScale() {
	q.op("FMOVS F%d, R4\n\tADDW $%#x, R4, R5\n\tFCMPS F%[1]d, F%[1]d\n\tCSELW VS, R4, R5, R4", neonScale, f16Half)
	q.op("ANDW $%#x, R4\n\tVDUP R4, V%d.S4", 1<<32-1<<f16Dropped, neonScale)
}

func (q neonQuantizer) activationScale() {
	q.each(neonAbs, 0)
	q.combine(neonMax, neonScale, neonLevels)
	q.withNumber(neonMul, neonScale, neonScale, 1.0/127)
	q.withNumber(neonAdd, neonScale, neonScale, tinyScale)
}

// keepIf copies src to dst if the last comparison, in the spare register, held.
func (q neonQuantizer) keepIf(src, dst int) {
	q.op("VBIT V%d.B16, V%d.B16, V%d.B16", neonSpare, src, dst)
}

func (q neonQuantizer) weightScale() {
	const lowest, fitted, gain = neonProduct, neonSquares, neonProduct
	q.combine(neonMax, neonExtreme, 0)
	q.combine(neonMin, lowest, 0)
	neonNegate.write(q.file, neonSpare, lowest)
	neonGreater.write(q.file, neonSpare, neonSpare, neonExtreme)
	q.keepIf(lowest, neonExtreme)
	q.withNumber(neonAdd, neonExtreme, neonExtreme, tinyScale)
	q.withNumber(neonMul, neonScale, neonExtreme, 1/q.lowestLevel)
	neonZero(q.file, neonBestGain)
	for _, level := range q.trials {
		q.scaleBy(level, neonExtreme)
		q.each(neonRound, neonLevels)
		q.sumProducts()
		neonDiv.write(q.file, fitted, neonProduct, neonSquares)
		neonMul.write(q.file, gain, fitted, neonProduct)
		neonGreater.write(q.file, neonSpare, gain, neonBestGain)
		q.keepIf(fitted, neonScale)
		q.keepIf(gain, neonBestGain)
	}
	q.roundScale()
}

// scaleBy multiplies the values by a quotient, and brings them into the range of the levels.
func (q neonQuantizer) scaleBy(dividend float32, divisor int) {
	q.number(dividend, neonInverse)
	neonDiv.write(q.file, neonInverse, neonInverse, divisor)
	q.each(neonMul, 0, neonInverse)
	if q.ofWeights() {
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
	q.withNumber(neonMul, neonScale, neonScale, q.gain)
	q.op("FMOVS F%d, QuantBlock_Scale(R0)", neonScale)
	q.each(neonFloatToInt, neonLevels)
	narrow("H8", 4)
	q.op("VADD V%d.H8, V%d.H8, V0.H8\n\tVADD V%d.H8, V%d.H8, V1.H8", neonLevels, neonLevels+1, neonLevels+2, neonLevels+3)
	narrow("B16", 2)
	q.op("FSTPQ (F%d, F%d), (R0)", neonLevels, neonLevels+1)
	q.op("VADD V1.H8, V0.H8, V0.H8\n\tVADDV V0.H8, V0\n\tFMOVS F0, R4\n\tSXTH R4, R4\n\tMULW R3, R4\n\tMOVW R4, QuantBlock_Offset(R0)")
}
