package main

import (
	"fmt"
	"slices"
	"strings"
)

// rvvLoop writes one function of the maths table. Constants and scalar arguments wait in scalar registers, which most
// instructions take as one operand. Its other scalar registers are:
//
//	X10 to X13  the slices
//	X14, X15    the elements left, and those in a vector
//	X16, X17    the votes, and the elements that have voted
type rvvLoop struct {
	*file
	function
	constants *constants
}

// Group 0 holds masks and broadcast addends. The last holds partial results, in the functions that have them.
const rvvScratch, rvvResult = "V0", "V28"

// rvvBinary gives an operation's mnemonic, and the one that takes its operands the other way round.
var rvvBinary = map[opcode][2]string{
	opAdd: {"VFADD", "VFADD"}, opSub: {"VFSUB", "VFRSUB"}, opMul: {"VFMUL", "VFMUL"}, opDiv: {"VFDIV", "VFRDIV"},
	opAnd: {"VAND", "VAND"}, opXor: {"VXOR", "VXOR"}, opIfLess: {"VMFLT", "VMFGT"},
	opSum: {"VFADD", "VFADD"}, opMax: {"VFMAX", "VFMAX"},
}

func rvvMaths(decls, asm *file) {
	mathTable(decls, "rvv")
	var table constants
	for _, fn := range functions {
		rvvLoop{asm, fn, &table}.write(decls)
	}
	data(asm, "constants", table)
}

// vectorType keeps the partial results in the lanes beyond a short last vector.
func (l rvvLoop) vectorType() string {
	if l.result == opSum || l.result == opMax {
		return "E32, M4, TU, MA"
	}
	return rvvWords
}

func (l rvvLoop) write(decls *file) {
	declare(decls, l.file, "rvv"+l.function.name, l.signature(), l.frameBytes())
	l.op("VSETVLI X0, %s, X15", l.vectorType())
	l.loadArguments()
	p := l.program()
	results, arguments := l.assignRegisters(p)
	l.op("BEQZ X14, done")
	l.line("loop:")
	// Left to itself, a core may share the last two vectors evenly, which would change the order of a sum.
	l.op("BGE X14, X15, whole\n\tVSETVLI X14, %s, X15", l.vectorType())
	l.line("whole:")
	for id, s := range p.steps {
		l.step(s, results[id], arguments[id])
	}
	l.op("SLL $2, X15, X5")
	for _, name := range l.slices {
		l.op("ADD X5, %s", l.pointer(name))
	}
	l.op("SUB X15, X14\n\tBNEZ X14, loop")
	l.line("done:")
	l.storeResult()
	l.op("RET")
}

func (l rvvLoop) pointer(slice string) string {
	return fmt.Sprint("X", 10+slices.Index(l.slices, slice))
}

func (l rvvLoop) loadArguments() {
	limitToX5 := func() { l.op("BGE X5, X14, 2(PC)\n\tMOV X5, X14") }
	for i, name := range l.slices {
		l.op("MOV %s_base+%d(FP), %s", name, l.offset(name), l.pointer(name))
		length := fmt.Sprintf("%s_len+%d(FP)", name, l.offset(name)+8)
		if i == 0 {
			l.op("MOV %s, X14", length)
		} else {
			l.op("MOV %s, X5", length)
			limitToX5()
		}
	}
	switch l.result {
	case opSum:
		l.op("VMVVI $0, %s", rvvResult)
	case opMax:
		l.op("MOV $-0x800000, X5 // -Inf\n\tVMVVX X5, %s", rvvResult)
	case opVote:
		l.op("MOV $0, X16\n\tMOV $0, X17\n\tMOV $64, X5")
		limitToX5()
	}
}

func (s step) isInvariant() bool { return s.op == opConstant || s.op == opScalar }

// assignRegisters names the registers of each step's result and arguments, and loads the scalar ones.
func (l rvvLoop) assignRegisters(p *program) (results []string, arguments [][]string) {
	groups := rvvGroups
	if l.result != opNone {
		groups--
	}
	assigned := p.withoutInvariants().allocate(1, groups)
	loaded := map[string]string{}
	nextFree := map[string]int{"F": 0, "X": 18}
	scalarRegister := func(s step, user opcode) string {
		mnemonic, bank := "MOVF", "F"
		if user == opAnd || user == opXor {
			mnemonic, bank = "MOVW", "X"
		}
		load := fmt.Sprintf("%s %s+%d(FP)", mnemonic, s.name, l.offset(s.name))
		if s.op == opConstant {
			load = mnemonic + " " + l.constants.address(s.bits)
		}
		if loaded[load] == "" {
			loaded[load] = fmt.Sprint(bank, nextFree[bank])
			nextFree[bank]++
			l.op("%s, %s", load, loaded[load])
		}
		return loaded[load]
	}
	for id, s := range p.steps {
		var args []string
		for _, arg := range s.args {
			if p.steps[arg].isInvariant() {
				args = append(args, scalarRegister(p.steps[arg], s.op))
			} else {
				args = append(args, rvvGroup(assigned[arg]))
			}
		}
		results, arguments = append(results, rvvGroup(assigned[id])), append(arguments, args)
	}
	return results, arguments
}

