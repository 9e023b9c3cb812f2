package kernels

import (
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/tensor"
)

// scalar is the baseline and the oracle: it shares no packing, blocking or micro-kernel with the other variants.
type scalar struct {
	rounded, column, gateColumn, sums []float32
}

func (*scalar) layout(format ukernel.Format) ukernel.Layout {
	if format == ukernel.BF16Dot {
		return rowMajor{tensor.BF16}
	}
	return rowMajor{tensor.DType(format)}
}

func (s *scalar) multiply(batch []Product) {
	for i := range batch {
		s.product(&batch[i])
	}
}

func (s *scalar) product(p *Product) {
	a, gate := s.activations(p), p.gate()
	column, gateColumn, sums := grow(&s.column, a.Cols), grow(&s.gateColumn, a.Cols), grow(&s.sums, 2)
	for j := range p.Out.Cols {
		p.readColumn(column, j)
		if gate != nil {
			gate.Row(gateColumn, j)
		}
		for i := range a.Rows {
			sums[0] = dot(a.Row(i), column)
			if gate != nil {
				sums[1] = dot(a.Row(i), gateColumn)
			}
			p.finish(&ukernel.Generic.Math, p.Out.Row(i)[j:j+1], sums[:1], sums[1:], j)
		}
	}
}

func dot(x, y []float32) (sum float32) {
	y = y[:len(x)]
	for k := range x {
		sum += x[k] * y[k]
	}
	return sum
}

func (p *Product) readColumn(dst []float32, j int) {
	if p.Weights != nil {
		p.Weights.Row(dst, j)
		return
	}
	for k := range dst {
		dst[k] = p.B.Data[k*p.B.Stride+j]
	}
}

// activations are A, rounded as the format demands.
func (s *scalar) activations(p *Product) tensor.Matrix {
	if p.format() != ukernel.BF16Dot {
		return p.A
	}
	a := tensor.Matrix{Data: grow(&s.rounded, p.A.Rows*p.A.Cols), Rows: p.A.Rows, Cols: p.A.Cols, Stride: p.A.Cols}
	for i := range a.Rows {
		tensor.BF16.Decode(a.Row(i), tensor.BF16.Append(nil, p.A.Row(i)))
	}
	return a
}

// rowMajor leaves weights as a checkpoint has them: a panel is one row.
type rowMajor struct{ dtype tensor.DType }

func (rowMajor) Cols() int              { return 1 }
func (l rowMajor) Bytes(depth int) int  { return depth * l.dtype.Size() }
func (l rowMajor) Source() tensor.DType { return l.dtype }
func (l rowMajor) Pack(row []byte, src ukernel.Strided, depth int) {
	copy(row, src.Data[:l.Bytes(depth)])
}
func (l rowMajor) Column(dst []float32, row []byte, _ int) { l.dtype.Decode(dst, row) }
