package main

import "math"

// span is a closed interval.
type span struct{ lo, hi float64 }

// fit returns the coefficients, constant first, of f's Chebyshev series on an interval, cut at a degree.
// That is within a small factor of the best polynomial of the degree.
func fit(degree int, on span, f func(float64) float64) []float64 {
	const nodes = 64
	middle, radius := (on.hi+on.lo)/2, (on.hi-on.lo)/2
	sum := make([]float64, degree+1)
	// The basis polynomials follow T(n+1) = 2u·T(n) - T(n-1), with u = (x-middle)/radius and T(-1) = T(1) = u.
	previous, basis := make([]float64, degree+2), make([]float64, degree+2)
	previous[0], previous[1], basis[0] = -middle/radius, 1/radius, 1
	for n := range degree + 1 {
		weight := 0.0
		for node := range nodes {
			angle := math.Pi * (float64(node) + 0.5) / nodes
			weight += f(middle+radius*math.Cos(angle)) * math.Cos(float64(n)*angle) * 2 / nodes
		}
		if n == 0 {
			weight /= 2
		}
		next := make([]float64, degree+2)
		for i := range sum {
			sum[i] += weight * basis[i]
			next[i] -= 2*middle/radius*basis[i] + previous[i]
			next[i+1] += 2 / radius * basis[i]
		}
		previous, basis = basis, next
	}
	return sum
}
