package ukernel

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/tensor"
)

// awkwardRow has blocks of many magnitudes, with outliers, with zeros, and with values that transform to one extreme.
func awkwardRow(random *rand.Rand, depth int) []float32 {
	row := normals(random, depth)
	for i := range row {
		switch block := i / QuantDepth; block % 8 {
		case 1:
			row[i] = 0
		case 2:
			row[i] = float32(block%3 - 1)
		case 3:
			row[i] *= float32(math.Pow(1000, float64(i%17/16)))
		default:
			row[i] *= float32(math.Pow(10, float64(block%13-8)))
		}
	}
	return row
}

func eachQuantEntry(t *testing.T, test func(*testing.T, *Entry, LongLayout)) {
	eachEntry(t, func(t *testing.T, _ Format, e *Entry) {
		if layout, ok := e.Layout.(LongLayout); ok {
			test(t, e, layout)
		}
	})
}

// productOf packs a panel, and multiplies one row by it.
func productOf(e *Entry, row, weights []float32) []float32 {
	depth, c := len(row), tensor.NewMatrix(1, e.Cols())
	panel, a := make([]byte, e.Bytes(depth)), make([]byte, e.RowBytes(depth))
	e.Pack(panel, Strided{offheap.AsBytes(weights), 4 * depth, len(weights) / depth}, depth, new(Spill))
	e.Activations.Prepare(a, row, new([]float32))
	e.Multiply(&Block{A: Strided{a, len(a), 1}, B: Strided{panel, len(panel), 1}, C: c, Depth: depth})
	return c.Data
}

func TestTheTransformIsHadamards(t *testing.T) {
	eachTable(t, func(t *testing.T, table *Table) {
		for size := QuantDepth; size <= LongDepth; size *= 2 {
			x, got := normals(rand.New(rand.NewPCG(6, 6)), size), make([]float32, size)
			table.integers.quantizers.transform(got, x, make([]float32, size))
			for i := range got {
				want := 0.0
				for j, value := range x {
					want += float64(value) * float64(1-bits.OnesCount(uint(i&j))%2*2) / math.Sqrt(float64(size))
				}
				if !(math.Abs(float64(got[i])-want) < 1e-6) {
					t.Fatalf("value %d of %d is %v, want %v", i, size, got[i], want)
				}
			}
		}
	})
}

func TestVectorQuantisersEqualThePortableOnes(t *testing.T) {
	const parts = 25*partsInBlock + 7
	row := offheap.AsFloat32s(guarded(t, 4*parts*QuantDepth))
	copy(row, awkwardRow(rand.New(rand.NewPCG(7, 7)), len(row)))
	eachTable(t, func(t *testing.T, table *Table) {
		vector, limit := table.integers.quantizers, table.integers.longLimit
		for name, of := range map[string]func(*quantizers) longQuantizer{
			"8 bits":              func(q *quantizers) longQuantizer { return q.ofWeights(8, limit) },
			"4 bits":              func(q *quantizers) longQuantizer { return q.ofWeights(4, noLimit) },
			"activations":         func(q *quantizers) longQuantizer { return q.ofActivations(noLimit) },
			"limited activations": func(q *quantizers) longQuantizer { return q.ofActivations(limit) },
		} {
			for _, depth := range []int{len(row), 37} {
				got, want := AsParts(guarded(t, parts*partBytes)), make([]Part, parts)
				of(vector).quantize(got, row[:depth], new([]float32))
				of(genericQuantizers).quantize(want, row[:depth], new([]float32))
				checkEqual(t, name, got, want)
			}
		}
		for rounding, quantizer := range vector.blocks {
			count := len(row) / rounding.depth
			got, want := asQuantBlocks(guarded(t, count*QuantBlockBytes)), make([]QuantBlock, count)
			quantizer(&got[0], &row[0], count, -8)
			rounding.quantize(&want[0], &row[0], count, -8)
			checkEqual(t, fmt.Sprint(rounding), got, want)
		}
	})
}

func checkEqual[T QuantBlock | Part](t *testing.T, name string, got, want []T) {
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%s, number %d: %v, want %v", name, i, got[i], want[i])
		}
	}
}

