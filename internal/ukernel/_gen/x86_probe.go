package main

// peak writes the loop that measures the machine's multiply-add rate: independent chains, and no memory access.
func (x x86) peak(decls, asm *file) {
	chains := x.tileRows * panelVectors
	decls.line("\nconst %sPeakFlops = %d", x.name, 2*chains*x.lanes)
	declare(decls, asm, x.name+"Peak", "(rounds int)", 8)
	asm.op("MOVQ rounds+0(FP), CX")
	for r := range chains + 2 {
		asm.op("VXORPS %[1]s, %[1]s, %[1]s", x.reg(r))
	}
	asm.op("PCALIGN $32")
	asm.line("loop:")
	for sum := range chains {
		asm.op("VFMADD231PS %s, %s, %s", x.reg(chains), x.reg(chains+1), x.reg(sum))
	}
	asm.op("DECQ CX\n\tJGT loop")
	leave(asm)
}
