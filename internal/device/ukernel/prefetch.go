package ukernel

import "github.com/infer/infer/tensor"

// Prefetch starts to bring a matrix into the cache, on x86. The hardware does not foresee short pieces of long rows.
func Prefetch(m tensor.Matrix) {
	if m.Rows > 0 && m.Cols > 0 {
		prefetchRows(&m.Data[0], 4*m.Stride, m.Rows, 4*m.Cols)
	}
}
