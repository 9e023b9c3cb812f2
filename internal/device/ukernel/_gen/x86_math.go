package main

import (
	"fmt"
	"math"
	"slices"
)

// x86Loop writes one function of the maths table: several vectors at a time, then one, then the rest under a mask.
// AX counts the elements done, BX is their total, R8 to R11 point to the slices and SI collects votes.
type x86Loop struct {
	x86
	*file
	function
	constants *constants
}

// The program's values take the vector registers above these three.
const resultReg, scratchReg, tailMaskReg = 0, 1, 2

var x86Simple = map[opcode]string{
	opAdd: "VADDPS", opSub: "VSUBPS", opMul: "VMULPS", opDiv: "VDIVPS", opAnd: "VANDPS", opXor: "VXORPS",
	opSum: "VADDPS", opMax: "VMAXPS",
}

// The predicates of VCMPPS. The negated ones hold for NaN.
const neitherIsNaN, less, notLessOrEqual, notGreaterOrEqual = 0x07, 0x11, 0x16, 0x19

func (x x86) maths(decls, asm *file) {
	mathTable(decls, x.name)
	var table constants
	for _, fn := range functions {
		x86Loop{x, asm, fn, &table}.write(decls)
	}
	data(asm, "constants", table)
	if !x.is512() {
		data(asm, "laneNumbers", []uint32{0, 1, 2, 3, 4, 5, 6, 7})
	}
}

func (l x86Loop) write(decls *file) {
	declare(decls, l.file, l.x86.name+l.function.name, l.signature(), l.frameBytes())
	l.loadArguments()
	l.op("XORL AX, AX")
	for _, vectors := range []int{4, 2} {
		// A vote overwrites its scalars, so they cannot be shared.
		if l.result != opVote && l.program().interleaved(vectors).pressure() < l.registers-tailMaskReg {
			l.loop("interleaved", vectors)
			break
		}
	}
	l.loop("single", 1)
	l.op("MOVQ BX, CX\n\tSUBQ AX, CX\n\tJEQ done")
	if l.is512() {
		tailMask(l.file)
	} else {
		l.op("VMOVQ CX, X%d\n\tVPBROADCASTD X%[1]d, Y%[1]d\n\tVPCMPGTD laneNumbers<>(SB), Y%[1]d, Y%[1]d", tailMaskReg)
	}
	l.steps(l.program(), true)
	l.line("done:")
	l.storeResult()
	leave(l.file)
}

// loop runs for as long as that many whole vectors are left.
func (l x86Loop) loop(label string, vectors int) {
	l.op("MOVQ BX, DI\n\tANDQ $-%d, DI\n\tCMPQ AX, DI\n\tJGE %sDone", vectors*l.lanes, label)
	l.line("%s:", label)
	l.steps(l.program().interleaved(vectors), false)
	l.op("ADDQ $%d, AX\n\tCMPQ AX, DI\n\tJLT %s", vectors*l.lanes, label)
	l.line("%sDone:", label)
}

func (l x86Loop) loadArguments() {
	for i, name := range l.slices {
		l.op("MOVQ %s_base+%d(FP), R%d", name, l.offset(name), 8+i)
		length := fmt.Sprintf("%s_len+%d(FP)", name, l.offset(name)+8)
		if i == 0 {
			l.op("MOVQ %s, BX", length)
		} else {
			l.op("MOVQ %s, CX\n\tCMPQ CX, BX\n\tCMOVQLT CX, BX", length)
		}
	}
	switch l.result {
	case opSum:
		l.op("VXORPS X%d, X%[1]d, X%[1]d", resultReg)
	case opMax:
		l.op("VBROADCASTSS %s, %s", l.constants.address(math.Float32bits(float32(math.Inf(-1)))), l.reg(resultReg))
	case opVote:
		l.op("XORL SI, SI\n\tMOVL $64, CX\n\tCMPQ CX, BX\n\tCMOVQLT CX, BX")
	}
}

func (l x86Loop) steps(p *program, masked bool) {
	assigned := p.allocate(tailMaskReg+1, l.registers)
	for id, s := range p.steps {
		var args []string
		for _, arg := range s.args {
			args = append(args, l.reg(assigned[arg]))
		}
		l.step(s, l.reg(assigned[id]), args, masked)
	}
}

