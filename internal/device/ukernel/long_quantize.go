package ukernel

import (
	"cmp"
	"math"
)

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
		return longQuantizer{quantizers: q, measuring: q.fitNibbles, rounding: q.roundNibbles, sharing: shareAmongNibbles}
	}
	return longQuantizer{quantizers: q, measuring: q.measure[limit&normLimit], rounding: q.round, sharing: shareLargest, fitsShortBlocks: true}
}

func (q *quantizers) ofActivations(limit sumLimit) longQuantizer {
	long := longQuantizer{quantizers: q, measuring: q.measure[limit], rounding: q.round, sharing: shareLargest}
	if limit != noLimit {
		long.sharing = shareFinely
	}
	if limit&pairLimit != 0 { // the weights are unsigned
		long.rounding = q.roundInLanes
	}
	return long
}

func (q longQuantizer) quantize(dst []Part, row []float32, scratch *[]float32) {
	values := q.transformed(scratch, row)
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

// QuantizeWeights fills parts as an entry for Q8 or Q4 does when it packs a row.
func (e *Entry) QuantizeWeights(dst []Part, row []float32, scratch *[]float32) {
	e.Layout.(LongLayout).quantizer.quantize(dst, row, scratch)
}
