package network

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Scoring is a way from logits to scores.
type Scoring int

// The scorings.
const (
	Raw Scoring = iota
	Sigmoid
	Softmax
	Tanh
)

func labelScoring(problem string, labels int) Scoring {
	switch {
	case problem == "regression":
		return Raw
	case problem == "multi_label_classification" || labels == 1:
		return Sigmoid
	}
	return Softmax
}

func rankScoring(class string) (Scoring, error) {
	scoring, ok := map[string]Scoring{"": Sigmoid, "Sigmoid": Sigmoid, "Identity": Raw, "Tanh": Tanh}[className(class, "torch.")]
	if !ok {
		return 0, fmt.Errorf("the cross-encoder activation %q is not supported: torch's Sigmoid, Identity and Tanh are", class)
	}
	return scoring, nil
}

// className shortens the full name of a library's Python class, and leaves others' names as they are.
func className(class, library string) string {
	if !strings.HasPrefix(class, library) {
		return class
	}
	return class[strings.LastIndex(class, ".")+1:]
}

// Scorer returns the function that gives the score of any one of these logits.
func (s Scoring) Scorer(logits []float32) func(logit float32) float32 {
	switch s {
	case Sigmoid:
		return func(logit float32) float32 { return float32(1 / (1 + math.Exp(float64(-logit)))) }
	case Tanh:
		return func(logit float32) float32 { return float32(math.Tanh(float64(logit))) }
	case Softmax:
		// In float32, the sum would lose the long tail of a large vocabulary.
		peak, total := slices.Max(logits), 0.0
		for _, logit := range logits {
			total += math.Exp(float64(logit - peak))
		}
		return func(logit float32) float32 { return float32(math.Exp(float64(logit-peak)) / total) }
	}
	return func(logit float32) float32 { return logit }
}
