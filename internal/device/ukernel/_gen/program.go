package main

import (
	"math"
	"slices"
)

// opcode is an operation on every lane. A lane is 32 bits, read as a float32 or an int32 as the operation needs.
type opcode int

const (
	opNone     opcode = iota
	opConstant        // step.bits
	opScalar          // the scalar argument step.name
	opLoad            // from the slice step.name
	opStore           // a, to the slice step.name
	opAdd
	opSub
	opMul
	opDiv
	opSqrt
	opFMA      // a*b + c; portable Go may round twice
	opExactFMA // a*b + c, where the product must not be rounded
	opAnd
	opXor
	opShiftLeft // by step.bits
	opIfLess    // c if a < b, else d; so d if either is NaN
	opSum       // adds a to the result
	opMax       // raises the result to a
	opVote      // sets the lane's bit in the result unless b <= a <= c
)

// program is the straight-line body of a function's loop, with no instruction set in mind.
type program struct{ steps []step }

type step struct {
	op   opcode
	args []int // earlier steps
	bits uint32
	name string
	// vector is which of the vectors in an interleaved program the step belongs to.
	vector int
}

func (s step) hasValue() bool { return s.op != opStore && s.op < opSum }

// value is the result of a step.
type value struct {
	p  *program
	id int
}

func (p *program) add(s step, args ...value) value {
	for _, arg := range args {
		s.args = append(s.args, arg.id)
	}
	p.steps = append(p.steps, s)
	return value{p, len(p.steps) - 1}
}

func (p *program) emit(op opcode, args ...value) value { return p.add(step{op: op}, args...) }
func (p *program) scalar(name string) value            { return p.add(step{op: opScalar, name: name}) }
func (p *program) load(slice string) value             { return p.add(step{op: opLoad, name: slice}) }
func (p *program) store(slice string, v value)         { p.add(step{op: opStore, name: slice}, v) }

func (v value) bits(bits uint32) value { return v.p.add(step{op: opConstant, bits: bits}) }
func (v value) num(x float64) value    { return v.bits(math.Float32bits(float32(x))) }

func (v value) add(w value) value         { return v.p.emit(opAdd, v, w) }
func (v value) sub(w value) value         { return v.p.emit(opSub, v, w) }
func (v value) mul(w value) value         { return v.p.emit(opMul, v, w) }
func (v value) div(w value) value         { return v.p.emit(opDiv, v, w) }
func (v value) sqrt() value               { return v.p.emit(opSqrt, v) }
func (v value) fma(w, c value) value      { return v.p.emit(opFMA, v, w, c) }
func (v value) exactFMA(w, c value) value { return v.p.emit(opExactFMA, v, w, c) }
func (v value) xor(w value) value         { return v.p.emit(opXor, v, w) }
func (v value) shiftLeft(n uint32) value  { return v.p.add(step{op: opShiftLeft, bits: n}, v) }
func (v value) abs() value                { return v.p.emit(opAnd, v, v.bits(1<<31-1)) }
func (v value) signBit() value            { return v.p.emit(opAnd, v, v.bits(1<<31)) }
func (v value) negate() value             { return v.xor(v.bits(1 << 31)) }

func (v value) ifLess(w, then, otherwise value) value {
	return v.p.emit(opIfLess, v, w, then, otherwise)
}

// atMost keeps a NaN, which the minimum instructions of some CPUs would drop.
func (v value) atMost(limit float64) value {
	l := v.num(limit)
	return l.ifLess(v, l, v)
}

// polynomial evaluates coefficients, constant first, by Horner's rule.
func (v value) polynomial(coefficients []float64) value {
	y := v.num(coefficients[len(coefficients)-1])
	for _, c := range slices.Backward(coefficients[:len(coefficients)-1]) {
		y = y.fma(v, v.num(c))
	}
	return y
}

// interleaved is the program for several consecutive vectors at once, step by step. A long chain of dependent steps
// leaves a core idle; several keep it busy. Constants are shared, and results fold in the same order as before.
func (p *program) interleaved(vectors int) *program {
	wide, ids := &program{}, make([][]int, len(p.steps))
	for i, s := range p.steps {
		for s.vector = range vectors {
			if s.vector > 0 && (s.op == opConstant || s.op == opScalar) {
				ids[i] = append(ids[i], ids[i][0])
				continue
			}
			s.args = nil
			for _, arg := range p.steps[i].args {
				s.args = append(s.args, ids[arg][s.vector])
			}
			ids[i] = append(ids[i], wide.add(s).id)
		}
	}
	return wide
}

// pressure is the number of registers that the program needs.
func (p *program) pressure() int { return slices.Max(p.allocate(0, len(p.steps))) + 1 }

// allocate gives each step with a value one of the registers from lo up to hi. A step takes over the register of an
// argument that it is the last to use, the first such if there are several.
func (p *program) allocate(lo, hi int) []int {
	lastUse := make([]int, len(p.steps))
	for i, s := range p.steps {
		for _, arg := range s.args {
			lastUse[arg] = i
		}
	}
	var free []int
	for register := lo; register < hi; register++ {
		free = append(free, register)
	}
	assigned := make([]int, len(p.steps))
	for i, s := range p.steps {
		for _, arg := range slices.Backward(s.args) {
			if lastUse[arg] == i && !slices.Contains(free, assigned[arg]) {
				free = slices.Insert(free, 0, assigned[arg])
			}
		}
		if s.hasValue() {
			assigned[i], free = free[0], free[1:]
		}
	}
	return assigned
}
