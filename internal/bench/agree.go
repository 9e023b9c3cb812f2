package bench

import "math"

// Agree returns the largest difference between two kernels' results, and whether it is within the tolerance.
// At exact precision that is 1e-3. A reduced precision rounds the activations, so a difference in the last bit of
// one layer can tip a rounding in the next: there the error's norm may be up to a tenth of the result's.
func Agree(got, want []float32, precision string) (largest float64, ok bool) {
	if len(got) != len(want) {
		return math.Inf(1), false
	}
	var errorSquares, squares float64
	for i := range got {
		difference := math.Abs(float64(got[i] - want[i]))
		largest, errorSquares, squares = max(largest, difference), errorSquares+difference*difference, squares+float64(want[i]*want[i])
	}
	if precision == "exact" {
		return largest, largest <= 1e-3
	}
	return largest, math.Sqrt(errorSquares) <= 0.1*math.Sqrt(squares)
}
