//go:build gpu && models

package tests

import (
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

// These take a few cases of the references, since a software device needs about a second for a token.

func TestRealGPUSmolLM2(t *testing.T) {
	const tokens = 8
	c := readDecoderReference(t, kit.Testdata("reference", "smollm2.json")).Cases[0]
	model := kit.Open(t, "smollm2", infer.Options{Kernel: "gpu"})
	c.Steps, c.Tokens, c.FinishReason = c.Steps[:tokens], c.Tokens[:tokens], infer.FinishLength
	c.Text = model.Tokenizer().Decode(c.Tokens)
	checkDecoderCase(t, model, c)
}

func TestRealGPUMiniLM(t *testing.T) {
	cases := readEncoderReference(t, kit.Testdata("reference", "all-MiniLM-L6-v2.json")).Cases[:4]
	worst := checkEncoderCases(t, kit.Open(t, "minilm", infer.Options{Kernel: "gpu"}), cases, 1e-3)
	t.Logf("vectors differ by %.1e", worst.scores)
}
