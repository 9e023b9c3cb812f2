package loop

import "math"

// A bin has the weights that share an exponent and the top bits of a mantissa, from 1 down. The last has all the rest.
const (
	binShift = 23 - 5
	bins     = 32 << 5
)

func binOf(weight float32) uint32 {
	return min((math.Float32bits(1)-math.Float32bits(weight))>>binShift, bins-1)
}

// ranking walks candidates as if they were sorted best first. It sorts only the bin in which a walk ends, so that a flat
// distribution costs little more than a peaked one.
type ranking struct {
	candidates, inBin []Candidate
	masses            [bins]float64
}

// rank takes weights from 0 to 1.
func (r *ranking) rank(candidates []Candidate) {
	r.candidates = candidates
	clear(r.masses[:])
	for _, c := range candidates {
		r.masses[binOf(c.Score)] += float64(c.Score)
	}
}

// walk returns the first candidate at which the weights add up to more than a mass, or else the last, and their sum.
func (r *ranking) walk(mass float64) (last Candidate, sum float64) {
	var lastBin uint32
	for bin, passed := uint32(0), 0.0; bin < bins && passed <= mass; bin++ {
		if r.masses[bin] > 0 {
			lastBin, sum = bin, passed
		}
		passed += r.masses[bin]
	}
	r.inBin = r.inBin[:0]
	for _, c := range r.candidates {
		if binOf(c.Score) == lastBin {
			r.inBin = append(r.inBin, c)
		}
	}
	sortBestFirst(r.inBin)
	for _, last = range r.inBin {
		sum += float64(last.Score)
		if sum > mass {
			break
		}
	}
	return last, sum
}