// For normal values, rounding to the nearest of 255 levels that span a long block errs by 0.70%, and to 16 that span a part by 8.6%.
// A normLimit leaves a few levels unused.
func TestQuantisedColumnsKeepTheirError(t *testing.T) {
	eachQuantEntry(t, func(t *testing.T, e *Entry, layout LongLayout) {
		const depth = 8*LongDepth - 24
		w, got := normals(rand.New(rand.NewPCG(8, 8)), e.Cols()*depth), make([]float32, depth)
		panel := make([]byte, e.Bytes(depth))
		e.Pack(panel, Strided{offheap.AsBytes(w), 4 * depth, e.Cols()}, depth, new(Spill))
		var errors, squares float64
		for col := range e.Cols() {
			e.Column(got, panel, col)
			for k, want := range w[col*depth:][:depth] {
				errors, squares = errors+math.Pow(float64(got[k]-want), 2), squares+float64(want*want)
			}
		}
		relative := math.Sqrt(errors / squares)
		if !(relative <= map[int]float64{8: 0.0073, 4: 0.083}[layout.levels.weightBits]) {
			t.Errorf("%d bits: relative error %.4f", layout.levels.weightBits, relative)
		}
	})
}

// A lone value transforms to a block with every level at its largest.
func TestTheLargestLevelsDoNotSaturate(t *testing.T) {
	eachQuantEntry(t, func(t *testing.T, e *Entry, _ LongLayout) {
		w, row := make([]float32, e.Cols()*LongDepth), make([]float32, LongDepth)
		for col := range e.Cols() {
			w[col*LongDepth] = float32(1 - 2*(col%2))
		}
		for _, row[0] = range []float32{3, -3, nan, math.Float32frombits(0xffffffff)} {
			for col, got := range productOf(e, row, w) {
				want := row[0] * w[col*LongDepth]
				if math.Abs(float64(got-want)) > 0.06 || math.IsNaN(float64(got)) != math.IsNaN(float64(want)) {
					t.Fatalf("column %d: %v, want %v", col, got, want)
				}
			}
		}
	})
}

// A lane's sum is largest where the weights are a multiple of the activations.
func TestNoSumOverflowsItsSixteenBits(t *testing.T) {
	eachQuantEntry(t, func(t *testing.T, e *Entry, layout LongLayout) {
		random := rand.New(rand.NewPCG(9, 9))
		for trial := range 100 {
			pattern, row := normals(random, 1<<(trial%5)), make([]float32, LongDepth)
			for i := range row {
				row[i] = float32(math.Round(float64(pattern[i%len(pattern)])))
			}
			genericTransform(row, row, nil)
			weights := slices.Repeat(row, 2)
			for i, x := range row {
				weights[i] = -x
			}
			var a, w [partsInBlock]Part
			e.Activations.(longActivations).quantize(a[:], row, new([]float32))
			for col, got := range productOf(e, row, weights)[:2] {
				layout.quantizer.quantize(w[:], weights[col*LongDepth:][:LongDepth], new([]float32))
				dot := 0
				for k := range LongDepth {
					x, y := &a[k/QuantDepth], &w[k/QuantDepth]
					dot += int(x.Values[k%QuantDepth]) * int(y.Values[k%QuantDepth]) * int(x.Multiplier()*y.Multiplier())
				}
				want := float32(float32(dot)*w[0].Scale) * a[0].Scale
				if got != want {
					t.Fatalf("%v, column %d: %v, want %v", pattern, col, got, want)
				}
			}
		}
	})
}

func TestWeightsOfAnySizeKeepTheirValues(t *testing.T) {
	eachQuantEntry(t, func(t *testing.T, e *Entry, _ LongLayout) {
		w := []float32{nan, 1e9, 4000, 1e-9}
		for col, got := range productOf(e, []float32{1}, w)[:len(w)] {
			if math.Abs(float64(got/w[col])-1) > 0.02 || math.IsNaN(float64(got)) != (col == 0) {
				t.Errorf("a weight of %v gives %v", w[col], got)
			}
		}
	})
}
