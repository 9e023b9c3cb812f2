package kernels

import (
	"math"
	"slices"

	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/tensor"
)

// balance evens out a layer's inputs before it is quantised. Training gives the inputs with the largest activations the
// smallest weights, which rounding hurts most. So those weights are raised, and their activations lowered to match.
// The zero value changes nothing.
type balance struct{ weightFactors, activationFactors []float32 }

const (
	sampledRuns, sampledRunRows = 8, 8
	// maxWeightFactor limits the harm where the sampled rows happen to be zeros.
	maxWeightFactor = 4
)

// newBalance samples the rows of layers that share their inputs: only the sensitive ones, if there are any.
func (s *Store) newBalance(format ukernel.Format, layers []Linear) (balance, error) {
	if format != ukernel.Q8 && format != ukernel.Q4 {
		return balance{}, nil
	}
	anySensitive := slices.ContainsFunc(layers, func(layer Linear) bool { return layer.Sensitive })
	squares := make([]float32, layers[0].Weight.Shape[1])
	for _, layer := range layers {
		if anySensitive && !layer.Sensitive {
			continue
		}
		err := s.addSquares(squares, layer.Weight)
		if err != nil {
			return balance{}, err
		}
	}
	mean := 0.0
	for _, square := range squares {
		mean += float64(square) / float64(len(squares))
	}
	b := balance{make([]float32, len(squares)), make([]float32, len(squares))}
	for i, square := range squares {
		factor := 1.0
		if float64(square) < mean {
			root := math.Sqrt(math.Sqrt(mean / float64(square)))
			factor = min(root*math.Sqrt(root), maxWeightFactor) // the power 3/4 of the ratio of sizes
		}
		b.weightFactors[i], b.activationFactors[i] = float32(factor), float32(1/factor)
	}
	return b, nil
}

func (s *Store) addSquares(squares []float32, weight tensor.Tensor) error {
	p, table := s.packers.At(0), s.backend.table
	outputs, inputs := weight.Shape[0], weight.Shape[1]
	rows := min(sampledRunRows, outputs)
	sample := grow(&p.rows, 4*rows*inputs)
	for run := range sampledRuns {
		err := p.read(table, sample, tensor.F32, weight, run*(outputs-rows)/(sampledRuns-1)*inputs)
		if err != nil {
			return err
		}
		for row := range slices.Chunk(offheap.AsFloat32s(sample), inputs) {
			table.Mul(row, row, row)
			table.Add(squares, squares, row)
		}
	}
	return nil
}

// lowered returns a row of activations as the balanced weights need it, in scratch if that is not the row itself.
func (b balance) lowered(m *ukernel.Math, scratch *[]float32, row []float32) []float32 {
	if b.activationFactors == nil {
		return row
	}
	m.Mul(grow(scratch, len(row)), row, b.activationFactors)
	return (*scratch)[:len(row)]
}
