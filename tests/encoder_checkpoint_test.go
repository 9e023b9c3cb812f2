package tests

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/internal/load/hub/hubtest"
	"github.com/infer/infer/tests/kit"
)

// edits maps a file to its new content. An object is merged into the one that is there, and "" removes the file.
type edits map[string]string

func editedEncoder(t *testing.T, name string, changes edits) string {
	t.Helper()
	return editedModel(t, kit.Encoder(name), changes)
}

func editedModel(t *testing.T, original string, changes edits) string {
	t.Helper()
	dir := t.TempDir()
	err := os.CopyFS(dir, os.DirFS(original))
	for file, change := range changes {
		path := filepath.Join(dir, file)
		if change == "" {
			err = errors.Join(err, os.Remove(path))
			continue
		}
		content := []byte(change)
		var old, added map[string]json.RawMessage
		if before, missing := os.ReadFile(path); missing == nil && json.Unmarshal(content, &added) == nil {
			err = errors.Join(err, json.Unmarshal(before, &old))
			maps.Copy(old, added)
			content = kit.Succeeds(json.Marshal(old))(t)
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
	}
	return kit.Succeeds(dir, err)(t)
}

func editWeights(t *testing.T, dir string, edit func(header, data []byte)) {
	t.Helper()
	path := filepath.Join(dir, "model.safetensors")
	content := kit.Succeeds(os.ReadFile(path))(t)
	end := 8 + binary.LittleEndian.Uint64(content)
	edit(content[8:end], content[end:])
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestOtherSpellingsOfAnEncodersSettings(t *testing.T) {
	const newerModules = `[{"path": "", "type": "sentence_transformers.base.modules.transformer.Transformer"},
		{"path": "1_Pooling", "type": "sentence_transformers.sentence_transformer.modules.pooling.Pooling"},
		{"path": "2_Normalize", "type": "sentence_transformers.sentence_transformer.modules.normalize.Normalize"}]`
	for what, c := range map[string]struct {
		name    string
		changes edits
	}{
		"nulls":            {"bert-masks", edits{"config.json": `{"hidden_act": null, "layer_norm_eps": null, "tie_word_embeddings": null, "pad_token_id": null}`}},
		"pre-training":     {"bert-masks", edits{"config.json": `{"architectures": ["BertForPreTraining"]}`}},
		"no length limit":  {"xlm-roberta-masks", edits{"tokenizer_config.json": `{"model_max_length": 1000000000000000019884624838656}`}},
		"mask as object":   {"roberta-masks", edits{"special_tokens_map.json": `{"mask_token": {"content": "<mask>"}}`}},
		"one pooling mode": {"sentence-dense", edits{"1_Pooling/config.json": `{"pooling_mode": "cls", "pooling_mode_mean_tokens": true}`}},
		"listed modes": {"sentence-modes", edits{
			"1_Pooling/config.json": `{"pooling_mode": ["max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"], "pooling_mode_cls_token": true}`,
		}},
		"newer classes, with the limit in the tokenizer": {"sentence-mean", edits{
			"modules.json": newerModules, "sentence_bert_config.json": `{"max_seq_length": null}`, "tokenizer_config.json": `{"model_max_length": 20}`,
		}},
		"the model's limit over the tokenizer's": {"sentence-mean", edits{"tokenizer_config.json": `{"model_max_length": 10}`}},
		"older activation key": {"xlm-roberta-ranks", edits{
			"config.json": `{"sentence_transformers": null, "sbert_ce_default_activation_function": "torch.nn.modules.linear.Identity"}`,
		}},
		"cross-encoder with modules": {"xlm-roberta-ranks", edits{
			"config.json": `{"sentence_transformers": null}`, "modules.json": `[{"path": "", "type": "sentence_transformers.models.Transformer"}]`,
			"config_sentence_transformers.json": `{"activation_fn": "torch.nn.modules.linear.Identity"}`,
		}},
	} {
		t.Run(what, func(t *testing.T) {
			checkEncoderCases(t, kit.Open(t, editedEncoder(t, c.name, c.changes), infer.Options{}), tinyEncoderCases(t, c.name), 1e-4)
		})
	}
}

func TestEncoderSettingsThatWeCannotFollowAreRefused(t *testing.T) {
	const transformer = `{"path": "", "type": "sentence_transformers.models.Transformer"}`
	for _, c := range []struct{ name, file, change, says string }{
		{"bert-masks", "config.json", `{"position_embedding_type": "relative_key"}`, `"relative_key"`},
		{"bert-masks", "config.json", `{"hidden_act": "mish"}`, `"mish"`},
		{"bert-masks", "config.json", `{"is_decoder": true}`, "is_decoder"},
		{"bert-masks", "config.json", `{"is_causal": true}`, "is_causal"},
		{"bert-masks", "config.json", `{"model_type": "funnel"}`, "xlm-roberta"},
		{"bert-masks", "config.json", `{"num_attention_heads": 5}`, "multiple of num_attention_heads"},
		{"bert-masks", "config.json", `{"num_attention_heads": 0}`, "num_attention_heads is 0"},
		{"bert-masks", "config.json", `{"type_vocab_size": 0}`, "type_vocab_size is 0"},
		{"bert-masks", "config.json", `{"intermediate_size": 41}`, "has shape [40 24], expected [41 24]"},
		{"bert-masks", "config.json", `{"tie_word_embeddings": false}`, "cls.predictions.decoder.weight"},
		{"distilbert-masks", "config.json", `{"activation": "mish"}`, `"mish"`},
		{"roberta-masks", "config.json", `{"pad_token_id": -5}`, "pad_token_id"},
		{"bert-labels", "config.json", `{"id2label": {"0": "a", "1": "b", "7": "c"}}`, "id2label"},
		{"bert-labels", "config.json", `{"id2label": null}`, "expected [2 24]"},
		{"bert-ranks", "config.json", `{"sbert_ce_default_activation_function": "mine.Sigmoid"}`, `"mine.Sigmoid"`},
		{"sentence-mean", "1_Pooling/config.json", `{"pooling_mode": "median"}`, `"median"`},
		{"sentence-mean", "1_Pooling/config.json", `{"pooling_mode_mean_tokens": false}`, "one or more"},
		{"sentence-mean", "1_Pooling/config.json", "", "Pooling module's settings"},
		{"sentence-mean", "modules.json", `[` + transformer + `, {"path": "1", "type": "sentence_transformers.models.CNN"}]`, "models.CNN"},
		{"sentence-mean", "modules.json", `[` + transformer + `]`, "no Pooling module"},
		{"sentence-dense", "2_Dense/config.json", `{"activation_function": "torch.nn.Mish"}`, `"torch.nn.Mish"`},
		{"sentence-dense", "2_Dense/config.json", `{"in_features": 25}`, "takes 25 values"},
		{"sentence-dense", "2_Dense/config.json", `{"use_residual": true}`, "residual"},
		{"sentence-dense", "2_Dense/model.safetensors", "", "2_Dense"},
		{"sentence-dense", "config_sentence_transformers.json", `{"default_prompt_name": "lost"}`, `"lost"`},
	} {
		if _, err := infer.Open(t.Context(), editedEncoder(t, c.name, edits{c.file: c.change})); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s %s: got %v, want %s", c.file, c.change, err, c.says)
		}
	}
}

func TestLabelsWithoutNamesAreNumbered(t *testing.T) {
	model := kit.Open(t, editedEncoder(t, "bert-labels", edits{"config.json": `{"id2label": null, "num_labels": 3}`}), infer.Options{})
	r := kit.Succeeds(model.Classify(t.Context(), infer.Texts("a")...))(t)[0]
	if want := []string{"LABEL_0", "LABEL_1", "LABEL_2"}[slices.Index(r.Logits, slices.Max(r.Logits))]; r.Labels[0].Label != want {
		t.Errorf("%+v, want %s first", r, want)
	}
}

func TestSentenceModelsSavedFrom54KeepSpaces(t *testing.T) {
	for version, strips := range map[string]bool{"2.0.0": true, "5.3.0": true, "5.4.0": false, "6.0.0.dev0": false} {
		changes := edits{"config_sentence_transformers.json": `{"__version__": {"sentence_transformers": "` + version + `"}}`}
		results := kit.Succeeds(kit.Open(t, editedEncoder(t, "sentence-modes", changes), infer.Options{}).Embed(t.Context(), infer.Texts("a", "a\n")...))(t)
		if same := slices.Equal(results[0].Vector, results[1].Vector); same != strips {
			t.Errorf("%s: strips is %v", version, same)
		}
	}
}

func TestTruncateDimKeepsAVectorsStart(t *testing.T) {
	cases := tinyEncoderCases(t, "sentence-mean")[:1]
	cases[0].Vector = cases[0].Vector[:7]
	dir := editedEncoder(t, "sentence-mean", edits{"config_sentence_transformers.json": `{"truncate_dim": 7}`})
	checkEncoderCases(t, kit.Open(t, dir, infer.Options{}), cases, 1e-4)
}

func TestAHeadThatOnlyTheConfigHasIsLeftOut(t *testing.T) {
	for class, task := range map[string]infer.Task{"MaskedLM": infer.TaskFillMask, "SequenceClassification": infer.TaskClassify, "TokenClassification": infer.TaskTag} {
		dir := editedEncoder(t, "sentence-mean", edits{"config.json": `{"architectures": ["BertFor` + class + `"]}`})
		engine := kit.NewEngine(t, infer.Options{})
		model := kit.OpenOn(t, engine, dir)
		checkEncoderCases(t, model, tinyEncoderCases(t, "sentence-mean")[:1], 1e-4)
		_, err := engine.Open(t.Context(), dir, infer.ModelOptions{Task: task})
		if model.Info().Can(task) || !errors.Is(err, infer.ErrInvalid) || !strings.Contains(err.Error(), "its weights lack the head") {
			t.Errorf("%s: tasks %q, error %v", class, model.Info().Tasks, err)
		}
	}
}

func TestATiedTableMayHaveTheDecodersName(t *testing.T) {
	dir := editedEncoder(t, "bert-masks", nil)
	editWeights(t, dir, func(header, _ []byte) {
		const from = `"bert.embeddings.word_embeddings.weight"`
		renamed := bytes.Replace(header, []byte(from), fmt.Appendf(nil, "%-*q", len(from), "cls.predictions.decoder.weight"), 1)
		if bytes.Equal(renamed, header) {
			t.Fatal("the checkpoint has no ", from)
		}
		copy(header, renamed)
	})
	checkEncoderCases(t, kit.Open(t, dir, infer.Options{}), tinyEncoderCases(t, "bert-masks"), 1e-4)
}

func TestNaNInAnEncoderIsAnError(t *testing.T) {
	dir := editedEncoder(t, "bert-masks", nil)
	editWeights(t, dir, func(header, data []byte) {
		var tensors map[string]struct {
			Offsets []int `json:"data_offsets"`
		}
		if err := json.Unmarshal(header, &tensors); err != nil {
			t.Fatal(err)
		}
		binary.LittleEndian.PutUint32(data[tensors["bert.embeddings.LayerNorm.beta"].Offsets[0]:], math.Float32bits(float32(math.NaN())))
	})
	model := kit.Open(t, dir, infer.Options{})
	for _, err := range []error{kit.ErrorOf(model.Embed(t.Context(), infer.Texts("a")...)), kit.ErrorOf(model.FillMask(t.Context(), 5, infer.Texts("[MASK]")...))} {
		if !errors.Is(err, loop.ErrNotFinite) {
			t.Errorf("got %v", err)
		}
	}
}

func serveEncoder(t *testing.T, name string) *hubtest.Server {
	hub := hubtest.New(t)
	hub.Add("tiny/"+name, kit.Encoder(name))
	hub.Setenv()
	return hub
}

func TestAWrongTaskFetchesNoWeights(t *testing.T) {
	hub, engine := serveEncoder(t, "bert-tags"), kit.Succeeds(infer.NewEngine(infer.Options{}))(t)
	defer engine.Close()
	_, err := engine.Open(t.Context(), "tiny/bert-tags", infer.ModelOptions{Task: infer.TaskClassify})
	fetched := slices.ContainsFunc(hub.TakeRequests(), func(r hubtest.Request) bool { return r.Method == http.MethodGet && r.File == "model.safetensors" })
	if !errors.Is(err, infer.ErrInvalid) || fetched {
		t.Errorf("error %v, weights fetched: %v", err, fetched)
	}
}
