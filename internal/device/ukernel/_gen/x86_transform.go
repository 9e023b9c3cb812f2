package main

import (
	"fmt"
	"math"
	"strings"
)

// x86Transforms writes avx2Transforms, which has ukernel's Hadamard transform for one part, two, four and eight. Y13 to Y15
// hold the signs of the three stages within a vector, and Y12 the gain.
func x86Transforms(decls, asm *file, table *constants) {
	const partVectors = quantDepth / 8
	var names []string
	for parts := 1; parts <= partsInBlock; parts *= 2 {
		name := fmt.Sprint("avx2Transform", parts*quantDepth)
		names = append(names, name)
		declare(decls, asm, name, "(dst, src *float32)", 16)
		asm.op("MOVQ dst+0(FP), DI\n\tMOVQ src+8(FP), SI")
		asm.op("VBROADCASTSS %s, Y12", table.address(math.Float32bits(transformGain(parts*quantDepth))))
		for stage := range swaps {
			asm.op("VMOVUPS signs<>+%d(SB), Y%d", 32*stage, 13+stage)
		}
		for part := range parts {
			for i := range partVectors {
				asm.op("VMOVUPS %d(SI), Y%d", 32*(part*partVectors+i), i)
				x86TransformLanes(asm, i)
			}
			for i, result := range x86Butterflies(asm, partVectors) {
				asm.op("VMOVUPS Y%d, %d(DI)", result, 32*(part*partVectors+i))
			}
		}
		for i := range partVectors {
			for part := range parts {
				asm.op("VMOVUPS %d(DI), Y%d", 32*(part*partVectors+i), part)
			}
			for part, result := range x86Butterflies(asm, parts) {
				asm.op("VMULPS Y12, Y%d, Y%[1]d\n\tVMOVUPS Y%[1]d, %d(DI)", result, 32*(part*partVectors+i))
			}
		}
		leave(asm)
	}
	decls.line("\nvar avx2Transforms = [...]func(dst, src *float32){%s}", strings.Join(names, ", "))
	var signs []uint32
	for stage := range swaps {
		for lane := range 8 {
			signs = append(signs, math.Float32bits(float32(1-2*(lane>>stage&1))))
		}
	}
	data(asm, "signs", signs)
}

func x86TransformLanes(asm *file, register int) {
	for stage, swap := range swaps {
		asm.op(swap, register, 11)
		asm.op("VFMADD213PS Y11, Y%d, Y%d", 13+stage, register)
	}
}

// x86Butterflies transforms across the first so many registers, with one more to spare, and returns where each ends up.
func x86Butterflies(asm *file, count int) []int {
	x, spare := make([]int, count), count
	for i := range x {
		x[i] = i
	}
	for distance := 1; distance < count; distance *= 2 {
		for i := range x {
			if j := i + distance; i&distance == 0 {
				asm.op("VADDPS Y%d, Y%d, Y%d\n\tVSUBPS Y%[1]d, Y%[2]d, Y%[1]d", x[j], x[i], spare)
				x[i], spare = spare, x[i]
			}
		}
	}
	return x
}
