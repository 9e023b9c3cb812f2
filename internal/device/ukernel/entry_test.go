package ukernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/tensor"
)

const sentinel = -12345.5

func normals(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func roundedTo(dtype tensor.DType, values []float32) []float32 {
	rounded := make([]float32, len(values))
	dtype.Decode(rounded, dtype.Append(nil, values))
	return rounded
}

// operands are a product's inputs in an entry's forms, next to guard pages, and the values that those forms hold.
type operands struct {
	a, b           Strided
	x, w           []float32 // [rows][depth] and [columns][depth]
	columns, depth int
	spill          *Spill
}

func newOperands(t *testing.T, format Format, e *Entry, rows, panels, depth int) operands {
	random := rand.New(rand.NewPCG(uint64(rows*100+panels), uint64(depth)))
	o := operands{x: normals(random, rows*depth), columns: panels * e.Cols(), spill: new(Spill)}
	o.w = roundedTo(e.Source(), normals(random, o.columns*depth))

	rowBytes := e.RowBytes(depth)
	o.a = Strided{Stride: rowBytes + 24, Count: rows} // aligned to an element, or a part to eight bytes, and to nothing more
	o.a.Data = guarded(t, (rows-1)*o.a.Stride+rowBytes)
	for i := range rows {
		if dst, row := o.a.Data[i*o.a.Stride:][:rowBytes], o.x[i*depth:][:depth]; e.Activations != nil {
			e.Activations.Prepare(dst, row, new([]float32))
		} else {
			copy(dst, offheap.AsBytes(row))
		}
	}
	if format == BF16Dot {
		o.x = roundedTo(tensor.BF16, o.x)
	}

	stored := Strided{guarded(t, len(o.w)*e.Source().Size()), depth * e.Source().Size(), o.columns}
	copy(stored.Data, e.Source().Append(nil, o.w))
	o.b = Strided{guarded(t, panels*e.Bytes(depth)), e.Bytes(depth), panels}
	for panel := range panels {
		e.Pack(o.b.Data[panel*o.b.Stride:], stored.Slice(panel*e.Cols(), (panel+1)*e.Cols(), 0), depth, o.spill)
	}
	if o.depth = depth; format == Q8 || format == Q4 {
		o.takeQuantised(e.Layout.(LongLayout))
	}
	return o
}

// takeQuantised replaces the values by those of the blocks that the tiles read.
func (o *operands) takeQuantised(layout LongLayout) {
	blocks := QuantBlocks(o.depth)
	o.x, o.w, o.depth = nil, nil, blocks*QuantDepth
	scaled := func(values []float32, b Part) []float32 {
		for _, level := range b.Values {
			values = append(values, float32(int32(level)*b.Multiplier())*b.Scale)
		}
		return values
	}
	for i := range o.a.Count * blocks {
		o.x = scaled(o.x, AsParts(o.a.Data[i/blocks*o.a.Stride:])[i%blocks])
	}
	for i := range o.columns * blocks {
		var b Part
		layout.Part(&b, o.b.Data[i/blocks/layout.Cols()*o.b.Stride:], i/blocks%layout.Cols(), i%blocks)
		o.w = scaled(o.w, b)
	}
}

func (o operands) output(t *testing.T) tensor.Matrix {
	c := tensor.Matrix{Rows: o.a.Count, Cols: o.columns, Stride: o.columns + 3}
	c.Data = offheap.AsFloat32s(guarded(t, 4*((c.Rows-1)*c.Stride+c.Cols)))
	for i := range c.Data {
		c.Data[i] = sentinel
	}
	return c
}

// heights are all up to the most, but for many of those that only a matrix unit has.
func heights(most int) (all []int) {
	for rows := 1; rows <= most; rows++ {
		if rows <= 21 || rows == most || slices.Contains([]int{31, 32, 33, 48, 49, 64, 65}, rows) {
			all = append(all, rows)
		}
	}
	return all
}

func eachEntry(t *testing.T, test func(*testing.T, Format, *Entry)) {
	eachTable(t, func(t *testing.T, table *Table) {
		for format, entry := range table.entries {
			if format.Stored() == nil { // see stored_test.go
				t.Run(fmt.Sprint("format", format), func(t *testing.T) { test(t, format, entry) })
			}
		}
	})
}

func TestEveryTileMatchesFloat64(t *testing.T) {
	depths := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 33, 131}
	if testing.Short() {
		depths = []int{1, 2, 3, 4, 7, 8, 37}
	}
	eachEntry(t, func(t *testing.T, format Format, e *Entry) {
		for _, depth := range append(depths, e.DepthStep()+QuantDepth+1) {
			checkProduct(t, format, e, 1, 2*e.WidePanels+1, depth)
			checkProduct(t, format, e, 2*len(e.Tiles)+1, 2, depth)
			for rows := 1; rows <= len(e.Tiles); rows++ {
				checkProduct(t, format, e, rows, 1, depth)
			}
		}
	})
}

