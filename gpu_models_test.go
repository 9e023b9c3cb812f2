//go:build gpu && models

package infer

import "testing"

// These take a few cases of the references, since a software device needs about a second for a token.

func TestRealGPUSmolLM2(t *testing.T) {
	const tokens = 8
	c := readDecoderReference(t, "testdata/reference/smollm2.json").Cases[0]
	model := openModel(t, "smollm2", Options{Kernel: "gpu"})
	c.Steps, c.Tokens, c.FinishReason = c.Steps[:tokens], c.Tokens[:tokens], FinishLength
	c.Text = model.Tokenizer().Decode(c.Tokens)
	checkDecoderCase(t, model, c)
}

func TestRealGPUMiniLM(t *testing.T) {
	cases := readEncoderReference(t, "testdata/reference/all-MiniLM-L6-v2.json").Cases[:4]
	worst := checkEncoderCases(t, openModel(t, "minilm", Options{Kernel: "gpu"}), cases, 1e-3)
	t.Logf("vectors differ by %.1e", worst.scores)
}
