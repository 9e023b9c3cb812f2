package ukernel

import (
	"cmp"
	"math"
	"unsafe"
)

// QuantDepth is the number of values that share a scale.
const QuantDepth = 32

// QuantBlock is QuantDepth values as small integers, after a Hadamard transform. The transform is orthogonal, so
// applying it to both weights and activations keeps their dot product. It spreads an outlier over the whole block,
// which would otherwise leave the other values only a few of the integer steps.
type QuantBlock struct {
	Values [QuantDepth]int8
	// Scale is the size of a step, times weightGain for weights and times ActivationGain for activations.
	Scale float32
	// Offset is the sum of Values times a factor: it cancels the bias of weights that are stored unsigned.
	Offset int32
}

const (
	// weightGain brings the usual scales of weights to the middle of an f16's range, since panels store them as that.
	weightGain = 64
	// ActivationGain cancels it, and the factor that the two transforms leave over.
	ActivationGain = 1.0 / weightGain / QuantDepth
)

// QuantBlockBytes is the size of a QuantBlock.
const QuantBlockBytes = int(unsafe.Sizeof(QuantBlock{}))

func (b *QuantBlock) bytes() *[QuantDepth]byte { return (*[QuantDepth]byte)(unsafe.Pointer(&b.Values)) }

func (b *QuantBlock) quads() *[QuantDepth / 4]uint32 {
	return (*[QuantDepth / 4]uint32)(unsafe.Pointer(&b.Values))
}

// QuantBlocks is how many blocks a depth takes. The last is padded with zeros.
func QuantBlocks(depth int) int { return (depth + QuantDepth - 1) / QuantDepth }

// AsQuantBlocks views aligned bytes as blocks.
func AsQuantBlocks(b []byte) []QuantBlock {
	return unsafe.Slice((*QuantBlock)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/QuantBlockBytes)
}

// quantizer turns floats into blocks.
type quantizer struct {
	weightBits   int // 8 or 4, and 0 for activations
	limit        sumLimit
	offsetFactor int32
	// plainDepth, if not 0, is how many activations a block takes, with no transform and no gain. Zeros fill it up.
	plainDepth int
	// vector, if not nil, does whole blocks, with the same bits as the portable code.
	vector vectorQuantizer
}

// sumLimit narrows activations, so that a CPU with no dot instruction can sum their products with any 8-bit weights in
// 16 bits.
type sumLimit int

const (
	noLimit   sumLimit = iota
	pairLimit          // each pair's sum is within 128, for unsigned weights
	fourLimit          // each four's magnitudes add up to at most 255, for signed ones
)

type vectorQuantizer func(dst *QuantBlock, src *float32, blocks int, offsetFactor int32)

// vectorQuantizers are those of one instruction set.
type vectorQuantizers struct{ activations, plainActivations, halfActivations, weights8, weights4 vectorQuantizer }

func (q quantizer) quantize(dst []QuantBlock, src []float32) {
	depth := cmp.Or(q.plainDepth, QuantDepth)
	dst, done := dst[:(len(src)+depth-1)/depth], 0
	if q.vector != nil && len(src) >= depth {
		done = len(src) / depth
		q.vector(&dst[0], &src[0], done, q.offsetFactor)
	}
	for i := done; i < len(dst); i++ {
		var x [QuantDepth]float32
		copy(x[:depth], src[i*depth:])
		if q.plainDepth > 0 {
			q.round(&dst[i], &x, activationScale(&x, q.limit), -128, 1)
			continue
		}
		hadamard(&x)
		switch q.weightBits {
		case 0:
			q.round(&dst[i], &x, activationScale(&x, q.limit), -128, ActivationGain)
		case 8:
			q.round(&dst[i], &x, weightScale(&x, -128, [...]float32{-125, -126, -127, -128}), -128, weightGain)
		case 4:
			q.round(&dst[i], &x, weightScale(&x, -8, [...]float32{-7, -7.5, -8, -8.5}), -8, weightGain)
		}
	}
}

