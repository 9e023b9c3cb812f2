package ukernel

import (
	"math"
	"math/rand/v2"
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

func eachQuantEntry(t *testing.T, test func(*testing.T, *Entry, QuantLayout)) {
	eachEntry(t, func(t *testing.T, _ Format, e *Entry) {
		if layout, ok := e.Layout.(QuantLayout); ok {
			test(t, e, layout)
		}
	})
}

func TestVectorQuantisersEqualThePortableOne(t *testing.T) {
	eachQuantEntry(t, func(t *testing.T, e *Entry, layout QuantLayout) {
		const depth = 200*QuantDepth + 5
		row := offheap.AsFloat32s(guarded(t, 4*depth))
		copy(row, awkwardRow(rand.New(rand.NewPCG(7, 7)), depth))
		for _, q := range []quantizer{layout.quantizer, e.Activations.(int8Activations).quantizer} {
			got, want := AsQuantBlocks(guarded(t, e.RowBytes(depth))), make([]QuantBlock, QuantBlocks(depth))
			q.quantize(got, row)
			q.vector = nil
			q.quantize(want, row)
			for i := range want {
				if got[i] != want[i] {
					t.Fatalf("%d bits, block %d: %v, want %v", q.weightBits, i, got[i], want[i])
				}
			}
		}
	})
}

// For normal values, rounding to the nearest of 255 or 16 levels that span a block errs by 0.54% or 8.6%.
func TestQuantisedColumnsKeepTheirError(t *testing.T) {
	eachQuantEntry(t, func(t *testing.T, e *Entry, layout QuantLayout) {
		const depth = 1000
		w, got := normals(rand.New(rand.NewPCG(8, 8)), e.Cols()*depth), make([]float32, depth)
		panel := make([]byte, e.Bytes(depth))
		e.Pack(panel, Strided{offheap.AsBytes(w), 4 * depth, e.Cols()}, depth, nil)
		var errors, squares float64
		for col := range e.Cols() {
			e.Column(got, panel, col)
			for k, want := range w[col*depth:][:depth] {
				errors, squares = errors+math.Pow(float64(got[k]-want), 2), squares+float64(want*want)
			}
		}
		if relative := math.Sqrt(errors / squares); !(relative <= map[int]float64{8: 0.0050, 4: 0.083}[layout.weightBits]) {
			t.Errorf("%d bits: relative error %.4f", layout.weightBits, relative)
		}
	})
}

// A lone value transforms to a block with every level at its largest.
func TestTheLargestLevelsDoNotSaturate(t *testing.T) {
	eachQuantEntry(t, func(t *testing.T, e *Entry, _ QuantLayout) {
		w := make([]float32, e.Cols()*QuantDepth)
		for col := range e.Cols() {
			w[col*QuantDepth] = float32(1 - 2*(col%2))
		}
		panel, a := make([]byte, e.Bytes(QuantDepth)), make([]byte, e.RowBytes(QuantDepth))
		e.Pack(panel, Strided{offheap.AsBytes(w), 4 * QuantDepth, e.Cols()}, QuantDepth, nil)
		for _, x := range []float32{3, -3, nan, math.Float32frombits(0xffffffff)} {
			e.Activations.Prepare(a, []float32{x})
			c := tensor.NewMatrix(1, e.Cols())
			e.Multiply(&Block{A: Strided{a, len(a), 1}, B: Strided{panel, len(panel), 1}, C: c, Depth: QuantDepth})
			for col, got := range c.Data {
				if want := x * w[col*QuantDepth]; math.Abs(float64(got-want)) > 0.04 || math.IsNaN(float64(got)) != math.IsNaN(float64(x)) {
					t.Fatalf("column %d: %v, want %v", col, got, want)
				}
			}
		}
	})
}

// Weights at the ends of their range meet activations whose pairs and fours reach their limits.
func TestNoSumOverflowsItsSixteenBits(t *testing.T) {
	eachQuantEntry(t, func(t *testing.T, e *Entry, layout QuantLayout) {
		random, lowest := rand.New(rand.NewPCG(9, 9)), int8(-1)<<(layout.weightBits-1)
		panel, a := make([]byte, e.Bytes(QuantDepth)), make([]byte, e.RowBytes(QuantDepth))
		for shift := range 200 {
			var x [QuantDepth]float32
			pattern := [4]float32(normals(random, 4))
			for i := range x {
				x[i] = float32(math.Round(float64(pattern[i%4])))
			}
			hadamard(&x)
			e.Activations.Prepare(a, x[:])
			levels, weights := AsQuantBlocks(a)[0], make([]QuantBlock, e.Cols())
			for col := range weights {
				weights[col].Scale = 1
				for i := range QuantDepth {
					weights[col].Values[i] = lowest ^ -int8((col+shift)>>(i%4)&1)
				}
				layout.put(panel, col, weights[col:col+1])
			}
			c := tensor.NewMatrix(1, e.Cols())
			e.Multiply(&Block{A: Strided{a, len(a), 1}, B: Strided{panel, len(panel), 1}, C: c, Depth: QuantDepth})
			for col, got := range c.Data {
				dot := 0
				for i, level := range levels.Values {
					dot += int(level) * int(weights[col].Values[i])
				}
				if got != float32(dot)*levels.Scale {
					t.Fatalf("%v · %v = %v, want %d", levels.Values, weights[col].Values, got/levels.Scale, dot)
				}
			}
		}
	})
}

func TestWeightsBeyondTheScalesRangeAreNotFinite(t *testing.T) {
	eachQuantEntry(t, func(t *testing.T, e *Entry, _ QuantLayout) {
		w := []float32{1e9, nan, 4000, 1e-5}
		panel, a := make([]byte, e.Bytes(1)), make([]byte, e.RowBytes(1))
		e.Pack(panel, Strided{offheap.AsBytes(w), 4, len(w)}, 1, nil)
		e.Activations.Prepare(a, []float32{1})
		c := tensor.NewMatrix(1, e.Cols())
		e.Multiply(&Block{A: Strided{a, len(a), 1}, B: Strided{panel, len(panel), 1}, C: c, Depth: 1})
		for col, want := range w {
			got := float64(c.Data[col])
			finite, near := math.Abs(got) <= math.MaxFloat32, math.Abs(got/float64(want)-1) < 0.02
			if col < 2 && finite || col >= 2 && !near {
				t.Errorf("a weight of %v gives %v", want, got)
			}
		}
	})
}
