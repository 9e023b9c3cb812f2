package main

// peak writes the loops that measure the machine's multiply rates: independent chains, and no memory access.
func (x x86) peak(decls, asm *file) {
	chains := x.tileRows * panelVectors
	decls.line("\nconst %sPeakFlops = %d", x.name, 2*chains*x.lanes)
	for _, format := range []weightFormat{{}, q8, q8Dot} {
		declare(decls, asm, x.name+format.name+"Peak", "(rounds int)", 8)
		asm.op("MOVQ rounds+0(FP), CX")
		for r := range chains + 2 {
			asm.op("VXORPS %[1]s, %[1]s, %[1]s", x.reg(r))
		}
		asm.op("PCALIGN $32")
		asm.line("loop:")
		mnemonic := map[weightFormat]string{{}: "VFMADD231PS", q8: "VPMADDUBSW", q8Dot: "VPDPBUSD"}[format]
		for sum := range chains {
			if format == q8Dot && !x.is512() {
				vexDotBytes(asm, sum, chains, chains+1)
			} else {
				asm.op("%s %s, %s, %s", mnemonic, x.reg(chains), x.reg(chains+1), x.reg(sum))
			}
		}
		asm.op("DECQ CX\n\tJGT loop")
		leave(asm)
	}
}