func checkProduct(t *testing.T, format Format, e *Entry, rows, panels, depth int) {
	o := newOperands(t, format, e, rows, panels, depth)
	c := o.output(t)
	for pass := 1.0; pass <= 2; pass++ {
		e.Multiply(&Block{A: o.a, B: o.b, C: c, Depth: depth, Accumulate: pass == 2})
		for at, got := range c.Data {
			i, j := at/c.Stride, at%c.Stride
			want, magnitude := float64(sentinel), 0.0
			if j < c.Cols {
				want = 0
				for k := range o.depth {
					product := pass * float64(o.x[i*o.depth+k]) * float64(o.w[j*o.depth+k])
					want, magnitude = want+product, magnitude+math.Abs(product)
				}
			}
			// Each step rounds by at most half a unit in the last place of a partial sum.
			if !(math.Abs(float64(got)-want) <= (pass*float64(o.depth)+1)*0x1p-24*magnitude) {
				t.Fatalf("%d rows, %d panels, depth %d, pass %v: C[%d][%d] = %v, want %v", rows, panels, depth, pass, i, j, got, want)
			}
		}
	}
}

func TestBitsDoNotDependOnTileOrBlocking(t *testing.T) {
	eachEntry(t, func(t *testing.T, format Format, e *Entry) {
		step := e.DepthStep()
		depth := step + 37
		o := newOperands(t, format, e, max(len(e.Tiles), e.directRows+1), e.WidePanels+1, depth)
		whole := o.output(t)
		e.Multiply(&Block{A: o.a, B: o.b, C: whole, Depth: depth})
		for rows := 1; rows <= o.a.Count; rows++ {
			c := o.output(t)
			e.Multiply(&Block{A: o.a.Slice(0, rows, 0), B: o.b, C: c, Depth: step})
			e.Multiply(&Block{
				A: o.a.Slice(0, rows, e.RowBytes(step)), B: o.b.Slice(0, o.b.Count, e.Bytes(step)),
				C: c, Depth: depth - step, Accumulate: true,
			})
			for i := range rows {
				if !slices.Equal(c.Row(i), whole.Row(i)) {
					t.Fatalf("row %d differs in a tile of %d rows", i, rows)
				}
			}
		}
	})
}

func TestColumnsReadBack(t *testing.T) {
	eachEntry(t, func(t *testing.T, format Format, e *Entry) {
		if format == Q8 || format == Q4 {
			return // these do not read back exactly: see TestQuantisedColumnsKeepTheirError
		}
		for _, depth := range []int{1, 15, 64, 131} {
			o, got := newOperands(t, format, e, 1, 1, depth), make([]float32, depth)
			for col := range e.Cols() {
				if e.Column(got, o.b.Data, col); !slices.Equal(got, o.w[col*depth:][:depth]) {
					t.Fatalf("depth %d, column %d: %v", depth, col, got)
				}
			}
		}
	})
}

func TestExtremeF16WeightsWidenExactly(t *testing.T) {
	weights := []float32{0x1p-24, -0x1.ff8p-15, 65504, float32(math.Inf(-1))}
	eachTable(t, func(t *testing.T, table *Table) {
		e := table.Entry(F16)
		panel, c := make([]byte, e.Bytes(1)), tensor.NewMatrix(1, e.Cols())
		e.Pack(panel, Strided{tensor.F16.Append(nil, weights), 2, len(weights)}, 1, nil)
		e.Multiply(&Block{A: Strided{offheap.AsBytes([]float32{1}), 4, 1}, B: Strided{panel, len(panel), 1}, C: c, Depth: 1})
		if !slices.Equal(c.Data[:len(weights)], weights) {
			t.Errorf("got %v", c.Data)
		}
	})
}
