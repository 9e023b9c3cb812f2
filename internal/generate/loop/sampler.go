package loop

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/internal/machine"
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
	ranking    ranking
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
		} else if logits[id] != -infinity {
			logits[id] = max(logits[id]*rules.RepeatPenalty, -math.MaxFloat32*minTemperature)
		}
	}
	if rules.Temperature < minTemperature {
		return s.top(logits, 1)[0].ID
	}
	s.math.Scale(logits, logits, 1/rules.Temperature)
	weights := logits
	mass := float64(s.math.ExpSum(weights, logits, s.math.Max(logits)))

	var source rand.PCG
	source.Seed(scramble(rules.Seed), scramble(uint64(step)))
	draw := float64(source.Uint64()>>11) / (1 << 53)
	switch {
	case rules.TopK > 0:
		candidates := slices.DeleteFunc(s.top(weights, rules.TopK), func(c Candidate) bool { return c.Score == 0 })
		return s.drawByRank(rules, candidates, total(candidates, 0), draw)
	case rules.hasNucleus():
		// Even all together, tokens below this weight cannot reach into the nucleus.
		return s.drawByRank(rules, s.above(weights, (1-rules.TopP)*float32(mass)/float32(len(weights)+1)), mass, draw)
	}
	return drawByID(s.above(weights, math.Nextafter32(rules.MinP, 0)), draw)
}

func (rules Sampling) hasNucleus() bool { return rules.TopP > 0 && rules.TopP < 1 }

// scramble keeps the streams of neighbouring seeds and steps unrelated.
func scramble(x uint64) uint64 {
	high, low := bits.Mul64(x+1, 0x9e3779b97f4a7c15)
	return high ^ low
}

// drawByRank applies top-p and min-p, which keep the best few of candidates that share a mass, and draws from those.
func (s *sampler) drawByRank(rules Sampling, candidates []Candidate, mass, draw float64) int {
	s.ranking.rank(candidates)
	var worst Candidate
	if rules.hasNucleus() {
		worst, mass = s.ranking.walk(math.Nextafter(float64(rules.TopP)*mass, 0))
	}
	if worst.Score < rules.MinP {
		mass = total(candidates, rules.MinP)
	}
	chosen, _ := s.ranking.walk(draw * mass)
	return chosen.ID
}

func drawByID(candidates []Candidate, draw float64) int {
	left := draw * total(candidates, 0)
	for _, c := range candidates {
		left -= float64(c.Score)
		if left < 0 {
			return c.ID
		}
	}
	return candidates[len(candidates)-1].ID
}

// total adds up the weights that are at least so large.
func total(candidates []Candidate, least float32) (sum float64) {
	for _, c := range candidates {
		if c.Score >= least {
			sum += float64(c.Score)
		}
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
		s.collect(scores, start, threshold)
		if len(s.candidates) > 2*k {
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