func (l x86Loop) step(s step, dst string, args []string, masked bool) {
	switch s.op {
	case opConstant:
		l.op("VBROADCASTSS %s, %s", l.constants.address(s.bits), dst)
	case opScalar:
		l.op("VBROADCASTSS %s+%d(FP), %s", s.name, l.offset(s.name), dst)
	case opLoad:
		l.move("VMOVUPS.Z", l.element(s), dst, masked)
	case opStore:
		l.move("VMOVUPS", args[0], l.element(s), masked)
	case opSqrt:
		l.op("VSQRTPS %s, %s", args[0], dst)
	case opShiftLeft:
		l.op("VPSLLD $%d, %s, %s", s.bits, args[0], dst)
	case opFMA, opExactFMA:
		l.fma(dst, args[0], args[1], args[2])
	case opIfLess:
		l.ifLess(dst, args)
	case opSum, opMax:
		l.reduce(x86Simple[s.op], args[0], masked)
	case opVote:
		l.vote(args[0], args[1], args[2], masked)
	default:
		l.op("%s %s, %s, %s", x86Simple[s.op], args[1], args[0], dst)
	}
}

func (l x86Loop) element(s step) string {
	return fmt.Sprintf("%d(R%d)(AX*4)", s.vector*l.vectorBytes(), 8+slices.Index(l.slices, s.name))
}

func (l x86Loop) move(masked512, from, to string, masked bool) {
	switch {
	case !masked:
		l.op("VMOVUPS %s, %s", from, to)
	case l.is512():
		l.op("%s %s, K1, %s", masked512, from, to)
	default:
		l.op("VMASKMOVPS %s, Y%d, %s", from, tailMaskReg, to)
	}
}

func (l x86Loop) fma(dst, a, b, c string) {
	switch dst {
	case a:
		l.op("VFMADD213PS %s, %s, %s", c, b, dst)
	case b:
		l.op("VFMADD213PS %s, %s, %s", c, a, dst)
	case c:
		l.op("VFMADD231PS %s, %s, %s", b, a, dst)
	default:
		l.op("VMOVAPS %s, %s\n\tVFMADD231PS %s, %s, %[2]s", c, dst, b, a)
	}
}

func (l x86Loop) ifLess(dst string, args []string) {
	if l.is512() {
		l.op("VCMPPS $%#x, %s, %s, K2\n\tVBLENDMPS %s, %s, K2, %s", less, args[1], args[0], args[2], args[3], dst)
		return
	}
	l.op("VCMPPS $%#x, %s, %s, Y%d", less, args[1], args[0], scratchReg)
	l.op("VBLENDVPS Y%d, %s, %s, %s", scratchReg, args[2], args[3], dst)
}

func (l x86Loop) reduce(mnemonic, arg string, masked bool) {
	result := l.reg(resultReg)
	switch {
	case !masked:
		l.op("%s %s, %s, %[3]s", mnemonic, arg, result)
	case l.is512():
		l.op("%s %s, %s, K1, %[3]s", mnemonic, arg, result)
	default:
		l.op("%s %s, %s, Y%d", mnemonic, arg, result, scratchReg)
		l.op("VBLENDVPS Y%d, Y%d, %s, %[3]s", tailMaskReg, scratchReg, result)
	}
}

// vote overwrites lo and hi on AVX2: it is their last use.
func (l x86Loop) vote(x, lo, hi string, masked bool) {
	if l.is512() {
		l.op("VCMPPS $%#x, %s, %s, K2\n\tVCMPPS $%#x, %s, %[3]s, K3", notGreaterOrEqual, lo, x, notLessOrEqual, hi)
		l.op("KORW K2, K3, K2")
		if masked {
			l.op("KANDW K1, K2, K2")
		}
		l.op("KMOVW K2, DX")
	} else {
		l.op("VCMPPS $%#x, %s, %s, %[2]s", notGreaterOrEqual, lo, x)
		l.op("VCMPPS $%#x, %s, %s, %[2]s\n\tVORPS %[2]s, %[4]s, %[4]s", notLessOrEqual, hi, x, lo)
		if masked {
			l.op("VANDPS Y%d, %s, %[2]s", tailMaskReg, lo)
		}
		l.op("VMOVMSKPS %s, DX", lo)
	}
	l.op("MOVL AX, CX\n\tSHLQ CX, DX\n\tORQ DX, SI")
}

// storeResult folds a vector of partial results in halves.
func (l x86Loop) storeResult() {
	switch l.result {
	case opVote:
		l.op("MOVQ SI, ret+%d(FP)", l.resultOffset())
	case opSum, opMax:
		fold := x86Simple[l.result]
		if l.is512() {
			l.op("VEXTRACTF32X8 $1, Z0, Y1\n\t%s Y1, Y0, Y0", fold)
		}
		for _, upperHalf := range []string{"VEXTRACTF128 $1, Y0, X1", "VMOVHLPS X0, X0, X1", "VMOVSHDUP X0, X1"} {
			l.op("%s\n\t%s X1, X0, X0", upperHalf, fold)
		}
		l.op("VMOVSS X0, ret+%d(FP)", l.resultOffset())
	}
}
