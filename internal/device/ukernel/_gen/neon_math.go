package main

import (
	"fmt"
	"math"
	"slices"
)

// neonLoop writes one function of the maths table: whole vectors, then the same steps on one element at a time.
// R0 to R3 point to the slices, R4 counts the elements left, R5 points to the constants, R6 collects votes and R7
// counts the elements that have voted.
type neonLoop struct {
	*file
	function
	constants *constants
}

// The program's values take the vector registers below these.
const neonResult, neonLaneBits, neonFirstScalar = 24, 25, 26

var (
	neonFloat = map[opcode]neonInstruction{
		opAdd: neonAdd, opSub: neonSub, opMul: neonMul, opDiv: neonDiv, opSqrt: neonSqrt, opSum: neonAdd, opMax: neonMax,
	}
	neonBitwise = map[opcode]string{opAnd: "VAND", opXor: "VEOR"}
)

func neonMaths(decls, asm *file) {
	mathTable(decls, "neon")
	var table constants
	for _, fn := range functions {
		neonLoop{asm, fn, &table}.write(decls)
	}
	// The load that broadcasts takes no offset, so the table holds whole vectors.
	var vectors []uint32
	for _, bits := range table {
		vectors = append(vectors, slices.Repeat([]uint32{bits}, neonLanes)...)
	}
	data(asm, "constants", vectors)
	data(asm, "laneBits", []uint32{1, 2, 4, 8})
}

func (l neonLoop) loadConstant(bits uint32, register int) {
	l.op("FMOVQ %d(R5), F%d // %g", 4*neonLanes*l.constants.index(bits), register, math.Float32frombits(bits))
}

func (l neonLoop) write(decls *file) {
	declare(decls, l.file, "neon"+l.function.name, l.signature(), l.frameBytes())
	l.loadArguments()
	l.op("SUBS $%d, R4\n\tBLT tail", neonLanes)
	l.line("loop:")
	l.pass(neonLanes)
	l.op("BGE loop")
	l.line("tail:")
	l.op("ADDS $%d, R4\n\tBEQ done", neonLanes)
	l.line("single:")
	l.pass(1)
	l.op("BGT single")
	l.line("done:")
	l.storeResult()
	l.op("RET")
}

func (l neonLoop) loadArguments() {
	limitToR8 := func() { l.op("CMP R8, R4\n\tCSEL LT, R4, R8, R4") }
	for i, name := range l.slices {
		l.op("MOVD %s_base+%d(FP), R%d", name, l.offset(name), i)
		length := fmt.Sprintf("%s_len+%d(FP)", name, l.offset(name)+8)
		if i == 0 {
			l.op("MOVD %s, R4", length)
		} else {
			l.op("MOVD %s, R8", length)
			limitToR8()
		}
	}
	for i, name := range l.scalars {
		l.op("FMOVS %s+%d(FP), F%d", name, l.offset(name), neonFirstScalar+i)
	}
	l.op("MOVD $constants<>(SB), R5")
	switch l.result {
	case opSum:
		neonZero(l.file, neonResult)
	case opMax:
		l.loadConstant(math.Float32bits(float32(math.Inf(-1))), neonResult)
	case opVote:
		l.op("MOVD $laneBits<>(SB), R8\n\tFMOVQ (R8), F%d\n\tMOVD $0, R6\n\tMOVD $0, R7\n\tMOVD $64, R8", neonLaneBits)
		limitToR8()
	}
}

