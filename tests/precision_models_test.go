//go:build models

package tests

import (
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

func TestRealPerplexity(t *testing.T) {
	checkPerplexity(t, "smollm2", readPerplexityReference(t, "smollm2.json"), infer.PerplexityOptions{})
}

func TestRealQ8Embeddings(t *testing.T) {
	inputs := infer.Texts(slices.DeleteFunc(strings.Split(readOpticks(t), "\n\n"), func(paragraph string) bool { return paragraph == "" })...)
	for _, c := range readEncoderReference(t, kit.Testdata("reference", "all-MiniLM-L6-v2.json")).Cases {
		inputs = append(inputs, c.input())
	}
	exact := kit.Succeeds(kit.Open(t, "minilm", infer.Options{}).Embed(t.Context(), inputs...))(t)
	lowest := 1.0
	for i, got := range kit.Succeeds(openAtPrecision(t, "minilm", "q8", infer.Options{}).Embed(t.Context(), inputs...))(t) {
		// For vectors of length 1, as this model's are, the cosine follows from the distance.
		distance := relativeError(got.Vector, exact[i].Vector)
		lowest = min(lowest, 1-distance*distance/2)
	}
	t.Logf("the lowest cosine of %d texts is %.6f", len(inputs), lowest)
	if !(lowest >= 0.999 && lowest < 1) {
		t.Errorf("the lowest cosine is %v, want from 0.999 to under 1", lowest)
	}
}
