//go:build models

package tests

import (
	"os"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

// checkRealEncoder runs the model's current revision, and names the reference's if the two disagree.
func checkRealEncoder(t *testing.T, referencePath string) {
	reference := readEncoderReference(t, referencePath)
	name, _, _ := strings.Cut(reference.Model, "@")
	cases, model := reference.Cases, kit.Open(t, name, infer.Options{})
	if testing.Short() {
		cases = cases[:2]
	}
	worst := checkEncoderCases(t, model, cases, 1e-3)
	t.Logf("%s, %d cases: scores or vectors differ by %.1e, and logits by %.1e", reference.Model, len(cases), worst.scores, worst.logits)
	if !testing.Short() {
		checkSameBits(t, model, kit.Open(t, name, infer.Options{Kernel: "opt"}), cases[:12])
		t.Run("scalar", func(t *testing.T) {
			checkEncoderCases(t, kit.Open(t, name, infer.Options{Kernel: "scalar"}), cases[:1], 1e-3)
		})
	}
}

func TestRealEncoders(t *testing.T) {
	for _, name := range []string{
		"bert-base-uncased", "bert-base-multilingual-cased", "roberta-base", "xlm-roberta-base",
		"distilbert-base-uncased-finetuned-sst-2-english", "bert-base-NER",
		"all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2", "e5-small-v2", "ms-marco-MiniLM-L6-v2",
		"all-mpnet-base-v2", "ModernBERT-base", "nli-deberta-v3-xsmall",
	} {
		t.Run(name, func(t *testing.T) { checkRealEncoder(t, kit.Testdata("reference", name+".json")) })
	}
}

// TestAnyEncoder holds any model to what scripts/fixtures/encoder_reference.py wrote for it.
func TestAnyEncoder(t *testing.T) {
	reference := os.Getenv("INFER_TEST_REFERENCE")
	if reference == "" {
		t.Skip("set INFER_TEST_REFERENCE")
	}
	checkRealEncoder(t, reference)
}
