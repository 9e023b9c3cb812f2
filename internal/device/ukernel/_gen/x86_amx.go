package main

import (
	"fmt"
	"slices"
)

// An AMX register has up to 16 rows of 64 bytes. A tile is one or two registers high and two wide: its sums are in the first
// four, its activations in the next two and its weights in the last two.
const (
	amxRows, amxRowBytes = 16, 64
	amxActivations       = 4
	amxWeights           = 6
	// amxPanelStride is between a panel's words, of four integers or two bf16 for each column.
	amxPanelStride = panelVectors * amxRowBytes
	amxStepBytes   = amxRows * amxPanelStride
	// amxPieces of bf16 add up to a float32.
	amxPieces = 3
)

// amxInstruction is one of the 0F38 map, all of which Go's assembler lacks.
type amxInstruction struct {
	mnemonic       string
	prefix, opcode int
}

const noPrefix, prefix66, prefixF3, prefixF2 = 0, 1, 2, 3

var (
	amxConfigure = amxInstruction{"LDTILECFG", noPrefix, 0x49}
	amxRelease   = amxInstruction{"TILERELEASE", noPrefix, 0x49}
	amxZero      = amxInstruction{"TILEZERO", prefixF2, 0x49}
	amxLoad      = amxInstruction{"TILELOADD", prefixF2, 0x4b}
	amxLoadOnce  = amxInstruction{"TILELOADDT1", prefix66, 0x4b} // leaves the first-level cache to the weights
	amxStore     = amxInstruction{"TILESTORED", prefixF3, 0x4b}
	amxDotBytes  = amxInstruction{"TDPBSUD", prefixF3, 0x5e}
	amxDotBF16   = amxInstruction{"TDPBF16PS", prefixF3, 0x5c}
)

func (i amxInstruction) write(f *file, operands string, index, base, third int, rest ...int) {
	const vex, map0F38 = 0xc4, 0b10
	var text string
	for _, b := range append([]int{vex, 1<<7 | (^index>>3&1)<<6 | (^base>>3&1)<<5 | map0F38, (^third&15)<<3 | i.prefix, i.opcode}, rest...) {
		text += fmt.Sprintf("BYTE $%#02x; ", b)
	}
	f.op("%s // %s %s", text[:len(text)-2], i.mnemonic, operands)
}

// onRegisters takes them in Intel's order: the destination first.
func (i amxInstruction) onRegisters(f *file, registers ...int) {
	r := append(slices.Clone(registers), 0, 0, 0)
	i.write(f, fmt.Sprint(registers), 0, 0, r[2], 0xc0|r[0]<<3|r[1])
}

