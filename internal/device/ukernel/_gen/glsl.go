package main

import (
	"fmt"
	"slices"
	"strings"
)

// shaderFolder is where the GPU's shaders are, from package ukernel.
const shaderFolder = "../gpu/shaders/"

// glslSteps are written as portableSteps are. A thread is one lane, so a function that folds its lanes returns the lane's part.
var glslSteps = map[opcode]string{
	opConstant:  "uintBitsToFloat($bitsu)",
	opAdd:       "$0 + $1",
	opSub:       "$0 - $1",
	opMul:       "$0 * $1",
	opDiv:       "quotient($0, $1)",
	opSqrt:      "squareRoot($0)",
	opFMA:       "fma($0, $1, $2)",
	opExactFMA:  "exactFMA($0, $1, $2)",
	opAnd:       "intBitsToFloat(floatBitsToInt($0) & floatBitsToInt($1))",
	opXor:       "intBitsToFloat(floatBitsToInt($0) ^ floatBitsToInt($1))",
	opShiftLeft: "intBitsToFloat(floatBitsToInt($0) << $bits)",
	opScalar:    "$name",
	opLoad:      "$name",
	opIfLess:    "$0 < $1 ? $2 : $3",
	opStore:     "$name = $0",
	opSum:       "dst = $0",
	opMax:       "dst = $0",
	opVote:      "return isNaN($0) || $0 < $1 || $0 > $2",
}

func glslFile() *file {
	f := newFile(shaderFolder + "math.gen.glsl")
	f.line("#include \"arithmetic.glsl\"")
	for _, fn := range functions {
		glslFunction(f, fn)
	}
	f.line("\n// bounded is one of the functions that have a bound, by its place in the table.")
	f.line("float bounded(uint place, float x) {")
	unbounded := func(fn function) bool { return fn.bound == nil }
	for place, fn := range slices.DeleteFunc(slices.Clone(functions), unbounded) {
		f.op("if (place == %d) return %s(x);", place, fn.name)
	}
	f.op("return 0;")
	f.line("}")
	return f
}

// glslFunction returns what its Go twin puts in dst.
func glslFunction(f *file, fn function) {
	steps := fn.program().steps
	var parameters []string
	for _, name := range slices.Concat(fn.slices, fn.scalars) {
		isStored := slices.ContainsFunc(steps, func(s step) bool { return s.op == opStore && s.name == name })
		switch {
		case name == "dst":
		case isStored:
			parameters = append(parameters, "inout float "+name)
		default:
			parameters = append(parameters, "float "+name)
		}
	}
	returns := "void"
	if fn.result == opVote {
		returns = "bool"
	} else if fn.result != opNone || fn.slices[0] == "dst" {
		returns = "float"
	}
	f.line("\n%s %s(%s) {", returns, fn.name, strings.Join(parameters, ", "))
	if returns == "float" {
		f.op("float dst;")
	}
	for id, s := range steps {
		text := s.expand(id, glslSteps[s.op])
		if s.hasValue() {
			text = fmt.Sprintf("precise float v%d = %s", id, text)
		}
		f.op("%s;", text)
	}
	if returns == "float" {
		f.op("return dst;")
	}
	f.line("}")
}
