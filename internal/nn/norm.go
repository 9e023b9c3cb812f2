package nn

import (
	"math"

	"github.com/infer/infer/tensor"
)

// Norm is RMSNorm, or with a bias LayerNorm. A row longer than its weight is normalised in pieces: head by head.
type Norm struct {
	runtime      *Runtime
	weight, bias []float32
	epsilon      float32
	out, x       tensor.Matrix
}

// RMSNorm loads name.weight.
func (l Loader) RMSNorm(name string, size int, epsilon float32) *Norm {
	return &Norm{runtime: l.runtime, weight: l.Values(name+".weight", size), epsilon: epsilon}
}

// LayerNorm loads name.weight and name.bias, which older checkpoints call gamma and beta.
func (l Loader) LayerNorm(name string, size int, epsilon float32) *Norm {
	weight, bias := name+".weight", name+".bias"
	if !l.Has(weight) && l.Has(name+".gamma") {
		weight, bias = name+".gamma", name+".beta"
	}
	return &Norm{runtime: l.runtime, weight: l.Values(weight, size), bias: l.Values(bias, size), epsilon: epsilon}
}

// Apply normalises x into out, which may be x.
func (n *Norm) Apply(out, x tensor.Matrix) {
	n.out, n.x = out, x
	n.runtime.eachRow(n, x.Rows, x.Cols)
	n.runtime.profile.record("norm", 4*x.Rows*x.Cols, 8*x.Rows*x.Cols)
}

func (n *Norm) row(i int) {
	m, size := &n.runtime.Table.Math, len(n.weight)
	for start := 0; start < n.x.Cols; start += size {
		out, x := n.out.Row(i)[start:start+size], n.x.Row(i)[start:start+size]
		var mean float32
		if n.bias != nil {
			mean = m.Sum(x) / float32(size)
		}
		variance := m.SumSquares(x, mean) / float32(size)
		m.Normalize(out, x, n.weight, mean, 1/float32(math.Sqrt(float64(variance+n.epsilon))))
		if n.bias != nil {
			m.Add(out, out, n.bias)
		}
	}
}
