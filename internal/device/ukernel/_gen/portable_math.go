package main

import (
	"fmt"
	"math"
	"strings"
)

// portableSteps are Go expressions, in which $0 to $3 stand for a step's arguments.
var portableSteps = map[opcode]string{
	opAdd:       "$0 + $1",
	opSub:       "$0 - $1",
	opMul:       "float32($0 * $1)", // the conversion keeps the compiler from fusing it
	opDiv:       "$0 / $1",
	opSqrt:      "float32(math.Sqrt(float64($0)))",
	opFMA:       "$0*$1 + $2",
	opExactFMA:  "float32(float64($0)*float64($1) + float64($2))",
	opAnd:       "math.Float32frombits(math.Float32bits($0) & math.Float32bits($1))",
	opXor:       "math.Float32frombits(math.Float32bits($0) ^ math.Float32bits($1))",
	opShiftLeft: "math.Float32frombits(math.Float32bits($0) << $bits)",
	opScalar:    "$name",
	opLoad:      "$name[i]",
	opIfLess:    "$3\nif $0 < $1 {\n$value = $2\n}",
	opStore:     "$name[i] = $0",
	opSum:       "sum += float64($0)",
	opMax:       "if $0 > peak {\npeak = $0\n}",
	opVote:      "if !($1 <= $0 && $0 <= $2) {\nvotes |= 1 << i\n}",
}

// portableResults declare a function's result, and return it.
var portableResults = map[opcode][2]string{
	opSum:  {"var sum float64 // one float32 chain would be less exact than a vector's many", "return float32(sum)"},
	opMax:  {"peak := float32(math.Inf(-1))", "return peak"},
	opVote: {"var votes uint64", "return votes"},
}

func portableMathFile() *file {
	f := newFile("generic_math.gen.go")
	f.line("\nimport \"math\"")
	mathTable(f, "generic")
	for _, fn := range functions {
		f.line("\nfunc generic%s%s {", fn.name, fn.signature())
		result, hasResult := portableResults[fn.result]
		if hasResult {
			f.line("%s", result[0])
		}
		length := "len(" + strings.Join(fn.slices, "), len(") + ")"
		if len(fn.slices) > 1 {
			length = "min(" + length + ")"
		}
		f.line("for i := range %s {", length)
		for id, s := range fn.program().steps {
			f.line("%s", portableStep(id, s))
		}
		f.line("}")
		if hasResult {
			f.line("%s", result[1])
		}
		f.line("}")
	}
	return f
}

func portableStep(id int, s step) string {
	text := portableSteps[s.op]
	if s.op == opConstant {
		text = fmt.Sprintf("math.Float32frombits(%#08x) // %g", s.bits, math.Float32frombits(s.bits))
	}
	if s.hasValue() {
		text = "$value := " + text
	}
	return s.expand(id, text)
}

// expand fills in a step's text, for a language in which the value of step n is the variable vn.
func (s step) expand(id int, text string) string {
	pairs := []string{"$value", fmt.Sprint("v", id), "$bits", fmt.Sprint(s.bits), "$name", s.name}
	for i, arg := range s.args {
		pairs = append(pairs, fmt.Sprint("$", i), fmt.Sprint("v", arg))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
