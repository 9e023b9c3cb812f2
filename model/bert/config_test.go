package bert

import (
	"os"
	"path/filepath"
	"testing"
)

func folderWith(t *testing.T, files map[string]string) string {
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
	return dir
}

// The sizes are those of transformers' BertConfig(), DistilBertConfig(), RobertaConfig() and XLMRobertaConfig().
func TestAbsentKeysTakeTheFamilysDefaults(t *testing.T) {
	for family, want := range map[string][7]int{
		"bert":        {12, 768, 12, 3072, 30522, 512, 2},
		"distilbert":  {6, 768, 12, 3072, 30522, 512, 0},
		"roberta":     {12, 768, 12, 3072, 50265, 510, 2},
		"xlm-roberta": {12, 768, 12, 3072, 30522, 510, 2},
	} {
		c, err := ReadConfig(folderWith(t, map[string]string{"config.json": `{"model_type": "` + family + `"}`}))
		got := [7]int{c.Layers, c.Hidden, c.Heads, c.FeedForward, c.Vocabulary, c.Positions, c.Segments}
		if err != nil || got != want || len(c.Offered) != 1 || !c.Offers(Pooler) {
			t.Errorf("%s: %v with heads %v, %v; want %v", family, got, c.Offered, err, want)
		}
	}
}

func TestTokenizerSettings(t *testing.T) {
	for content, want := range map[string]TokenizerSettings{
		`{"max_len": 512, "mask_token": "<m>"}`:                                       {512, "<m>"},
		`{"max_len": 512, "model_max_length": 128, "mask_token": {"content": "<m>"}}`: {128, "<m>"},
		`{"model_max_length": 1e30, "mask_token": null}`:                              {1<<31 - 1, ""},
	} {
		if got, err := ReadTokenizerSettings(folderWith(t, map[string]string{"tokenizer_config.json": content})); got != want || err != nil {
			t.Errorf("%s: %v, %v", content, got, err)
		}
	}
}

func FuzzReadConfig(f *testing.F) {
	f.Add(`{"model_type": "roberta", "architectures": ["RobertaForSequenceClassification"], "id2label": {"0": "a"}, "pad_token_id": 1}`,
		`{"pooling_mode": ["cls", "max"]}`, `{"in_features": 1536, "out_features": 8}`)
	f.Add(`{"model_type": "distilbert", "dim": 8, "n_heads": 2}`, `{"pooling_mode": "mean"}`, `{"in_features": 8, "out_features": 1}`)
	f.Fuzz(func(t *testing.T, config, pooling, dense string) {
		c, err := ReadConfig(folderWith(t, map[string]string{
			"config.json": config, "p/config.json": pooling, "d/config.json": dense,
			"modules.json": `[{"type": "Transformer"}, {"type": "Pooling", "path": "p"}, {"type": "Dense", "path": "d"}]`,
		}))
		if err == nil && min(c.Parameters(), int64(c.Dimensions()), int64(c.Positions), int64(c.Hidden/c.Heads)) < 1 {
			t.Errorf("accepted %+v", c)
		}
	})
}
