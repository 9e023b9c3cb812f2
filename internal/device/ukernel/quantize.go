package ukernel

import (
	"math"
	"unsafe"
)

// QuantDepth is the number of values in a QuantBlock.
const QuantDepth = 32

// QuantBlock is QuantDepth values as small integers.
type QuantBlock struct {
	Values [QuantDepth]int8
	// Scale is the size of a step.
	Scale float32
	// Offset is the sum of Values times a factor: it cancels the bias of weights that are stored unsigned.
	Offset int32
}

// QuantBlockBytes is the size of a QuantBlock.
const QuantBlockBytes = int(unsafe.Sizeof(QuantBlock{}))

func (b *QuantBlock) bytes() *[QuantDepth]byte { return (*[QuantDepth]byte)(unsafe.Pointer(&b.Values)) }

func (b *QuantBlock) quads() *[QuantDepth / 4]uint32 {
	return (*[QuantDepth / 4]uint32)(unsafe.Pointer(&b.Values))
}

// QuantBlocks is how many blocks a depth takes. The last is padded with zeros.
func QuantBlocks(depth int) int { return (depth + QuantDepth - 1) / QuantDepth }

func asQuantBlocks(b []byte) []QuantBlock {
	return unsafe.Slice((*QuantBlock)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/QuantBlockBytes)
}

// sumLimit narrows levels, so that a CPU with no dot instruction can sum their products in 16 bits.
type sumLimit int

const (
	noLimit sumLimit = 0
	// With pairLimit each pair's sum is within 128, for any unsigned weights.
	pairLimit sumLimit = 1
	// With fourLimit each four's magnitudes add up to at most 255, for any signed ones.
	fourLimit sumLimit = 2
	// With normLimit each lane has a Euclidean norm under 181, so that its dot product with another such is under 2^15.
	normLimit sumLimit = 4
)

// A lane is the eight values that meet in one 16-bit sum: every other pair of half a block. laneStarts has their first values.
var laneStarts = [...]int{0, 2, halfDepth, halfDepth + 2}

// quantizers turn floats into levels. Every instruction set's give the bits of the portable ones.
type quantizers struct {
	// blocks quantise the activations for a file's weights, as they are.
	blocks map[blockRounding]blockQuantizer

	transform transformFunc
	// measure sets each part's Scale to the least that keeps its levels within 127 and a limit.
	measure map[sumLimit]partStep
	// fitNibbles sets it to one that suits levels from -8 to 7.
	fitNibbles partStep
	// round and roundNibbles divide by it, and leave the sum of the levels in Offset.
	round, roundNibbles partStep
	// roundInLanes leaves each lane's sum times -128 in a half of Offset or SecondOffset.
	roundInLanes partStep
}

// blockRounding says how many values a block takes, with zeros to fill it up, and how narrow their levels are.
type blockRounding struct {
	depth int
	limit sumLimit
}

type (
	blockQuantizer func(dst *QuantBlock, src *float32, blocks int, offsetFactor int32)
	partStep       func(dst *Part, src *float32, parts int)
)

var genericQuantizers = newGenericQuantizers()

func newGenericQuantizers() *quantizers {
	q := &quantizers{
		blocks: map[blockRounding]blockQuantizer{}, measure: map[sumLimit]partStep{}, transform: genericTransform,
		fitNibbles:   eachPart(func(p *Part, x *[QuantDepth]float32) { p.Scale = fitNibbles(x) }),
		round:        eachPart(func(p *Part, x *[QuantDepth]float32) { p.round(x, -128) }),
		roundNibbles: eachPart(func(p *Part, x *[QuantDepth]float32) { p.round(x, -8) }),
		roundInLanes: eachPart((*Part).roundInLanes),
	}
	for _, limit := range []sumLimit{noLimit, normLimit, normLimit | pairLimit} {
		q.measure[limit] = eachPart(func(p *Part, x *[QuantDepth]float32) { p.Scale = leastScale(x, limit) })
	}
	for _, limit := range []sumLimit{noLimit, pairLimit, fourLimit} {
		for _, rounding := range []blockRounding{{QuantDepth, limit}, {halfDepth, limit}} {
			q.blocks[rounding] = rounding.quantize
		}
	}
	return q
}

func eachPart(step func(*Part, *[QuantDepth]float32)) partStep {
	return func(dst *Part, src *float32, count int) {
		parts, values := unsafe.Slice(dst, count), unsafe.Slice((*[QuantDepth]float32)(unsafe.Pointer(src)), count)
		for i := range parts {
			step(&parts[i], &values[i])
		}
	}
}

