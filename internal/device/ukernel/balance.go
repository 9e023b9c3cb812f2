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

// NewBalance samples the rows of layers that share their inputs: only the sensitive ones, if there are any.
func (t *Table) NewBalance(layers []tensor.Linear) (Balance, error) {
	defer machine.HoldSignals().Release()
	bySensitivity := map[bool][]tensor.Tensor{}
	for _, layer := range layers {
		bySensitivity[layer.Sensitive] = append(bySensitivity[layer.Sensitive], layer.Weight)
	}
	sampled := bySensitivity[true]
	if len(sampled) == 0 {
		sampled = bySensitivity[false]
	}
	sizes := make([]float32, sampled[0].Shape[1])
	for _, weight := range sampled {
		err := t.addSizes(sizes, weight)
		if err != nil {
			return Balance{}, err
		}
	}
	meanSquare := 0.0
	for _, size := range sizes {
		meanSquare += float64(size) * float64(size) / float64(len(sizes))
	}
	b, usual := Balance{make([]float32, len(sizes)), make([]float32, len(sizes))}, math.Sqrt(meanSquare)
	for i, size := range sizes {
		factor := 1.0
		if float64(size) < usual {
			factor = min(usual/float64(size), maxWeightFactor)
		}
		b.WeightFactors[i], b.ActivationFactors[i] = float32(factor), float32(1/factor)
	}
	return b, nil
}

// addSizes adds up magnitudes, since in squares a few large weights would hide an input whose others are small.
func (t *Table) addSizes(sizes []float32, weight tensor.Tensor) error {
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
			for i, weight := range row {
				sizes[i] += abs(weight)
			}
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
