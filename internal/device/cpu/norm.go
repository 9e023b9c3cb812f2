package cpu

import (
	"math"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/tensor"
)

type norm struct {
	*memory
	nn.NormSpec
	out, x tensor.Matrix
}

func (m *memory) NewNorm(spec nn.NormSpec) (nn.Norm, error) {
	return &norm{memory: m, NormSpec: spec}, nil
}

func (n *norm) Apply(out, x nn.Rows) {
	n.out, n.x = n.matrix(out), n.matrix(x)
	n.eachRow(n, x.Rows, x.Cols)
	n.profile.record("norm", 4*x.Rows*x.Cols, 8*x.Rows*x.Cols)
}

func (n *norm) row(i int) {
	m, size := &n.Table.Math, len(n.Weight)
	if n.Weight == nil {
		length := math.Sqrt(float64(m.SumSquares(n.x.Row(i), 0)))
		m.Scale(n.out.Row(i), n.x.Row(i), float32(1/max(length, 1e-12)))
		return
	}
	for start := 0; start < n.x.Cols; start += size {
		out, x := n.out.Row(i)[start:start+size], n.x.Row(i)[start:start+size]
		var mean float32
		if n.Centred {
			mean = m.Sum(x) / float32(size)
		}
		variance := m.SumSquares(x, mean) / float32(size)
		m.Normalize(out, x, n.Weight, mean, 1/float32(math.Sqrt(float64(variance+n.Epsilon))))
		if n.Bias != nil {
			m.Add(out, out, n.Bias)
		}
	}
}
