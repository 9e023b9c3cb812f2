package main

import "strings"

// These follow ukernel's quantize.go.
const (
	quantDepth, quantBlockBytes = 32, 40
	tinyScale                   = 0x1p-100
	shareOfFour                 = 0.502
	weightGain                  = 64
	activationGain              = 1.0 / weightGain / quantDepth
	// Adding f16Half to a scale's bits, and then clearing f16Dropped of them, rounds it to an f16's precision.
	f16Half, f16Dropped = 0x1000, 13
)

var (
	q8    = weightFormat{name: "Q8"}
	q4    = weightFormat{name: "Q4"}
	q8Dot = weightFormat{name: "Q8Dot"}
	q4Dot = weightFormat{name: "Q4Dot"}
)

func (f weightFormat) hasNibbles() bool { return strings.HasPrefix(f.name, "Q4") }
func (f weightFormat) hasDot() bool     { return f == q8Dot || f == q4Dot }

// quantization is what one vector quantiser makes.
type quantization struct {
	name string
	gain float32
	// limited activations keep to the instruction set's sumLimit.
	limited bool
	// Only weights have these: the scale of activations alone keeps them in range.
	lowestLevel float32
	trials      []float32 // the levels that a block's extreme value is tried at, evenly spaced
}

// Every instruction set has these quantisers, and some have limitedActivations too.
var quantizations = []quantization{
	{name: "Activations", gain: activationGain},
	{name: "Weights8", gain: weightGain, lowestLevel: -128, trials: []float32{-125, -126, -127, -128}},
	{name: "Weights4", gain: weightGain, lowestLevel: -8, trials: []float32{-7, -7.5, -8, -8.5}},
}

var limitedActivations = quantization{name: "LimitedActivations", gain: activationGain, limited: true}

func (q quantization) ofWeights() bool       { return q.trials != nil }
func (q quantization) highestLevel() float32 { return -q.lowestLevel - 1 }

func (q quantization) function(isa string) string { return isa + "Quantize" + q.name }

const quantizerSignature = "(dst *QuantBlock, src *float32, blocks int, offsetFactor int32)"

// quantizerTable writes the variable <isa>Quantizers.
func quantizerTable(f *file, isa string) {
	f.line("\nvar %sQuantizers = vectorQuantizers{", isa)
	for _, q := range quantizations {
		f.line("%s,", q.function(isa))
	}
	f.line("}")
}
