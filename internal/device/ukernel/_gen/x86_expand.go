package main

import "fmt"

// expandNibbles writes the function of that name in integerTiles, and returns its name. Unless it only unpacks, a nibble n
// and a multiplier m become the byte (n-8)·m + 128. That is in range, so one multiplication of 16 bits makes two.
func (x x86) expandNibbles(decls, asm *file, onlyUnpacks bool) string {
	const mask, bias, minusEights, multiplier, addend, low, high = 0, 1, 2, 3, 4, 5, 6
	cols, size := panelVectors*x.lanes, x.vectorBytes()
	name, keptHeader := x.name+"ExpandNibbles", q8.headerBytes()*cols
	if onlyUnpacks {
		name, keptHeader = x.name+"UnpackNibbles", q4.headerBytes()*cols
	}
	declare(decls, asm, name, "(t *Tile)", 8)
	asm.op("MOVQ t+0(FP), DI\n\tMOVQ Tile_B(DI), BX\n\tMOVQ Tile_Expanded(DI), R15\n\tXORL CX, CX")
	for register, bits := range []uint32{mask: 0x0f0f0f0f, bias: 0x80808080, minusEights: 0xf7f8f7f8} {
		asm.op("MOVL $%#x, AX\n\tVMOVD AX, X%d\n\tVPBROADCASTD X%[2]d, %s", bits, register, x.reg(register))
	}
	asm.line("block:")
	for offset := 0; offset < keptHeader; offset += size {
		asm.op("VMOVUPS %d(BX), %s\n\tVMOVUPS %[2]s, %[1]d(R15)", offset, x.reg(low))
	}
	asm.op("LEAQ %d(BX), R11\n\tADDQ $%d, BX\n\tADDQ $%d, R15", longScaleBytes*cols, q4.headerBytes()*cols, keptHeader)
	asm.line("part:")
	for vector := range panelVectors {
		if !onlyUnpacks {
			x.loadMultipliers(asm, fmt.Sprintf("%d(R11)", vector*x.lanes), "bothHalves", multiplier)
			asm.op("VPMULLW %s, %s, %s\n\tVPADDW %s, %[3]s, %[3]s", x.reg(minusEights), x.reg(multiplier), x.reg(addend), x.reg(bias))
		}
		for word := range quantDepth / 8 {
			asm.op("VMOVUPS %d(BX), %s\n\tVPSRLD $4, %[2]s, %s", (word*panelVectors+vector)*size, x.reg(low), x.reg(high))
			for i, nibbles := range []string{x.reg(low), x.reg(high)} {
				asm.op("VANDPS %s, %s, %[2]s", x.reg(mask), nibbles)
				if !onlyUnpacks {
					asm.op("VPMULLW %s, %s, %[2]s\n\tVPADDW %s, %[2]s, %[2]s", x.reg(multiplier), nibbles, x.reg(addend))
				}
				asm.op("VMOVUPS %s, %d(R15)", nibbles, ((2*word+i)*panelVectors+vector)*size)
			}
		}
	}
	asm.op("ADDQ $%d, R11\n\tADDQ $%d, BX\n\tADDQ $%d, R15\n\tADDQ $%d, CX", cols, cols*quantDepth/2, cols*quantDepth, quantDepth)
	asm.op("CMPQ CX, Tile_Depth(DI)\n\tJGE done\n\tTESTQ $%d, CX\n\tJNE part\n\tJMP block", longDepth-1)
	asm.line("done:")
	leave(asm)
	return name
}
