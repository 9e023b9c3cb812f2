//go:build models

package tokenizer

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/infer/infer/internal/load/hub"
)

func realDir(t testing.TB, name string) string {
	model, err := hub.Locate(t.Context(), name, hub.Options{})
	if err == nil {
		err = model.FetchTokenizer(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return model.Dir
}

func TestRealTokenizersEqualPython(t *testing.T) {
	paths, err := filepath.Glob("testdata/real/*/*.json")
	if len(paths) == 0 {
		t.Fatal("no expected values:", err)
	}
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), ".json")
		t.Run(name, func(t *testing.T) { checkAgainstPython(t, mustLoad(t, realDir(t, name)), path) })
	}
}

func BenchmarkReal(b *testing.B) {
	licence := readFile(b, "../../../LICENSE")
	for _, name := range []string{
		"HuggingFaceTB/SmolLM2-135M-Instruct", "google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base",
	} {
		dir := realDir(b, name)
		b.Run("load/"+name, func(b *testing.B) {
			for b.Loop() {
				mustLoad(b, dir)
			}
		})
		b.Run("encode/"+name, func(b *testing.B) { benchmarkEncode(b, mustLoad(b, dir), licence) })
	}
}