func (r blockRounding) quantize(dst *QuantBlock, src *float32, count int, offsetFactor int32) {
	blocks, values := unsafe.Slice(dst, count), unsafe.Slice(src, count*r.depth)
	for i := range blocks {
		var x [QuantDepth]float32
		copy(x[:r.depth], values[i*r.depth:])
		blocks[i].Scale = leastScale(&x, r.limit)
		blocks[i].round(&x, -128)
		blocks[i].Offset *= offsetFactor
	}
}

// tinyScale keeps a block of zeros from dividing by zero, and any value that has a level from losing its square. Products
// are converted throughout, so that no compiler fuses them and every architecture makes the same blocks.
const tinyScale = 0x1p-60

// leastScale keeps each level within 127, and within the limit. A NaN makes it NaN.
func leastScale(x *[QuantDepth]float32, limit sumLimit) float32 {
	const shareOfFour, shareOfNorm = 0.502, 127 / 179.5 // both leave room for rounding
	var largest uint32
	for i := 0; i < QuantDepth; i += 4 {
		a, b, c, d := x[i], x[i+1], x[i+2], x[i+3]
		largest = max(largest, magnitude(a), magnitude(b), magnitude(c), magnitude(d))
		if limit&pairLimit != 0 {
			largest = max(largest, magnitude(a+b), magnitude(c+d))
		}
		if limit&fourLimit != 0 {
			largest = max(largest, magnitude(((abs(a)+abs(b))+(abs(c)+abs(d)))*shareOfFour))
		}
	}
	for lane := 0; lane < len(laneStarts) && limit&normLimit != 0; lane++ {
		largest = max(largest, magnitude(laneNorm(x[laneStarts[lane]:])*shareOfNorm))
	}
	return float32(math.Float32frombits(largest)*(1.0/127)) + tinyScale
}

// magnitude orders floats by their size, with NaN on top.
func magnitude(x float32) uint32 { return math.Float32bits(x) &^ (1 << 31) }

func abs(x float32) float32 { return math.Float32frombits(magnitude(x)) }

// laneNorm adds in the order that vectors of eight do.
func laneNorm(x []float32) float32 {
	two := func(i int) float32 { return float32(x[i]*x[i]) + float32(x[i+8]*x[i+8]) }
	return float32(math.Sqrt(float64((two(0) + two(1)) + (two(4) + two(5)))))
}

// fitNibbles tries the value of largest magnitude at several levels, on the side that reaches the lowest. For each it
// fits the scale by least squares, and it keeps the best fit.
func fitNibbles(x *[QuantDepth]float32) float32 {
	const lowestLevel = -8
	highest, lowest := x[0], x[0]
	for _, v := range x {
		if v > highest {
			highest = v
		} else if v < lowest {
			lowest = v
		}
	}
	extreme := highest
	if highest < -lowest {
		extreme = lowest
	}
	extreme += tinyScale
	best, bestGain := extreme/lowestLevel, float32(0)
	for _, trial := range [...]float32{-7, -7.5, -8, -8.5} {
		inverse := trial / extreme
		var products [8]float32 // summed as eight lanes would
		var squares float32
		for i, v := range x {
			level := nearest(v*inverse, lowestLevel)
			products[i%8] += float32(v * level)
			squares += level * level
		}
		p := &products
		product := ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]))
		scale := product / squares
		if bestGain < scale*product {
			best, bestGain = scale, scale*product
		}
	}
	return best
}

// nearest rounds to a level, with ties to even.
func nearest(x, lowestLevel float32) float32 {
	const shift = 0x1.8p23
	highestLevel := -lowestLevel - 1
	if x < lowestLevel {
		return lowestLevel
	} else if x > highestLevel {
		return highestLevel
	}
	return float32(float32(x)+shift) - shift
}

func (b *QuantBlock) round(x *[QuantDepth]float32, lowestLevel float32) {
	inverse, sum := 1/b.Scale, int32(0)
	for i, v := range x {
		level := int32(nearest(v*inverse, lowestLevel))
		b.Values[i], sum = int8(level), sum+level
	}
	b.Offset = sum
}

func (p *Part) roundInLanes(x *[QuantDepth]float32) {
	p.round(x, -128)
	var offsets [len(laneStarts)]uint16
	for i, level := range p.Values {
		offsets[i/halfDepth*2+i/2%2] -= 128 * uint16(level)
	}
	p.Offset, p.SecondOffset = int32(offsets[0])|int32(offsets[1])<<16, int32(offsets[2])|int32(offsets[3])<<16
}
