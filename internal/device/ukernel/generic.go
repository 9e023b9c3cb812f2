package ukernel

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/x448/float16"

	"github.com/infer/infer/tensor"
)

// Generic is the table in portable Go.
var Generic = genericTable()

func genericTable() *Table {
	table := &Table{Name: "generic", Math: genericMath, Peak: genericPeak, PeakFlops: genericPeakFlops}
	table.entries = map[Format]*Entry{
		F32:  genericEntry(tensor.F32, genericF32Tiles),
		F16:  genericEntry(tensor.F16, genericF16Tiles),
		BF16: genericEntry(tensor.BF16, genericBF16Tiles),
	}
	table.useIntegers(genericIntegers())
	return table
}

const genericCols = 4

func genericEntry(dtype tensor.DType, tiles []TileFunc) *Entry {
	if runtime.GOARCH == "amd64" {
		tiles = tiles[:2] // taller tiles spill from its 15 registers
	}
	return &Entry{Layout: plainLayout{dtype: dtype, cols: genericCols, group: 1}, Tiles: tiles}
}

// f16Values widens by look-up, which is exact for subnormals and infinities and keeps branches out of the tiles.
var f16Values = sync.OnceValue(func() *[1 << 16]float32 {
	values := new([1 << 16]float32)
	for bits := range values {
		values[bits] = float16.Frombits(uint16(bits)).Float32()
	}
	return values
})

func (t *Tile) activations(row int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(t.A, row*t.AStride)), t.Depth)
}

func (t *Tile) sums(row int) *[genericCols]float32 {
	return (*[genericCols]float32)(unsafe.Add(t.C, row*t.CStride))
}

func (t *Tile) loadSums(row int) (c0, c1, c2, c3 float32) {
	if !t.Accumulate {
		return 0, 0, 0, 0
	}
	c := t.sums(row)
	return c[0], c[1], c[2], c[3]
}

const genericPeakFlops = 2 * 12

func genericPeak(rounds int) { runtime.KeepAlive(multiplyAddChains(rounds, 0.5, 1)) }

// multiplyAddChains is not inlined, so that its factors are not constants.
//
//go:noinline
func multiplyAddChains(rounds int, m, a float32) float32 {
	var c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11 float32 = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
	for range rounds {
		c0, c1, c2, c3, c4, c5 = c0*m+a, c1*m+a, c2*m+a, c3*m+a, c4*m+a, c5*m+a
		c6, c7, c8, c9, c10, c11 = c6*m+a, c7*m+a, c8*m+a, c9*m+a, c10*m+a, c11*m+a
	}
	return c0 + c1 + c2 + c3 + c4 + c5 + c6 + c7 + c8 + c9 + c10 + c11
}
