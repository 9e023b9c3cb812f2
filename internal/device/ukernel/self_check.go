package ukernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"

	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/tensor"
)

// checkItself compares a product in each format with portable Go's, for a matrix unit that few machines have run.
func (t *Table) checkItself(formats ...Format) error {
	// The rows fill a tile of AMX and leave some over, and the depth does that for a long block.
	const rows, cols, depth, tolerance = 37, 32, LongDepth + DepthAlign, 1e-3
	defer machine.HoldSignals().Release()
	random := rand.New(rand.NewPCG(1, 1))
	values := tensor.NewMatrix(rows+cols, depth)
	for i := range values.Data {
		values.Data[i] = float32(random.IntN(255)-127) / 128 // bf16 holds these
	}
	a, weights := values.SliceRows(0, rows), values.SliceRows(rows, rows+cols)
	for _, format := range formats {
		portable := format
		if format == BF16Dot {
			portable = BF16
		}
		got, want := t.Entry(format).product(a, weights), Generic.Entry(portable).product(a, weights)
		for i := range want {
			if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
				return fmt.Errorf("its check at start-up gave %v where portable Go gives %v", got[i], want[i])
			}
		}
	}
	return nil
}

// product packs weights that fill whole panels, and multiplies rows by them.
func (e *Entry) product(a, weights tensor.Matrix) []float32 {
	depth, c := a.Cols, tensor.NewMatrix(a.Rows, weights.Rows)
	e = e.For(a.Rows, depth)
	var spill Spill
	stored := Strided{e.Source().Append(nil, weights.Data), depth * e.Source().Size(), weights.Rows}
	panels := Strided{Stride: e.Bytes(depth), Count: weights.Rows / e.Cols()}
	panels.Data = make([]byte, panels.Count*panels.Stride)
	for i := range panels.Count {
		e.Pack(panels.Data[i*panels.Stride:], stored.Slice(i*e.Cols(), (i+1)*e.Cols(), 0), depth, &spill)
	}
	prepared := RowsOf(a)
	if e.Activations != nil {
		prepared = Strided{make([]byte, a.Rows*e.RowBytes(depth)), e.RowBytes(depth), a.Rows}
		for i := range a.Rows {
			e.Activations.Prepare(prepared.Data[i*prepared.Stride:], a.Row(i), &spill.transformed)
		}
	}
	e.Multiply(&Block{A: prepared, B: panels, C: c, Depth: depth})
	runtime.KeepAlive(&spill)
	return c.Data
}