// pass runs the program on the next elements. A multiply-add overwrites its addend and a selection its mask, wherever
// the allocator wants the result; so its numbers are only slots, and registers change slots instead of being copied.
func (l neonLoop) pass(elements int) {
	const spare = neonResult - 1
	registers := make([]int, spare+1)
	for slot := range registers {
		registers[slot] = slot
	}
	p := l.program()
	slots := p.allocate(0, spare)
	for id, s := range p.steps {
		var args []int
		for _, arg := range s.args {
			args = append(args, registers[slots[arg]])
		}
		written := slots[id]
		switch s.op {
		case opFMA, opExactFMA:
			written = slots[s.args[2]]
			if p.usesAfter(id, s.args[2]) {
				written = spare
				l.op("VMOV V%d.B16, V%d.B16", args[2], registers[spare])
			}
			l.op("VFMLA V%d.S4, V%d.S4, V%d.S4", args[0], args[1], registers[written])
		case opIfLess:
			written = spare
			neonGreater.write(l.file, registers[spare], args[1], args[0])
			l.op("VBSL V%d.B16, V%d.B16, V%d.B16", args[3], args[2], registers[spare])
		case opSum, opMax:
			l.reduce(s.op, args[0], registers[spare], elements)
		case opVote:
			l.vote(args[0], args[1], args[2], elements)
		default:
			l.step(s, registers[written], args, elements)
		}
		registers[slots[id]], registers[written] = registers[written], registers[slots[id]]
	}
	for i := range l.slices {
		l.op("ADD $%d, R%d", 4*elements, i)
	}
	l.op("SUBS $%d, R4", elements)
}

func (p *program) usesAfter(id, arg int) bool {
	return slices.ContainsFunc(p.steps[id+1:], func(s step) bool { return slices.Contains(s.args, arg) })
}

func (l neonLoop) step(s step, dst int, args []int, elements int) {
	move := map[int]string{1: "FMOVS", neonLanes: "FMOVQ"}[elements]
	switch s.op {
	case opConstant:
		l.loadConstant(s.bits, dst)
	case opScalar:
		l.op("VDUP V%d.S[0], V%d.S4", neonFirstScalar+slices.Index(l.scalars, s.name), dst)
	case opLoad:
		l.op("%s (R%d), F%d", move, slices.Index(l.slices, s.name), dst)
	case opStore:
		l.op("%s F%d, (R%d)", move, args[0], slices.Index(l.slices, s.name))
	case opShiftLeft:
		l.op("VSHL $%d, V%d.S4, V%d.S4", s.bits, args[0], dst)
	case opAnd, opXor:
		l.op("%s V%d.B16, V%d.B16, V%d.B16", neonBitwise[s.op], args[1], args[0], dst)
	default:
		neonFloat[s.op].write(l.file, append([]int{dst}, args...)...)
	}
}

// reduce rotates the partial results after a single element, so that each element meets the one that it would have
// met in a whole vector.
func (l neonLoop) reduce(op opcode, arg, spare, elements int) {
	if elements == neonLanes {
		neonFloat[op].write(l.file, neonResult, neonResult, arg)
		return
	}
	neonFloat[op].write(l.file, spare, neonResult, arg)
	l.op("VEXT $4, V%d.B16, V%d.B16, V%[2]d.B16", spare, neonResult)
}

// vote overwrites lo and hi: it is their last use.
func (l neonLoop) vote(x, lo, hi, elements int) {
	neonAtLeast.write(l.file, lo, x, lo)
	neonAtLeast.write(l.file, hi, hi, x)
	l.op("VAND V%d.B16, V%d.B16, V%[2]d.B16\n\tVAND V%d.B16, V%[2]d.B16, V%[2]d.B16", hi, lo, neonLaneBits)
	l.op("VADDV V%d.S4, V%[1]d\n\tFMOVS F%[1]d, R8\n\tMVN R8, R8\n\tAND $%d, R8", lo, 1<<elements-1)
	l.op("LSL R7, R8\n\tORR R8, R6\n\tADD $%d, R7", elements)
}

// storeResult folds the partial results in halves, which no rotation of them changes.
func (l neonLoop) storeResult() {
	switch l.result {
	case opVote:
		l.op("MOVD R6, ret+%d(FP)", l.resultOffset())
	case opSum, opMax:
		for _, bytes := range []int{8, 4} {
			l.op("VEXT $%d, V%d.B16, V%[2]d.B16, V0.B16", bytes, neonResult)
			neonFloat[l.result].write(l.file, neonResult, neonResult, 0)
		}
		l.op("FMOVS F%d, ret+%d(FP)", neonResult, l.resultOffset())
	}
}
