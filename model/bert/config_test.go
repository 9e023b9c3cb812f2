package bert

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/load/source"
)

func readPlan(t *testing.T, files map[string]string) (*network.Plan, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return network.Read(source.Dir(dir), Family())
}

// The sizes are those of transformers' BertConfig(), DistilBertConfig(), RobertaConfig() and XLMRobertaConfig().
func TestAbsentKeysTakeTheFamilysDefaults(t *testing.T) {
	for family, want := range map[string][7]int{
		"bert":        {12, 768, 12, 3072, 30522, 512, 2},
		"distilbert":  {6, 768, 12, 3072, 30522, 512, 0},
		"roberta":     {12, 768, 12, 3072, 50265, 510, 2},
		"xlm-roberta": {12, 768, 12, 3072, 30522, 510, 2},
	} {
		c, err := readPlan(t, map[string]string{"config.json": `{"model_type": "` + family + `"}`})
		if err != nil {
			t.Fatal(family, err)
		}
		got := [7]int{c.Layers, c.Hidden, c.Heads.Heads, c.FeedForward, c.Vocabulary, c.Positions, c.Segments}
		if got != want || len(c.Offered) != 1 || !c.Offers(network.Vectors) {
			t.Errorf("%s: %v with heads %v, want %v", family, got, c.Offered, want)
		}
	}
}

func FuzzReadConfig(f *testing.F) {
	f.Add(`{"model_type": "roberta", "architectures": ["RobertaForSequenceClassification"], "id2label": {"0": "a"}, "pad_token_id": 1}`,
		`{"pooling_mode": ["cls", "max"]}`, `{"in_features": 1536, "out_features": 8}`)
	f.Add(`{"model_type": "distilbert", "dim": 8, "n_heads": 2}`, `{"pooling_mode": "mean"}`, `{"in_features": 8, "out_features": 1}`)
	f.Fuzz(func(t *testing.T, config, pooling, dense string) {
		c, err := readPlan(t, map[string]string{
			"config.json": config, "p/config.json": pooling, "d/config.json": dense,
			"modules.json": `[{"type": "Transformer"}, {"type": "Pooling", "path": "p"}, {"type": "Dense", "path": "d"}]`,
		})
		if err == nil && min(c.Parameters(), int64(c.Sentence.Dimensions(c.Hidden)), int64(c.Positions), int64(c.Heads.Dim)) < 1 {
			t.Errorf("accepted %+v", c)
		}
	})
}
