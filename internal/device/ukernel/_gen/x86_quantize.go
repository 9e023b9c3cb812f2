package main

import "math"

// x86Quantizer writes the AVX2 form of ukernel's quantize.go, which both x86 tables use. A block lies in Y0 to Y3,
// its scale in Y4 and its levels in Y5 to Y8.
type x86Quantizer struct {
	*file
	quantization
	constants *constants
}

func quantizers(decls *file) *file {
	asm := newFile("avx2_quantize_amd64.gen.s")
	var table constants
	kinds := append(quantizations([]string{pairLimit}, []string{normLimit, normLimit + "|" + pairLimit}), quantization{field: roundInLanes})
	quantizerTable(decls, "avx2", "avx2Transform", kinds)
	for _, kind := range kinds {
		kind.declare(decls, asm, "avx2", 0)
		x86Quantizer{asm, kind, &table}.write()
	}
	x86Transforms(decls, asm, &table)
	var trials []uint32
	for _, level := range nibbleTrials {
		trials = append(trials, math.Float32bits(level))
	}
	data(asm, "trials", trials)
	data(asm, "packedOrder", []uint32{0, 4, 1, 5, 2, 6, 3, 7})
	data(asm, "constants", table)
	return asm
}

func (q x86Quantizer) write() {
	q.op("MOVQ dst+0(FP), DI\n\tMOVQ src+8(FP), SI\n\tMOVQ count+16(FP), CX\n\tMOVL %s, DX", q.offsetFactor())
	if q.hasNibbles() {
		q.number(lowestNibble, 10)
		q.number(highestNibble, 11)
	}
	q.line("block:")
	q.writeBlock(q)
	q.op("ADDQ $%d, SI\n\tADDQ $%d, DI\n\tDECQ CX\n\tJGT block", 4*q.depth(), q.stride())
	leave(q.file)
}

func (q x86Quantizer) bits(bits uint32, dst int) {
	q.op("VBROADCASTSS %s, Y%d", q.constants.address(bits), dst)
}

func (q x86Quantizer) number(x float32, dst int) { q.bits(math.Float32bits(x), dst) }

// swaps exchange each lane with the one 1, 2 or 4 away.
var swaps = []string{"VPERMILPS $0xb1, Y%d, Y%d", "VPERMILPS $0x4e, Y%d, Y%d", "VPERMPD $0x4e, Y%d, Y%d"}

// fold leaves an operation's result over all lanes in every lane.
func (q x86Quantizer) fold(mnemonic string, reg, scratch int) {
	for stage := 2; stage >= 0; stage-- {
		q.op(swaps[stage], reg, scratch)
		q.op("%s Y%d, Y%d, Y%[3]d", mnemonic, scratch, reg)
	}
}

// combine applies an operation across the four registers from first on, and then across lanes.
func (q x86Quantizer) combine(mnemonic string, first, dst int) {
	const scratch = 9
	q.op("%s Y%d, Y%d, Y%d\n\t%[1]s Y%[5]d, Y%d, Y%d", mnemonic, first, first+1, dst, first+2, first+3, scratch)
	q.op("%s Y%d, Y%d, Y%[3]d", mnemonic, scratch, dst)
	q.fold(mnemonic, dst, scratch)
}

func (q x86Quantizer) loadValues() {
	for reg := range 4 {
		if 8*reg < q.depth() {
			q.op("VMOVUPS %d(SI), Y%d", 32*reg, reg)
		} else {
			q.op("VXORPS Y%d, Y%[1]d, Y%[1]d", reg)
		}
	}
}

func (q x86Quantizer) leastScale() {
	q.bits(1<<31-1, 9)
	for reg := range 4 {
		q.op("VANDPS Y9, Y%d, Y%d", reg, 5+reg)
	}
	for half := 0; half < 2 && q.has(pairLimit); half++ {
		q.op("VHADDPS Y%d, Y%d, Y10\n\tVANDPS Y9, Y10, Y10\n\tVPMAXSD Y10, Y%d, Y%[3]d", 2*half+1, 2*half, 5+half)
	}
	if q.has(normLimit) {
		q.laneNorms()
		q.op("VPMAXSD Y10, Y7, Y7")
	}
	q.combine("VPMAXSD", 5, 4)
	q.number(1.0/127, 9)
	q.number(tinyScale, 10)
	q.op("VMULPS Y9, Y4, Y4\n\tVADDPS Y10, Y4, Y4")
}

// laneNorms leaves the four lanes' shares in the low half of Y10, and zeros above.
func (q x86Quantizer) laneNorms() {
	for half := range 2 {
		q.op("VMULPS Y%d, Y%[1]d, Y%d\n\tVMULPS Y%d, Y%[3]d, Y12\n\tVADDPS Y12, Y%[2]d, Y%[2]d", 2*half, 10+half, 2*half+1)
	}
	q.number(shareOfNorm, 12)
	q.op("VHADDPS Y11, Y10, Y10\n\tVEXTRACTF128 $1, Y10, X11\n\tVADDPS X11, X10, X10\n\tVSQRTPS X10, X10\n\tVMULPS X12, X10, X10")
}

func (q x86Quantizer) loadScale()  { q.op("VBROADCASTSS QuantBlock_Scale(DI), Y4") }
func (q x86Quantizer) storeScale() { q.op("VMOVSS X4, QuantBlock_Scale(DI)") }

