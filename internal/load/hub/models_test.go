//go:build models

package hub

import (
	"path/filepath"
	"testing"

	safetensors "github.com/infer/infer/weights"
)

func TestSmolLM2FromTheHub(t *testing.T) {
	m, err := pull(t.Context(), "smollm2", Options{})
	must(t, err)
	checkpoint, err := safetensors.Open(m.Dir)
	must(t, err)
	defer checkpoint.Close()
	_, err = checkpoint.Tensor("model.embed_tokens.weight", 49152, 576)
	must(t, err)
	if !exists(filepath.Join(m.Dir, "tokenizer.json")) {
		t.Error("the tokenizer is missing")
	}
}