// hadamard transforms in place. Doing it twice multiplies by QuantDepth.
func hadamard(x *[QuantDepth]float32) {
	for i := 0; i < QuantDepth; i += 8 {
		v := (*[8]float32)(x[i:])
		a, b, c, d, e, f, g, h := v[0]+v[1], v[0]-v[1], v[2]+v[3], v[2]-v[3], v[4]+v[5], v[4]-v[5], v[6]+v[7], v[6]-v[7]
		a, b, c, d, e, f, g, h = a+c, b+d, a-c, b-d, e+g, f+h, e-g, f-h
		v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7] = a+e, b+f, c+g, d+h, a-e, b-f, c-g, d-h
	}
	for i := range 8 {
		a, b, c, d := x[i]+x[i+8], x[i]-x[i+8], x[i+16]+x[i+24], x[i+16]-x[i+24]
		x[i], x[i+8], x[i+16], x[i+24] = a+c, b+d, a-c, b-d
	}
}

// tinyScale keeps a block of zeros from dividing by zero. Products are converted throughout, so that no compiler
// fuses them and every architecture makes the same blocks.
const tinyScale = 0x1p-100

// activationScale keeps each level within 127, and within the limit. A NaN makes it NaN.
func activationScale(x *[QuantDepth]float32, limit sumLimit) float32 {
	const shareOfFour = 0.502                                                       // a little over half, to leave room for rounding
	magnitude := func(v float32) uint32 { return math.Float32bits(v) &^ (1 << 31) } // these order as their bits do
	abs := func(v float32) float32 { return math.Float32frombits(magnitude(v)) }
	var largest uint32
	for i := 0; i < QuantDepth; i += 4 {
		a, b, c, d := x[i], x[i+1], x[i+2], x[i+3]
		largest = max(largest, magnitude(a), magnitude(b), magnitude(c), magnitude(d))
		switch limit {
		case pairLimit:
			largest = max(largest, magnitude(a+b), magnitude(c+d))
		case fourLimit:
			largest = max(largest, magnitude(((abs(a)+abs(b))+(abs(c)+abs(d)))*shareOfFour))
		}
	}
	return float32(math.Float32frombits(largest)*(1.0/127)) + tinyScale
}

// weightScale tries the value of largest magnitude at several levels, on the side that reaches the lowest. For each it
// fits the scale by least squares, and it keeps the best fit.
func weightScale(x *[QuantDepth]float32, lowestLevel float32, trials [4]float32) float32 {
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
	for _, trial := range trials {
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
	return toF16Precision(best)
}

// toF16Precision rounds by adding to a scale's bits, except to a NaN's, which could carry over into a zero.
func toF16Precision(scale float32) float32 {
	bits := math.Float32bits(scale)
	if !math.IsNaN(float64(scale)) {
		bits += 0x1000
	}
	return math.Float32frombits(bits &^ 0x1fff)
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

func (q quantizer) round(b *QuantBlock, x *[QuantDepth]float32, scale, lowestLevel, gain float32) {
	inverse, sum := 1/scale, int32(0)
	for i, v := range x {
		level := int32(nearest(v*inverse, lowestLevel))
		b.Values[i], sum = int8(level), sum+level
	}
	b.Scale, b.Offset = scale*gain, sum*q.offsetFactor
}

// int8Activations are rows of QuantBlocks.
type int8Activations struct {
	quantizer
	// vectors has the other forms of its vector code.
	vectors vectorQuantizers
}

func (int8Activations) Bytes(depth int) int { return QuantBlocks(depth) * QuantBlockBytes }

func (a int8Activations) Prepare(dst []byte, row []float32) { a.quantize(AsQuantBlocks(dst), row) }

// QuantizeInGo fills blocks with the levels and scales of a quantised entry's activations, without its vector code.
func (e *Entry) QuantizeInGo(dst []QuantBlock, row []float32) {
	quantizer{limit: e.Activations.(int8Activations).limit}.quantize(dst, row)
}

// QuantizeWeights fills blocks as an entry for Q8 or Q4 does when it packs a row.
func (e *Entry) QuantizeWeights(dst []QuantBlock, row []float32) {
	e.Layout.(QuantLayout).quantize(dst, row)
}