// level rounds the values in one register, times the inverse scale in Y9, to the range in Y10 and Y11.
func (q x86Quantizer) level(reg, dst int) {
	q.op("VMULPS Y9, Y%d, Y%d\n\tVMAXPS Y10, Y%[2]d, Y%[2]d\n\tVMINPS Y11, Y%[2]d, Y%[2]d", reg, dst)
}

// fitNibbles fits the four trials side by side: apart, each would wait for its own sums and divisions.
func (q x86Quantizer) fitNibbles() {
	q.combine("VMAXPS", 0, 12)
	q.combine("VMINPS", 0, 6)
	q.op("VXORPS Y5, Y5, Y5\n\tVSUBPS Y6, Y5, Y7\n\tVCMPPS $%#x, Y7, Y12, Y7\n\tVBLENDVPS Y7, Y6, Y12, Y12", less)
	q.number(tinyScale, 9)
	q.number(1.0/lowestNibble, 4)
	q.op("VADDPS Y9, Y12, Y12\n\tVMULPS X12, X4, X4\n\tVMOVSS X4, QuantBlock_Scale(DI)") // for when no trial gains anything
	q.op("VBROADCASTF128 trials<>(SB), Y9\n\tVDIVPS Y12, Y9, Y12")
	for pair := range 2 {
		q.trial(2*pair, 4+pair)
		q.trial(2*pair+1, 8)
		q.op("VUNPCKLPD Y8, Y%d, Y6\n\tVUNPCKHPD Y8, Y%[1]d, Y7\n\tVADDPS Y7, Y6, Y%[1]d", 4+pair)
	}
	// X4 gets the four scales and X5 their gains. The first of the best is taken.
	q.op("VHADDPS Y5, Y4, Y5\n\tVEXTRACTF128 $1, Y5, X6\n\tVDIVPS X6, X5, X4\n\tVMULPS X4, X5, X5")
	q.op("VXORPS X8, X8, X8\n\tVMAXPS X8, X5, X5\n\tVPERMILPS $0x4e, X5, X6\n\tVMAXPS X5, X6, X6")
	q.op("VPERMILPS $0xb1, X6, X7\n\tVMAXPS X7, X6, X6\n\tVPCMPEQD X5, X6, X7\n\tVMOVMSKPS X7, AX\n\tBSFL AX, AX")
	q.op("VMOVD AX, X7\n\tVPERMILPS X7, X4, X4\n\tVCMPPS $%#x, X6, X8, X8\n\tVMOVSS QuantBlock_Scale(DI), X5", less)
	q.op("VBLENDVPS X8, X4, X5, X4")
}

// trial leaves four partial sums of a step's products in the low half of dst, and of its squares in the high half.
func (q x86Quantizer) trial(step, dst int) {
	q.op("VPERMILPS $%#x, Y12, Y9\n\tVXORPS Y6, Y6, Y6\n\tVXORPS Y7, Y7, Y7", step*0x55)
	for reg := range 4 {
		q.level(reg, 8)
		q.op("VROUNDPS $8, Y8, Y8\n\tVFMADD231PS Y8, Y8, Y7\n\tVMULPS Y%d, Y8, Y8\n\tVADDPS Y8, Y6, Y6", reg)
	}
	q.op("VPERM2F128 $0x21, Y7, Y6, Y8\n\tVBLENDPS $0xf0, Y7, Y6, Y6\n\tVADDPS Y8, Y6, Y%d", dst)
}

func (q x86Quantizer) round() {
	q.number(1, 9)
	q.op("VDIVPS Y4, Y9, Y9")
	for reg := range 4 {
		if q.hasNibbles() {
			q.level(reg, 5+reg)
		} else {
			q.op("VMULPS Y9, Y%d, Y%d", reg, 5+reg)
		}
		q.op("VCVTPS2DQ Y%d, Y%[1]d", 5+reg)
	}
	if q.field != roundInLanes {
		q.combine("VPADDD", 5, 4)
		q.op("VMOVD X4, AX\n\tIMULL DX, AX\n\tMOVL AX, QuantBlock_Offset(DI)")
	}
	q.op("VPACKSSDW Y6, Y5, Y5\n\tVPACKSSDW Y8, Y7, Y7\n\tVPACKSSWB Y7, Y5, Y5")
	q.op("VMOVDQU packedOrder<>(SB), Y6\n\tVPERMD Y5, Y6, Y5\n\tVMOVDQU Y5, (DI)")
	if q.field == roundInLanes {
		q.laneOffsets()
	}
}

// laneOffsets takes the packed levels, of which each half of the register has two lanes.
func (q x86Quantizer) laneOffsets() {
	q.bits(0x80808080, 6)
	q.op("VPMADDUBSW Y5, Y6, Y5\n\tVPSHUFD $0x4e, Y5, Y6\n\tVPADDW Y6, Y5, Y5\n\tVPSHUFD $0xb1, Y5, Y6\n\tVPADDW Y6, Y5, Y5")
	q.op("VPXOR Y6, Y6, Y6\n\tVPSUBW Y5, Y6, Y5\n\tVEXTRACTI128 $1, Y5, X6")
	q.op("VMOVD X5, QuantBlock_Offset(DI)\n\tVMOVD X6, Part_SecondOffset(DI)")
}
