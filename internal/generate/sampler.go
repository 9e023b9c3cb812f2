package generate

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/internal/ukernel"
)

// Sampling is the rules for choosing a token, which apply in the order of the fields. Zero turns a rule off.
type Sampling struct {
	RepeatPenalty float32
	Temperature   float32 // 0 takes the likeliest token
	TopK          int
	TopP, MinP    float32
	Seed          uint64
}

// Candidate is a token with a logit, a weight or a log-probability.
type Candidate struct {
	ID    int
	Score float32
}

// sampler is scratch for working on a row of logits.
type sampler struct {
	math       *ukernel.Math
	weights    []float32
	candidates []Candidate
}

const (
	voteLanes = 64
	// Below minTemperature, sampling is greedy anyway, and dividing could overflow.
	minTemperature = 1e-5
)

var infinity = float32(math.Inf(1))

// choose picks the token for a step. The draw depends on the seed and the step alone, so batching and speculation
// cannot change it. It overwrites the logits.
func (s *sampler) choose(rules Sampling, logits []float32, seen map[int]struct{}, step int) int {
	defer machine.HoldSignals().Release()
	for id := range seen {
		if logits[id] > 0 {
			logits[id] = min(logits[id]/rules.RepeatPenalty, math.MaxFloat32*minTemperature)
		} else {
			logits[id] = max(logits[id]*rules.RepeatPenalty, -math.MaxFloat32*minTemperature)
		}
	}
	if rules.Temperature < minTemperature {
		return s.top(logits, 1)[0].ID
	}
	s.math.Scale(logits, logits, 1/rules.Temperature)
	candidates := s.survivors(rules, logits)

	var source rand.PCG
	source.Seed(scramble(rules.Seed), scramble(uint64(step)))
	draw := float64(source.Uint64()>>11) / (1 << 53) * total(candidates)
	for _, c := range candidates {
		if draw -= float64(c.Score); draw < 0 {
			return c.ID
		}
	}
	return candidates[len(candidates)-1].ID
}

// scramble keeps the streams of neighbouring seeds and steps unrelated.
func scramble(x uint64) uint64 {
	high, low := bits.Mul64(x+1, 0x9e3779b97f4a7c15)
	return high ^ low
}

// survivors applies top-k, top-p and min-p. Their scores are weights, of which the largest is 1.
func (s *sampler) survivors(rules Sampling, logits []float32) []Candidate {
	weights := logits
	mass := float64(s.math.ExpSum(weights, logits, s.math.Max(logits)))
	nucleus := rules.TopP > 0 && rules.TopP < 1

	var candidates []Candidate
	switch {
	case rules.TopK > 0:
		candidates = s.top(weights, rules.TopK)
		mass = total(candidates)
	case nucleus:
		// Even all together, tokens below this weight cannot reach into the nucleus, so they need no sorting.
		candidates = s.above(weights, (1-rules.TopP)*float32(mass)/float32(len(weights)+1))
		sortBestFirst(candidates)
	default:
		candidates = s.above(weights, rules.MinP/2)
	}
	if nucleus {
		kept := 1
		for sum := float64(candidates[0].Score); kept < len(candidates) && sum < float64(rules.TopP)*mass; kept++ {
			sum += float64(candidates[kept].Score)
		}
		candidates = candidates[:kept]
	}
	return slices.DeleteFunc(candidates, func(c Candidate) bool { return c.Score < rules.MinP })
}

func total(candidates []Candidate) (sum float64) {
	for _, c := range candidates {
		sum += float64(c.Score)
	}
	return sum
}

func sortBestFirst(candidates []Candidate) {
	slices.SortFunc(candidates, func(a, b Candidate) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.ID-b.ID) })
}

// collect adds the candidates over a threshold among the lanes from start on.
func (s *sampler) collect(scores []float32, start int, threshold float32) {
	for votes := s.math.Vote(scores[start:min(start+voteLanes, len(scores))], -infinity, threshold); votes != 0; votes &= votes - 1 {
		id := start + bits.TrailingZeros64(votes)
		s.candidates = append(s.candidates, Candidate{id, scores[id]})
	}
}

func (s *sampler) above(scores []float32, threshold float32) []Candidate {
	s.candidates = s.candidates[:0]
	for start := 0; start < len(scores); start += voteLanes {
		s.collect(scores, start, threshold)
	}
	return s.candidates
}

// top is the k best, best first, with ties going to the lower id. The bar rises as it goes, so most lanes never vote.
func (s *sampler) top(scores []float32, k int) []Candidate {
	s.candidates, k = s.candidates[:0], min(k, len(scores))
	threshold := -infinity
	for start := 0; start < len(scores); start += voteLanes {
		if s.collect(scores, start, threshold); len(s.candidates) > 2*k {
			sortBestFirst(s.candidates)
			s.candidates, threshold = s.candidates[:k], s.candidates[k-1].Score
		}
	}
	sortBestFirst(s.candidates)
	return s.candidates[:k]
}

// logprobs returns the n likeliest tokens, and the log-probabilities of all in s.weights.
func (s *sampler) logprobs(logits []float32, n int) []Candidate {
	defer machine.HoldSignals().Release()
	s.weights = slices.Grow(s.weights[:0], len(logits))[:len(logits)]
	peak := s.math.Max(logits)
	normalizer := peak + float32(math.Log(float64(s.math.ExpSum(s.weights, logits, peak))))
	for id, logit := range logits {
		s.weights[id] = logit - normalizer
	}
	return slices.Clone(s.top(s.weights, n))
}

// AllFinite reports whether x is free of NaN and Inf.
func AllFinite(m *ukernel.Math, x []float32) bool {
	defer machine.HoldSignals().Release()
	for start := 0; start < len(x); start += voteLanes {
		if m.Vote(x[start:min(start+voteLanes, len(x))], -math.MaxFloat32, math.MaxFloat32) != 0 {
			return false
		}
	}
	return true
}
