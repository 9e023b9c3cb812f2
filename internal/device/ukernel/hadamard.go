package ukernel

import (
	"math"
	"math/bits"
)

// transformFunc is the orthonormal Hadamard transform, of a power of two from QuantDepth to LongDepth values. It is its own
// inverse, and applying it to both weights and activations keeps their dot product. It spreads an outlier over all the
// values, which would otherwise be left only a few of the levels. dst may be src, and spare is as long as they are.
type transformFunc func(dst, src, spare []float32)

// transformed cuts a row into pieces that are as long as they may be, and transforms each. Zeros fill up the last part.
// The result is the first half of the scratch.
func (q *quantizers) transformed(scratch *[]float32, row []float32) []float32 {
	depth := QuantBlocks(len(row)) * QuantDepth
	room := Grow(scratch, 2*depth)
	dst, spare := room[:depth], room[depth:]
	if len(row) < depth {
		clear(dst[copy(dst, row):])
		row = dst
	}
	for at := 0; at < depth; {
		size := pieceDepth(depth - at)
		q.transform(dst[at:at+size], row[at:at+size], spare[:size])
		at += size
	}
	return dst
}

func pieceDepth(left int) int { return min(1<<(bits.Len(uint(left))-1), LongDepth) }

func transformGain(size int) float32 { return float32(1 / math.Sqrt(float64(size))) }

func genericTransform(dst, src, _ []float32) {
	for i := 0; i < len(src); i += 8 {
		u, v := (*[8]float32)(src[i:]), (*[8]float32)(dst[i:])
		a, b, c, d, e, f, g, h := u[0]+u[1], u[0]-u[1], u[2]+u[3], u[2]-u[3], u[4]+u[5], u[4]-u[5], u[6]+u[7], u[6]-u[7]
		a, b, c, d, e, f, g, h = a+c, b+d, a-c, b-d, e+g, f+h, e-g, f-h
		v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7] = a+e, b+f, c+g, d+h, a-e, b-f, c-g, d-h
	}
	for distance := 8; distance < len(dst); distance *= 2 {
		gain := float32(1)
		if 2*distance == len(dst) {
			gain = transformGain(len(dst))
		}
		for at := 0; at < len(dst); at += 2 * distance {
			low, high := dst[at:][:distance], dst[at+distance:][:distance]
			for i := range low {
				low[i], high[i] = (low[i]+high[i])*gain, (low[i]-high[i])*gain
			}
		}
	}
}