// withoutInvariants is the program as the vector registers see it: constants and scalars have no value and no use.
func (p *program) withoutInvariants() *program {
	varying := &program{}
	for _, s := range p.steps {
		if s.isInvariant() {
			s = step{op: opStore}
		}
		s.args = slices.DeleteFunc(slices.Clone(s.args), func(arg int) bool { return p.steps[arg].isInvariant() })
		varying.steps = append(varying.steps, s)
	}
	return varying
}

func isVector(register string) bool { return strings.HasPrefix(register, "V") }

// form is the suffix of an instruction whose other operand is a vector: VV, VF or VX.
func form(register string) string { return "V" + register[:1] }

func (l rvvLoop) step(s step, dst string, args []string) {
	switch s.op {
	case opConstant, opScalar:
	case opLoad:
		l.op("VLE32V (%s), %s", l.pointer(s.name), dst)
	case opStore:
		l.op("VSE32V %s, (%s)", args[0], l.pointer(s.name))
	case opSqrt:
		l.op("VFSQRTV %s, %s", args[0], dst)
	case opShiftLeft:
		l.op("VSLLVI $%d, %s, %s", s.bits, args[0], dst)
	case opFMA, opExactFMA:
		l.fma(dst, args[0], args[1], args[2])
	case opIfLess:
		l.binary(s.op, "V0", args[0], args[1])
		merge := map[bool]string{true: "VMERGEVVM", false: "VFMERGEVFM"}[isVector(args[2])]
		l.op("%s %s, %s, V0, %s", merge, args[2], args[3], dst)
	case opSum, opMax:
		l.binary(s.op, rvvResult, rvvResult, args[0])
	case opVote:
		l.vote(args[0], args[1], args[2])
	default:
		l.binary(s.op, dst, args[0], args[1])
	}
}

func (l rvvLoop) binary(op opcode, dst, a, b string) {
	mnemonic := rvvBinary[op][0]
	if !isVector(a) {
		mnemonic, a, b = rvvBinary[op][1], b, a
	}
	l.op("%s%s %s, %s, %s", mnemonic, form(b), b, a, dst)
}

// fma broadcasts a scalar addend first: only a factor can be scalar.
func (l rvvLoop) fma(dst, a, b, c string) {
	if dst == b || !isVector(a) {
		a, b = b, a
	}
	if dst == a {
		if !isVector(c) {
			l.op("VFMVVF %s, %s", c, rvvScratch)
			c = rvvScratch
		}
		l.op("VFMADD%s %s, %s, %s", form(b), c, b, dst)
		return
	}
	if !isVector(c) {
		l.op("VFMVVF %s, %s", c, dst)
	} else if dst != c {
		l.op("VMVVV %s, %s", c, dst)
	}
	l.op("VFMACC%s %s, %s, %s", form(b), a, b, dst)
}

// vote reads the mask as one 64-bit lane, whose bits beyond the vector's length are undefined.
func (l rvvLoop) vote(x, lo, hi string) {
	l.op("VMFGEVF %s, %s, V0\n\tVMFLEVF %s, %[2]s, V1\n\tVMNANDMM V0, V1, V0", lo, x, hi)
	l.op("VSETIVLI $1, E64, M1, TA, MA, X0\n\tVMVXS V0, X5\n\tVSETVLI X15, %s, X0", l.vectorType())
	l.op("NEG X15, X6\n\tSLL X6, X5\n\tSRL X6, X5")
	l.op("SLL X17, X5\n\tOR X5, X16\n\tADD X15, X17")
}

func (l rvvLoop) storeResult() {
	if l.result == opVote {
		l.op("MOV X16, ret+%d(FP)", l.resultOffset())
	} else if l.result != opNone {
		l.op("VSETVLI X0, %s, X15", rvvWords)
		if l.result == opSum {
			l.op("VMVSX X0, V0\n\tVFREDUSUMVS V0, %s, V0", rvvResult)
		} else {
			l.op("VFREDMAXVS %s, %[1]s, V0", rvvResult)
		}
		l.op("VFMVFS V0, F0\n\tMOVF F0, ret+%d(FP)", l.resultOffset())
	}
}