// onRows addresses rows that lie a stride apart. The stride "SP" stands for none.
func (i amxInstruction) onRows(f *file, register, offset int, base, stride string) {
	names := []string{"AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}
	b, s := slices.Index(names, base), slices.Index(names, stride)
	const longOffset, indexed = 0b10 << 6, 0b100
	i.write(f, fmt.Sprintf("[%d], %d(%s)(%s*1)", register, offset, base, stride), s, b, 0,
		longOffset|register<<3|indexed, s&7<<3|b&7, offset&0xff, offset>>8, 0, 0)
}

// amxStrip writes a function that covers one tile below another, and holds the unit's registers for no longer than it
// runs: a goroutine may be on another thread by its next call. The general registers are:
//
//	DI        the Tile, with the tiles left
//	AX, R8    the upper and lower half's activations, with their stride in DX
//	BX        the panel, with its stride in R10
//	SI, R13   the prefetch address and its step
//	CX        the depth done
type amxStrip struct {
	*file
	halves int
}

func amxFile(decls *file) *file {
	asm := newFile("amx_amd64.gen.s")
	for halves := 1; halves <= 2; halves++ {
		s := amxStrip{asm, halves}
		s.write(decls, "Q8", halves*amxRows*amxPanelStride+cacheLine, s.sumLongBlocks)
		s.write(decls, "BF16Dot", 0, func() { s.sumFloats(1) })
		s.write(decls, "BF16", 0, func() { s.sumFloats(amxPieces) })
	}
	amxSplit(decls, asm)
	amxPeak(decls, asm)
	return asm
}

func (s amxStrip) write(decls *file, format string, frameBytes int, tile func()) {
	declareWithFrame(decls, s.file, fmt.Sprintf("amx%sStrip%d", format, s.halves*amxRows), "(t *Tile)", frameBytes, 8)
	s.op("MOVQ t+0(FP), DI\n\tMOVQ Tile_config(DI), AX")
	amxConfigure.onRows(s.file, 0, 0, "AX", "SP")
	s.op("MOVQ Tile_AStride(DI), DX\n\tMOVQ $%d, R10", amxPanelStride)
	s.op("MOVQ Tile_Prefetch(DI), SI\n\tMOVQ Tile_PrefetchStep(DI), R13")
	s.line("tile:")
	s.op("MOVQ Tile_A(DI), AX\n\tIMUL3Q $%d, DX, R8\n\tADDQ AX, R8\n\tMOVQ Tile_B(DI), BX\n\tXORL CX, CX", amxRows)
	tile()
	s.op("DECQ Tile_tiles(DI)\n\tJEQ done")
	for _, matrix := range []string{"A", "C"} {
		s.op("IMUL3Q $%d, Tile_%sStride(DI), AX\n\tADDQ AX, Tile_%[2]s(DI)", s.halves*amxRows, matrix)
	}
	s.op("JMP tile")
	s.line("done:")
	amxRelease.onRegisters(s.file)
	leave(s.file)
}

func (s amxStrip) eachSum(emit func(sum, half, vector int)) {
	for sum := range s.halves * panelVectors {
		emit(sum, sum/panelVectors, sum%panelVectors)
	}
}

func (s amxStrip) clearSums() { s.eachSum(func(sum, _, _ int) { amxZero.onRegisters(s.file, sum) }) }

// step multiplies a register of weights for each vector by so many of activations for each half, and moves on.
func (s amxStrip) step(dot amxInstruction, pieces, depth int) {
	for piece := range pieces {
		s.eachSum(func(sum, half, vector int) {
			if vector == 0 {
				amxLoadOnce.onRows(s.file, amxActivations+half, piece*amxRowBytes, []string{"AX", "R8"}[half], "DX")
			}
			if piece == 0 && half == 0 {
				amxLoad.onRows(s.file, amxWeights+vector, vector*amxRowBytes, "BX", "R10")
			}
			dot.onRegisters(s.file, sum, amxActivations+half, amxWeights+vector)
		})
	}
	for range amxStepBytes / (2 * cacheLine) {
		s.op("PREFETCHT1 (SI)\n\tADDQ R13, SI")
	}
	s.op("ADDQ $%d, AX\n\tADDQ $%[1]d, R8\n\tADDQ $%d, BX\n\tADDQ $%d, CX", pieces*amxRowBytes, amxStepBytes, depth)
}

// sumFloats has the halves' rows of C in R11 and R12, with their stride in R9.
func (s amxStrip) sumFloats(pieces int) {
	moveSums := func(instruction amxInstruction) {
		s.eachSum(func(sum, half, vector int) {
			instruction.onRows(s.file, sum, vector*amxRowBytes, []string{"R11", "R12"}[half], "R9")
		})
	}
	s.op("MOVQ Tile_C(DI), R11\n\tMOVQ Tile_CStride(DI), R9\n\tIMUL3Q $%d, R9, R12\n\tADDQ R11, R12", amxRows)
	s.clearSums()
	s.op("CMPB Tile_Accumulate(DI), $0\n\tJEQ step")
	moveSums(amxLoad)
	s.line("step:")
	s.step(amxDotBF16, pieces, amxRowBytes/2)
	s.op("CMPQ CX, Tile_Depth(DI)\n\tJLT step")
	moveSums(amxStore)
}

// sumLongBlocks takes each block's sums through the stack, and scales them as x86LongTile does. R11 points at the block's
// activations and R12 at its weights' scales. K1 is empty until C holds something to add to.
func (s amxStrip) sumLongBlocks() {
	const scales, offset, scale, sum, c = 0, 2, 3, 4, 5
	s.op("MOVBLZX Tile_Accumulate(DI), R9\n\tNEGL R9\n\tKMOVW R9, K1")
	s.line("block:")
	s.op("MOVQ AX, R11\n\tMOVQ BX, R12\n\tADDQ $%d, BX", q8.headerBytes()*panelVectors*avx512.lanes)
	s.clearSums()
	s.line("step:")
	s.step(amxDotBytes, 1, amxRowBytes)
	s.op("CMPQ CX, Tile_Depth(DI)\n\tJGE close\n\tTESTQ $%d, CX\n\tJNE step", longDepth-1)
	s.line("close:")
	s.op("LEAQ %d(SP), R15\n\tANDQ $-%d, R15", cacheLine-1, cacheLine)
	s.eachSum(func(sum, half, vector int) {
		amxStore.onRows(s.file, sum, half*amxStepBytes+vector*amxRowBytes, "R15", "R10")
	})
	s.op("VMOVUPS (R12), Z%d\n\tVMOVUPS %d(R12), Z%d", scales, amxRowBytes, scales+1)
	s.op("MOVQ Tile_C(DI), R14\n\tMOVQ Tile_rows(DI), R9")
	s.line("row:")
	s.op("VPBROADCASTD wholeBlock_offset(R11), Z%d\n\tVBROADCASTSS wholeBlock_scale(R11), Z%d", offset, scale)
	for vector := range panelVectors {
		s.op("VPADDD %d(R15), Z%d, Z%d\n\tVCVTDQ2PS Z%[3]d, Z%[3]d", vector*amxRowBytes, offset, sum)
		s.op("VMULPS Z%d, Z%d, Z%[2]d\n\tVMOVUPS.Z %d(R14), K1, Z%d", scales+vector, sum, vector*amxRowBytes, c)
		s.op("VFMADD213PS Z%d, Z%d, Z%d\n\tVMOVUPS Z%[3]d, %d(R14)", c, scale, sum, vector*amxRowBytes)
	}
	s.op("ADDQ DX, R11\n\tADDQ R10, R15\n\tADDQ Tile_CStride(DI), R14\n\tDECQ R9\n\tJGT row")
	s.op("KXNORW K1, K1, K1\n\tADDQ $(wholeBlock__size-%d), AX\n\tADDQ $(wholeBlock__size-%[1]d), R8", longDepth)
	s.op("CMPQ CX, Tile_Depth(DI)\n\tJLT block")
}

// amxSplit writes the function that cuts each run of 32 floats into three of bf16: their high halves, then those of what is
// left, and then the rest, which bf16 holds exactly.
func amxSplit(decls, asm *file) {
	declare(decls, asm, "amxSplit", "(dst *byte, src *float32, runs int)", 24)
	asm.op("MOVQ dst+0(FP), DI\n\tMOVQ src+8(FP), SI\n\tMOVQ runs+16(FP), CX")
	asm.op("MOVL $0xffff0000, AX\n\tVPBROADCASTD AX, Z6\n\tVMOVUPS highHalves<>(SB), Z7")
	asm.line("run:")
	asm.op("VMOVUPS (SI), Z0\n\tVMOVUPS 64(SI), Z1")
	for piece := range amxPieces {
		asm.op("VMOVAPS Z7, Z2\n\tVPERMI2W Z1, Z0, Z2\n\tVMOVUPS Z2, %d(DI)", piece*amxRowBytes)
		for vector := 0; vector < 2 && piece < amxPieces-1; vector++ {
			asm.op("VANDPS Z6, Z%d, Z3\n\tVSUBPS Z3, Z%[1]d, Z%[1]d", vector)
		}
	}
	asm.op("ADDQ $128, SI\n\tADDQ $%d, DI\n\tDECQ CX\n\tJGT run", amxPieces*amxRowBytes)
	leave(asm)
	var odd []uint32
	for word := range uint32(avx512.lanes) {
		odd = append(odd, (4*word+3)<<16|(4*word+1))
	}
	data(asm, "highHalves", odd)
}

// amxPeak is x86's peak for the unit.
func amxPeak(decls, asm *file) {
	s := amxStrip{asm, 2}
	decls.line("\nconst amxPeakOps = %d", 2*s.halves*panelVectors*amxRows*amxRows*amxRowBytes)
	declare(decls, asm, "amxPeak", "(rounds int)", 8)
	asm.op("MOVQ rounds+0(FP), CX\n\tLEAQ ·amxConfigs+%d(SB), AX", s.halves*amxRows*cacheLine)
	amxConfigure.onRows(asm, 0, 0, "AX", "SP")
	asm.line("loop:")
	s.eachSum(func(sum, half, vector int) { amxDotBytes.onRegisters(asm, sum, amxActivations+half, amxWeights+vector) })
	asm.op("DECQ CX\n\tJGT loop")
	amxRelease.onRegisters(asm)
	asm.op("RET")
}
