package ukernel

import (
	"cmp"
	"math"
	"slices"
	"unsafe"
)

// LongDepth is the most values that share a scale in Q8 and Q4, after a Hadamard transform. A row's last block may be shorter.
// A whole block's dot product is exact, in integers, and matrix units can take it without a pause.
const LongDepth = 256

const partsInBlock = LongDepth / QuantDepth

// Part is QuantDepth values of a long block. Each is its level, times the part's multiplier, times the block's Scale.
//
// The offsets of activations cancel the bias of unsigned weights. Where they have a sumLimit, each 16 bits are a lane's.
// Otherwise the low 16 bits of Offset are the part's, for 4-bit weights, and the SecondOffset of a block's first part is
// the whole block's, for 8-bit ones.
type Part struct {
	QuantBlock
	SecondOffset int32
	// Multipliers are the same, once for each of two lanes.
	Multipliers [2]int16
}

const partBytes = int(unsafe.Sizeof(Part{}))

// AsParts views aligned bytes as parts.
func AsParts(b []byte) []Part {
	return unsafe.Slice((*Part)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/partBytes)
}

// Multiplier is 1 except in 4-bit weights, and in activations that have a sumLimit.
func (p *Part) Multiplier() int32 { return int32(p.Multipliers[0]) }

// takeMultiple makes the step that the part will be rounded to.
func (p *Part) takeMultiple(multiplier int16, unit float32) {
	p.Multipliers, p.Scale = [2]int16{multiplier, multiplier}, float32(multiplier)*unit
}

func largestScale(block []Part) float32 {
	var largest uint32
	for i := range block {
		largest = max(largest, magnitude(block[i].Scale))
	}
	return math.Float32frombits(largest)
}

// longQuantizer turns rows into parts. Its sharing settles the multipliers of a block that has been measured, and returns
// their unit.
type longQuantizer struct {
	*quantizers
	measuring, rounding partStep
	sharing             func(block []Part) (unit float32)
	fitsShortBlocks     bool
}

func (q *quantizers) ofWeights(bits int, limit sumLimit) longQuantizer {
	if bits == 4 {
		return longQuantizer{q, q.fitNibbles, q.roundNibbles, shareAmongNibbles, false}
	}
	return longQuantizer{q, q.measure[limit&normLimit], q.round, shareLargest, true}
}

func (q *quantizers) ofActivations(limit sumLimit) longQuantizer {
	switch {
	case limit&pairLimit != 0:
		return longQuantizer{q, q.measure[limit], q.roundInLanes, shareFinely, false}
	case limit != noLimit:
		return longQuantizer{q, q.measure[limit], q.round, shareFinely, false}
	}
	return longQuantizer{q, q.measure[limit], q.round, shareLargest, false}
}

func (q longQuantizer) quantize(dst []Part, row []float32, scratch *[]float32) {
	values := q.transformed(scratch, row, LongDepth)
	dst = dst[:len(values)/QuantDepth]
	units := (*scratch)[len(values):] // the transform is done with these
	q.measuring(&dst[0], &values[0], len(dst))
	for at := 0; at < len(dst); at += partsInBlock {
		units[at/partsInBlock] = q.sharing(dst[at:min(at+partsInBlock, len(dst))])
	}
	q.rounding(&dst[0], &values[0], len(dst))
	for i := range dst {
		dst[i].Scale = units[i/partsInBlock]
	}
	whole := len(dst) - len(dst)%partsInBlock
	if q.fitsShortBlocks && whole < len(dst) {
		q.fit(dst[whole:], values[whole*QuantDepth:])
	}
}

// fit tries slightly larger steps, and keeps the one that fits best by least squares. Only with few values do their errors
// differ by enough to pay for that.
func (q longQuantizer) fit(block []Part, values []float32) {
	const trials, growth = 16, 1.003
	setScale := func(scale float32) {
		for i := range block {
			block[i].Scale = scale
		}
	}
	step := block[0].Scale
	bestStep, bestScale, bestGain := step, step, 0.0
	for range trials {
		setScale(step)
		q.rounding(&block[0], &values[0], len(block))
		var products, squares float64
		for i, value := range values {
			level := float64(block[i/QuantDepth].Values[i%QuantDepth])
			products, squares = products+level*float64(value), squares+level*level
		}
		gain := products * products / squares
		if gain > bestGain {
			bestStep, bestScale, bestGain = step, float32(products/squares), gain
		}
		step *= growth
	}
	setScale(bestStep)
	q.rounding(&block[0], &values[0], len(block))
	setScale(bestScale)
}

func shareLargest(block []Part) (unit float32) {
	unit = largestScale(block)
	for i := range block {
		block[i].takeMultiple(1, unit)
	}
	return unit
}

// shareFinely wins back what a sumLimit takes. The multipliers are free where 16-bit sums are widened by a multiplication.
func shareFinely(block []Part) (unit float32) {
	const highestMultiplier = 127
	unit = largestScale(block) / (highestMultiplier - 0.1)
	inverse := 1 / unit
	for i := range block {
		block[i].takeMultiple(int16(block[i].Scale*inverse)+1, unit)
	}
	return unit
}

// shareAmongNibbles keeps a level times its multiplier within a byte, so that the weights can be expanded to 8 bits without
// loss. Of a few units, it takes the one whose multiples come nearest to the scales.
func shareAmongNibbles(block []Part) (unit float32) {
	const highestMultiplier = 15
	multiplier := func(p *Part, inverse float32) float32 { return nearest(p.Scale*inverse, -128) }
	largest, leastMiss := largestScale(block), float32(math.Inf(1))
	unit = largest / highestMultiplier
	for _, top := range [...]float32{highestMultiplier + 0.25, highestMultiplier - 0.25, highestMultiplier - 0.75, highestMultiplier - 1.25} {
		trial, inverse, miss := largest/top, top/largest, float32(0)
		for i := range block {
			gap := block[i].Scale - float32(multiplier(&block[i], inverse)*trial)
			miss += float32(gap * gap)
		}
		if miss < leastMiss {
			unit, leastMiss = trial, miss
		}
	}
	for i := range block {
		block[i].takeMultiple(cmp.Or(int16(multiplier(&block[i], 1/unit)), 1), unit)
	}
	return unit
}

// longActivations are rows of Parts.
type longActivations struct {
	longQuantizer
	// needsOffsets says that the sums of the levels are still to be made into offsets.
	needsOffsets bool
}

func (longActivations) Bytes(depth int) int { return QuantBlocks(depth) * partBytes }

func (a longActivations) Prepare(dst []byte, row []float32, scratch *[]float32) {
	parts := AsParts(dst)[:QuantBlocks(len(row))]
	a.quantize(parts, row, scratch)
	if !a.needsOffsets {
		return
	}
	for block := range slices.Chunk(parts, partsInBlock) {
		var sum int32
		for i := range block {
			sum += block[i].Offset
			block[i].Offset = int32(uint16(-8 * block[i].Offset))
		}
		block[0].SecondOffset = -128 * sum
	}
}

// QuantizeApart rounds weights to 8 or 4 bits with a transform and a scale for each part, as a GPU holds them.
func (t *Table) QuantizeApart(dst []Part, row []float32, bits int, scratch *[]float32) {
	q := t.integers.quantizers.ofWeights(bits, noLimit)
	values := q.transformed(scratch, row, QuantDepth)
	dst = dst[:len(values)/QuantDepth]
	q.measuring(&dst[0], &values[0], len(dst))
	q.rounding(&dst[0], &values[0], len(dst))
}
