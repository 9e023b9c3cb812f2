package main

import (
	"fmt"
	"slices"
	"strings"
)

// function is one loop over the common length of its slices.
type function struct {
	name, doc       string
	slices, scalars []string
	result          opcode // opNone, opSum, opMax or opVote
	bound           *bound // nil where the function is only a few correctly rounded operations
	body            func(*program)
}

// bound is the largest error on the given arguments, in units in the last place of the result, or of floor if that
// is larger.
type bound struct {
	ulps, floor float64
	x           span
}

func unary(name, doc string, f func(value) value, b bound) function {
	return function{
		name: name, doc: doc, slices: []string{"dst", "x"}, bound: &b,
		body: func(p *program) { p.store("dst", f(p.load("x"))) },
	}
}

func (f function) program() *program {
	p := &program{}
	f.body(p)
	return p
}

func (f function) signature() string {
	params := strings.Join(f.slices, ", ") + " []float32"
	if len(f.scalars) > 0 {
		params += ", " + strings.Join(f.scalars, ", ") + " float32"
	}
	return "(" + params + ")" + map[opcode]string{opSum: " float32", opMax: " float32", opVote: " uint64"}[f.result]
}

// offset is where an argument lies in an assembly function's frame.
func (f function) offset(name string) int {
	if i := slices.Index(f.slices, name); i >= 0 {
		return 24 * i
	}
	return 24*len(f.slices) + 4*slices.Index(f.scalars, name)
}

func (f function) argumentBytes() int { return 24*len(f.slices) + 4*len(f.scalars) }
func (f function) resultOffset() int  { return (f.argumentBytes() + 7) / 8 * 8 }

// frameBytes is the size of the arguments and any result.
func (f function) frameBytes() int {
	switch f.result {
	case opNone:
		return f.argumentBytes()
	case opVote:
		return f.resultOffset() + 8
	}
	return f.resultOffset() + 4
}

func mathTypeFile() *file {
	f := newFile("math.gen.go")
	f.line("\n// Math is the vector maths of one instruction set. Each function runs over the length of its shortest slice,")
	f.line("// and dst may be one of its inputs. A NaN gives a NaN, unless stated.\ntype Math struct {")
	for _, fn := range functions {
		f.line("// %s %s", fn.name, fn.doc)
		if b := fn.bound; b != nil && b.ulps > 0 {
			f.line("// %s", b.sentence())
		}
		f.line("%s func%s", fn.name, fn.signature())
	}
	f.line("}")
	return f
}

func (b bound) sentence() string {
	text := fmt.Sprintf("Within %g ULPs for x in [%.3g, %.3g]", b.ulps, b.x.lo, b.x.hi)
	if b.floor > 0 {
		text += fmt.Sprintf(", counting results below %g as that large", b.floor)
	}
	return text + "."
}

// mathTable writes the variable <isa>Math, of the functions named <isa><function>.
func mathTable(f *file, isa string) {
	f.line("\nvar %sMath = Math{", isa)
	for _, fn := range functions {
		f.line("%s: %s%s,", fn.name, isa, fn.name)
	}
	f.line("}")
}

func boundsFile() *file {
	f := newFile("bounds.gen_test.go")
	f.line("\nvar bounds = []bound{")
	for _, fn := range functions {
		if b := fn.bound; b != nil {
			f.line("{%q, %g, %g, span{%g, %g}, func(m *Math, dst, x []float32) { m.%[1]s(dst, x) }},", fn.name, b.ulps, b.floor, b.x.lo, b.x.hi)
		}
	}
	f.line("}")
	return f
}
