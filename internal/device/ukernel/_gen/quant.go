package main

import (
	"cmp"
	"slices"
	"strings"
)

// These follow ukernel's quantize.go.
const (
	quantDepth, quantBlockBytes = 32, 40
	chunkScaleRows              = 64 // between the widened scales of a streaming tile's panels: see chunked.go
	sixBitWords                 = 3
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
	// Only x86 has these.
	q6    = weightFormat{name: "Q6"}
	q6Dot = weightFormat{name: "Q6Dot"}
)

func (f weightFormat) hasNibbles() bool { return strings.HasPrefix(f.name, "Q4") }
func (f weightFormat) hasDot() bool     { return strings.HasSuffix(f.name, "Dot") }
func (f weightFormat) hasSixBits() bool { return f == q6 || f == q6Dot }

// blockForm is how a tile's blocks differ from those of Q8 and Q4.
type blockForm struct {
	name  string
	depth int
	// scalesApart are float32 at Tile.Scales, and not f16 at the start of each block.
	scalesApart bool
}

var (
	usualBlocks = blockForm{depth: quantDepth}
	apartBlocks = blockForm{"Apart", quantDepth, true}
	halfBlocks  = blockForm{"Halves", quantDepth / 2, true}
)

// blockForms are those that ukernel's storedTiles has.
func (f weightFormat) blockForms() []blockForm {
	switch {
	case f.hasNibbles():
		return []blockForm{usualBlocks, apartBlocks, halfBlocks}
	case f.hasSixBits():
		return []blockForm{halfBlocks}
	}
	return []blockForm{usualBlocks, halfBlocks}
}

// scaleBytes is the room that a column's scale takes in a block.
func (b blockForm) scaleBytes() int {
	if b.scalesApart {
		return 0
	}
	return 2
}

// storedTiles writes the variable <isa><kind>Stored, where the kind is what follows Q8 and Q4 in the formats' names.
func storedTiles(f *file, isa, kind string, moreBits ...int) {
	f.line("\nvar %s%sStored = storedTiles{\nq4: %[1]sQ4%[2]sApartTiles,\nwidenScales: %[1]sWidenScales,", isa, kind)
	for _, bits := range append(moreBits, 4, 8) {
		f.line("q%dHalves: %sQ%[1]d%[3]sHalvesTiles,", bits, isa, kind)
	}
	f.line("}")
}

const widenScalesSignature = "(dst *float32, src *byte, groups, blocks int)"

// quantization is what one vector quantiser makes.
type quantization struct {
	name string
	gain float32
	// limited activations keep to the instruction set's sumLimit.
	limited bool
	// plainDepth, if not 0, is the values that a block takes, as they are. Zeros fill it up.
	plainDepth int
	// Only weights have these: the scale of activations alone keeps them in range.
	lowestLevel float32
	trials      []float32 // the levels that a block's extreme value is tried at, evenly spaced
}

// quantizations are in the order of ukernel's vectorQuantizers.
var quantizations = []quantization{
	{name: "Activations", gain: activationGain},
	{name: "PlainActivations", gain: 1, plainDepth: quantDepth},
	{name: "HalfActivations", gain: 1, plainDepth: quantDepth / 2},
	{name: "Weights8", gain: weightGain, lowestLevel: -128, trials: []float32{-125, -126, -127, -128}},
	{name: "Weights4", gain: weightGain, lowestLevel: -8, trials: []float32{-7, -7.5, -8, -8.5}},
}

// limitedQuantizers is for an instruction set that has a sumLimit. It writes the variable <isa>LimitedQuantizers, and
// returns all the quantisers that it and <isa>Quantizers need.
func limitedQuantizers(f *file, isa string) []quantization {
	all, limited := slices.Clone(quantizations), slices.Clone(quantizations)
	for i, q := range quantizations {
		if !q.ofWeights() {
			limited[i].name, limited[i].limited = "Limited"+q.name, true
			all = append(all, limited[i])
		}
	}
	quantizerTable(f, isa, "Limited", limited)
	return all
}

// depth is the values that a block is made of.
func (q quantization) depth() int { return cmp.Or(q.plainDepth, quantDepth) }

func (q quantization) ofWeights() bool       { return q.trials != nil }
func (q quantization) highestLevel() float32 { return -q.lowestLevel - 1 }

func (q quantization) function(isa string) string { return isa + "Quantize" + q.name }

// blockSteps are how an instruction set quantises a block.
type blockSteps interface {
	loadPlain()
	hadamard()
	weightScale()
	activationScale()
	round()
}

func (q quantization) writeBlock(steps blockSteps) {
	if q.plainDepth > 0 {
		steps.loadPlain()
	} else {
		steps.hadamard()
	}
	if q.ofWeights() {
		steps.weightScale()
	} else {
		steps.activationScale()
	}
	steps.round()
}

const quantizerSignature = "(dst *QuantBlock, src *float32, blocks int, offsetFactor int32)"

// quantizerTable writes the variable <isa><variety>Quantizers.
func quantizerTable(f *file, isa, variety string, kinds []quantization) {
	f.line("\nvar %s%sQuantizers = vectorQuantizers{", isa, variety)
	for _, q := range kinds {
		f.line("%s,", q.function(isa))
	}
	f.line("}")
}
