package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// These follow ukernel's quantize.go.
const (
	tinyScale                = 0x1p-60
	shareOfFour, shareOfNorm = 0.502, 127 / 179.5

	lowestNibble, highestNibble = -8, 7
)

var (
	// nibbleTrials are the levels that a block's extreme value is tried at, evenly spaced.
	nibbleTrials = []float32{-7, -7.5, -8, -8.5}
	laneStarts   = []int{0, 2, 16, 18}
	// laneSteps are a lane's values, from its first.
	laneSteps = []int{0, 1, 4, 5, 8, 9, 12, 13}
)

func transformGain(size int) float32 { return float32(1 / math.Sqrt(float64(size))) }

// quantization is one function of ukernel's quantizers.
type quantization struct {
	field string
	// limit is a sumLimit as Go spells it, for a field that is a map.
	limit string
	// blockDepth is the values in a block, for the field blocks. Zeros fill it up.
	blockDepth int
}

// The fields of ukernel's quantizers.
const (
	wholeBlocks                       = "blocks"
	measure, fitNibbles               = "measure", "fitNibbles"
	round, roundNibbles, roundInLanes = "round", "roundNibbles", "roundInLanes"
)

const noLimit, pairLimit, fourLimit, normLimit = "noLimit", "pairLimit", "fourLimit", "normLimit"

// quantizations lists those of an instruction set that has these limits, for a file's blocks and for long ones.
func quantizations(shortLimits, longLimits []string) []quantization {
	all := []quantization{{field: fitNibbles}, {field: round}, {field: roundNibbles}}
	for _, limit := range append(shortLimits, noLimit) {
		all = append(all, quantization{wholeBlocks, limit, quantDepth}, quantization{wholeBlocks, limit, quantDepth / 2})
	}
	for _, limit := range append(longLimits, noLimit) {
		all = append(all, quantization{field: measure, limit: limit})
	}
	return all
}

func (q quantization) has(limit string) bool { return strings.Contains(q.limit, limit) }

// depth is the values that a block or a part is made of, and stride its size.
func (q quantization) depth() int { return cmp.Or(q.blockDepth, quantDepth) }

func (q quantization) stride() int {
	if q.field == wholeBlocks {
		return quantBlockBytes
	}
	return partBytes
}

// hasNibbles says that levels must be brought into range: any other scale keeps them there.
func (q quantization) hasNibbles() bool { return q.field == fitNibbles || q.field == roundNibbles }

// function is a name such as avx2MeasureNormLimit.
func (q quantization) function(isa string) string {
	name := isa
	for _, word := range append([]string{q.field}, strings.FieldsFunc(q.limit, func(r rune) bool { return r == '|' })...) {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	if q.field == wholeBlocks {
		name += fmt.Sprint(q.blockDepth)
	}
	return name
}

func (q quantization) declare(decls, asm *file, isa string, frameBytes int) {
	if q.field == wholeBlocks {
		declareWithFrame(decls, asm, q.function(isa), "(dst *QuantBlock, src *float32, count int, offsetFactor int32)", frameBytes, 28)
	} else {
		declareWithFrame(decls, asm, q.function(isa), "(dst *Part, src *float32, count int)", frameBytes, 24)
	}
}

// offsetFactor is an operand: what the sum of the levels is multiplied by.
func (q quantization) offsetFactor() string {
	if q.field == wholeBlocks {
		return "offsetFactor+24(FP)"
	}
	return "$1"
}

// blockSteps are how an instruction set quantises a block.
type blockSteps interface {
	loadValues()
	leastScale()
	fitNibbles()
	loadScale()
	storeScale()
	round()
}

func (q quantization) writeBlock(steps blockSteps) {
	steps.loadValues()
	switch q.field {
	case wholeBlocks:
		steps.leastScale()
		steps.storeScale()
		steps.round()
	case measure:
		steps.leastScale()
		steps.storeScale()
	case fitNibbles:
		steps.fitNibbles()
		steps.storeScale()
	default:
		steps.loadScale()
		steps.round()
	}
}

// quantizerTable writes the variable <isa>Quantizers. Its transform is an expression in Go.
func quantizerTable(f *file, isa, transform string, kinds []quantization) {
	var blocks, measures string
	f.line("\nvar %sQuantizers = &quantizers{\ntransform: %s,", isa, transform)
	for _, q := range kinds {
		switch q.field {
		case wholeBlocks:
			blocks += fmt.Sprintf("{%d, %s}: %s,\n", q.blockDepth, q.limit, q.function(isa))
		case measure:
			measures += fmt.Sprintf("%s: %s,\n", q.limit, q.function(isa))
		default:
			f.line("%s: %s,", q.field, q.function(isa))
		}
	}
	f.line("blocks: map[blockRounding]blockQuantizer{\n%s},\nmeasure: map[sumLimit]partStep{\n%s},\n}", blocks, measures)
}

const stageSignature = "(dst, src *float32, pairs int)"
