package main

// transposers write the inner loops of packing, which both x86 tables use. Each moves eight rows by blocks of eight
// 32-bit words. A word is one f32 or a pair of bf16, which stays together; or a pair of f16, which is split.
func transposers(decls, asm *file) {
	for _, split := range []bool{false, true} {
		name := map[bool]string{false: "avx2TransposeWords", true: "avx2TransposeHalves"}[split]
		declare(decls, asm, name, "(dst *byte, dstStride int, src *byte, srcStride, blocks int)", 40)
		asm.op("MOVQ dst+0(FP), DI\n\tMOVQ dstStride+8(FP), R8\n\tMOVQ src+16(FP), AX\n\tMOVQ srcStride+24(FP), DX")
		asm.op("MOVQ blocks+32(FP), CX\n\tLEAQ (DX)(DX*2), R10\n\tLEAQ (AX)(DX*4), BX")
		if split {
			asm.op("VBROADCASTI128 splitHalves<>(SB), Y15")
		}
		asm.line("loop:")
		for _, offset := range []int{0, 16} {
			transposeFourWords(asm, offset)
			for word := range 4 {
				if split {
					asm.op("VPSHUFB Y15, Y%d, Y%[1]d\n\tVPERMQ $0xd8, Y%[1]d, Y%[1]d", word)
					asm.op("VMOVDQU X%d, (DI)\n\tVEXTRACTI128 $1, Y%[1]d, (DI)(R8*1)\n\tLEAQ (DI)(R8*2), DI", word)
				} else {
					asm.op("VMOVDQU Y%d, (DI)\n\tADDQ R8, DI", word)
				}
			}
		}
		asm.op("ADDQ $32, AX\n\tADDQ $32, BX\n\tDECQ CX\n\tJGT loop")
		leave(asm)
	}
	data(asm, "splitHalves", []uint32{0x05040100, 0x0d0c0908, 0x07060302, 0x0f0e0b0a})
}

// transposeFourWords leaves word w of all eight rows in register w. Rows r and r+4 share a register, so that no
// shuffle has to cross its halves.
func transposeFourWords(asm *file, offset int) {
	for row := range 4 {
		asm.op("VMOVDQU %s, X%d", strided("AX", row, offset), row)
		asm.op("VINSERTI128 $1, %s, Y%d, Y%[2]d", strided("BX", row, offset), row)
	}
	asm.op("VPUNPCKLDQ Y1, Y0, Y4\n\tVPUNPCKHDQ Y1, Y0, Y5\n\tVPUNPCKLDQ Y3, Y2, Y6\n\tVPUNPCKHDQ Y3, Y2, Y7")
	asm.op("VPUNPCKLQDQ Y6, Y4, Y0\n\tVPUNPCKHQDQ Y6, Y4, Y1\n\tVPUNPCKLQDQ Y7, Y5, Y2\n\tVPUNPCKHQDQ Y7, Y5, Y3")
}

// spreadRow writes the inner loop of packing a row-major matrix.
func (x x86) spreadRow(decls, asm *file) {
	declare(decls, asm, x.name+"SpreadRow", "(step *byte, panelStride int, row *byte, panels int)", 32)
	asm.op("MOVQ step+0(FP), DI\n\tMOVQ panelStride+8(FP), DX\n\tMOVQ row+16(FP), SI\n\tMOVQ panels+24(FP), CX")
	asm.line("loop:")
	for vector := range panelVectors {
		asm.op("VMOVUPS %d(SI), %s\n\tVMOVUPS %[2]s, %[1]d(DI)", vector*x.vectorBytes(), x.reg(0))
	}
	asm.op("ADDQ $%d, SI\n\tADDQ DX, DI\n\tDECQ CX\n\tJGT loop", panelVectors*x.vectorBytes())
	leave(asm)
}

// widenBF16 writes the loop that a bf16 checkpoint passes through on its way to being quantised.
func widenBF16(decls, asm *file) {
	declare(decls, asm, "avx2WidenBF16", "(dst *float32, src *byte, blocks int)", 24)
	asm.op("MOVQ dst+0(FP), DI\n\tMOVQ src+8(FP), SI\n\tMOVQ blocks+16(FP), CX")
	asm.line("loop:")
	for vector := range quantDepth / 8 {
		asm.op("VPMOVZXWD %d(SI), Y0\n\tVPSLLD $16, Y0, Y0\n\tVMOVDQU Y0, %d(DI)", 16*vector, 32*vector)
	}
	asm.op("ADDQ $%d, SI\n\tADDQ $%d, DI\n\tDECQ CX\n\tJGT loop", 2*quantDepth, 4*quantDepth)
	leave(asm)
}

// roundToBF16 writes the loop that prepares activations for the bf16 dot instruction.
func (x x86) roundToBF16(decls, asm *file) {
	convert := func() { evexF3(asm, "VCVTNEPS2BF16 Z0, Y0", 0x72, 0, 0, 0) }
	declare(decls, asm, x.name+"RoundToBF16", "(dst *byte, src []float32)", 32)
	asm.op("MOVQ dst+0(FP), DI\n\tMOVQ src_base+8(FP), SI\n\tMOVQ src_len+16(FP), CX")
	asm.line("loop:")
	asm.op("CMPQ CX, $16\n\tJLT tail\n\tVMOVUPS (SI), Z0")
	convert()
	asm.op("VMOVDQU Y0, (DI)\n\tADDQ $64, SI\n\tADDQ $32, DI\n\tSUBQ $16, CX\n\tJMP loop")
	asm.line("tail:")
	tailMask(asm)
	asm.op("VMOVUPS.Z (SI), K1, Z0")
	convert()
	asm.op("VMOVDQU16 Y0, K1, (DI)")
	leave(asm)
}
