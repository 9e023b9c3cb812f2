package tests

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

func TestGoingBackPastWhatIsKeptGivesTheSameBits(t *testing.T) {
	for _, name := range []string{"gemma3", "mistral-window", "lfm2"} {
		model, tokens := kit.Open(t, kit.Decoder(name), infer.Options{}), kit.CountingTokens(450, 0)
		want, vocabulary := allLogits(t, model, tokens, len(tokens)), model.Info().Vocabulary
		sequence := kit.Succeeds(model.NewSequence())(t)
		for _, kept := range []int{0, 440, 300, 129, 5} {
			sequence.Truncate(kept)
			got := make([]float32, (len(tokens)-kept)*vocabulary)
			err := sequence.Append(t.Context(), tokens[kept:], got)
			if err != nil || !slices.Equal(got, want[kept*vocabulary:]) {
				t.Errorf("%s gives other bits after going back to %d tokens (%v)", name, kept, err)
			}
		}
	}
}

func TestWindowsTakeUnderAThirdOfTheCache(t *testing.T) {
	cacheBytes := func(pattern string) int64 {
		dir := t.TempDir()
		err := os.CopyFS(dir, os.DirFS(kit.Decoder("gemma3")))
		if err != nil {
			t.Fatal(err)
		}
		config := `{"model_type": "gemma3_text", "architectures": ["Gemma3ForCausalLM"], "num_hidden_layers": 24,
			"sliding_window": 512, "sliding_window_pattern": ` + pattern + `}`
		err = os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		return kit.Succeeds(infer.Describe(t.Context(), dir, infer.ModelOptions{Context: 8192}))(t).CacheBytes
	}
	share := float64(cacheBytes("6")) / float64(cacheBytes("1"))
	if share >= 0.3 || share <= 1.0/6 {
		t.Errorf("with a window on five layers in six, the cache is %.3f of full attention's", share)
	}
}
