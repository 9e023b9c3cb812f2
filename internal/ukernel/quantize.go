package ukernel

import (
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
	Scale  float32 // always a bf16 value, which is how panels store it
	// Offset is the sum of Values times a factor: it cancels the bias of weights that are stored unsigned.
	Offset int32
}

// QuantBlockBytes is the size of a QuantBlock.
const QuantBlockBytes = int(unsafe.Sizeof(QuantBlock{}))

func (b *QuantBlock) bytes() *[QuantDepth]byte { return (*[QuantDepth]byte)(unsafe.Pointer(&b.Values)) }

// QuantBlocks is how many blocks a depth takes. The last is padded with zeros.
func QuantBlocks(depth int) int { return (depth + QuantDepth - 1) / QuantDepth }

// AsQuantBlocks views aligned bytes as blocks.
func AsQuantBlocks(b []byte) []QuantBlock {
	return unsafe.Slice((*QuantBlock)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/QuantBlockBytes)
}

// quantizer turns floats into blocks of 8 or 4 bits a value.
type quantizer struct {
	bits         int
	offsetFactor int32
	// vector, if not nil, does whole blocks, with the same bits as the portable code.
	vector func(dst *QuantBlock, src *float32, blocks int, offsetFactor int32)
}

func (q quantizer) quantize(dst []QuantBlock, src []float32) {
	dst, done := dst[:QuantBlocks(len(src))], 0
	if q.vector != nil && len(src) >= QuantDepth {
		done = len(src) / QuantDepth
		q.vector(&dst[0], &src[0], done, q.offsetFactor)
	}
	for i := done; i < len(dst); i++ {
		var x [QuantDepth]float32
		copy(x[:], src[i*QuantDepth:])
		if hadamard(&x); q.bits == 8 {
			dst[i].round(&x, scaleFor8Bits(&x), -127, 127, q.offsetFactor)
		} else {
			dst[i].round(&x, scaleFor4Bits(&x), -8, 7, q.offsetFactor)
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

// scaleFor8Bits rounds up, so that the largest value stays in range. A NaN makes the scale NaN.
func scaleFor8Bits(x *[QuantDepth]float32) float32 {
	var largest uint32 // magnitudes order as their bits do
	for _, v := range x {
		largest = max(largest, math.Float32bits(v)&^(1<<31))
	}
	scale := float32(math.Float32frombits(largest)*(1.0/127)) + tinyScale
	return cutToBF16(scale, 0xffff)
}

// scaleFor4Bits tries several steps for the value of largest magnitude, on the side that reaches -8. For each it fits
// the scale by least squares, and it keeps the best fit.
func scaleFor4Bits(x *[QuantDepth]float32) float32 {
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
	best, bestGain := extreme*(-1.0/8), float32(0)
	for _, step := range [...]float32{-7, -7.5, -8, -8.5} {
		inverse := step / extreme
		var products [8]float32 // summed as eight lanes would
		var squares float32
		for i, v := range x {
			level := nearest(v*inverse, -8, 7)
			products[i%8] += float32(v * level)
			squares += level * level
		}
		p := &products
		product := ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]))
		if scale := product / squares; bestGain < scale*product {
			best, bestGain = scale, scale*product
		}
	}
	return cutToBF16(best, 0x8000)
}

// cutToBF16 rounds by adding to a scale's bits, except to a NaN's, which could carry over into a zero.
func cutToBF16(scale float32, increment uint32) float32 {
	if math.IsNaN(float64(scale)) {
		increment = 0
	}
	return math.Float32frombits((math.Float32bits(scale) + increment) &^ 0xffff)
}

// nearest rounds to an integer from lo to hi, with ties to even.
func nearest(x, lo, hi float32) float32 {
	const shift = 0x1.8p23
	if x < lo {
		return lo
	} else if x > hi {
		return hi
	}
	return float32(float32(x)+shift) - shift
}

func (b *QuantBlock) round(x *[QuantDepth]float32, scale, lo, hi float32, offsetFactor int32) {
	inverse, sum := 1/scale, int32(0)
	for i, v := range x {
		level := int32(nearest(v*inverse, lo, hi))
		b.Values[i], sum = int8(level), sum+level
	}
	b.Scale, b.Offset = scale, sum*offsetFactor
}

// int8Activations are rows of QuantBlocks.
type int8Activations struct{ quantizer }

func (int8Activations) Bytes(depth int) int { return QuantBlocks(depth) * QuantBlockBytes }

func (a int8Activations) Prepare(dst []byte, row []float32) { a.quantize(AsQuantBlocks(dst), row) }

// QuantizeActivations fills blocks as the portable table does.
func QuantizeActivations(dst []QuantBlock, row []float32) { quantizer{bits: 8}.quantize(dst, row) }
