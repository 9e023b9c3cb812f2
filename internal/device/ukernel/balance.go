package ukernel

import (
	"math"
	"slices"

	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/tensor"
)

// Balance evens out a layer's inputs before it is quantised. Training gives the inputs with the largest activations the
// smallest weights, which rounding hurts most. So those weights are raised, and their activations lowered to match.
// The zero value changes nothing.
type Balance struct{ WeightFactors, ActivationFactors []float32 }

const (
	sampledRuns, sampledRunRows = 8, 8
	// maxWeightFactor limits the harm where the sampled rows happen to be zeros.
	maxWeightFactor = 4
)

// NewBalance samples the rows of weights that share their inputs: only the sensitive ones, if there are any.
func (t *Table) NewBalance(sensitive, others []tensor.Tensor) (Balance, error) {
	defer machine.HoldSignals().Release()
	sampled := sensitive
	if len(sampled) == 0 {
		sampled = others
	}
	squares := make([]float32, sampled[0].Shape[1])
	for _, weight := range sampled {
		err := t.addSquares(squares, weight)
		if err != nil {
			return Balance{}, err
		}
	}
	mean := 0.0
	for _, square := range squares {
		mean += float64(square) / float64(len(squares))
	}
	b := Balance{make([]float32, len(squares)), make([]float32, len(squares))}
	for i, square := range squares {
		factor := 1.0
		if float64(square) < mean {
			root := math.Sqrt(math.Sqrt(mean / float64(square)))
			factor = min(root*math.Sqrt(root), maxWeightFactor) // the power 3/4 of the ratio of sizes
		}
		b.WeightFactors[i], b.ActivationFactors[i] = float32(factor), float32(1/factor)
	}
	return b, nil
}

func (t *Table) addSquares(squares []float32, weight tensor.Tensor) error {
	outputs, inputs := weight.Shape[0], weight.Shape[1]
	rows, rowBytes := min(sampledRunRows, outputs), inputs*weight.DType.Size()
	stored, row := make([]byte, rows*rowBytes), make([]float32, inputs)
	for run := range sampledRuns {
		first := run * (outputs - rows) / (sampledRuns - 1)
		n, err := weight.Data.ReadAt(stored, int64(first*rowBytes))
		if n < len(stored) {
			return err
		}
		for storedRow := range slices.Chunk(stored, rowBytes) {
			t.Decode(weight.DType, row, storedRow)
			t.Mul(row, row, row)
			t.Add(squares, squares, row)
		}
	}
	return nil
}

// Lowered returns a row of activations as the balanced weights need it, in scratch if that is not the row itself.
func (b Balance) Lowered(m *Math, scratch *[]float32, row []float32) []float32 {
	if b.ActivationFactors == nil {
		return row
	}
	*scratch = slices.Grow((*scratch)[:0], len(row))[:len(row)]
	m.Mul(*scratch, row, b.ActivationFactors)
	return *scratch
}
