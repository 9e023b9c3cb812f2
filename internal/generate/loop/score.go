package loop

import (
	"math"
	"slices"

	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/internal/machine"
)

// Score sums how well rows of logits predict a text, and how far they are from a reference's.
type Score struct {
	Math *ukernel.Math
	// Tokens counts the rows, and Agreed those whose likeliest token is the reference's.
	Tokens, Agreed int
	// Surprise and Divergence are sums, in nats.
	Surprise, Divergence float64

	weights []float32
}

// Add scores the logits that came before a token. The reference's may be empty.
func (s *Score) Add(token int, logits, reference []float32) {
	best, normalizer := s.softmax(logits)
	s.Tokens++
	s.Surprise += normalizer - float64(logits[token])
	if len(reference) == 0 {
		return
	}
	referenceBest, referenceNormalizer := s.softmax(reference)
	if best == referenceBest {
		s.Agreed++
	}
	gap := 0.0
	for id, weight := range s.weights {
		gap += float64(weight) * float64(reference[id]-logits[id])
	}
	s.Divergence += gap*math.Exp(float64(reference[referenceBest])-referenceNormalizer) + normalizer - referenceNormalizer
}

// softmax returns the likeliest token and the logarithm of the sum of exponentials, and leaves in s.weights each
// token's probability relative to the likeliest. A divergence is a small difference, so the sum is in float64.
func (s *Score) softmax(logits []float32) (best int, normalizer float64) {
	defer machine.HoldSignals().Release()
	s.weights = slices.Grow(s.weights[:0], len(logits))[:len(logits)]
	peak, sum := s.Math.Max(logits), 0.0
	s.Math.ExpSum(s.weights, logits, peak)
	for _, weight := range s.weights {
		sum += float64(weight)
	}
	return slices.Index(logits, peak), float64(peak) + math.Log(sum)
}

// Scorer gives log-probabilities with the same bits as generating does.
type Scorer struct{ sampler }

// NewScorer returns one for a goroutine.
func NewScorer(m *ukernel.Math) *Scorer { return &Scorer{sampler{math: m}} }

// Score takes the logits that came before a token, and also returns so many of the likeliest.
func (s *Scorer) Score(token int, logits []float32, rivals int) (Candidate, []Candidate) {
	top := s.logprobs(logits, max(rivals, 1))
	return Candidate{token, s.weights[token]}, top[:min(rivals, len(top))]
}
