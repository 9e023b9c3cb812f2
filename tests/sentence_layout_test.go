package tests

import (
	"encoding/binary"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/load/hub/hubtest"
	"github.com/infer/infer/tests/kit"
)

func TestOtherLayoutsOfASentenceModel(t *testing.T) {
	for what, c := range map[string]struct {
		name    string
		changes edits
	}{
		"no config at the top":        {"bert-nested", edits{"config.json": ""}},
		"model2vec without modules":   {"model2vec", edits{"modules.json": ""}},
		"a table with no config":      {"model2vec", edits{"config.json": ""}},
		"arguments that do not count": {"qwen3-headless", edits{"sentence_bert_config.json": `{"tokenizer_args": {"padding_side": "left", "model_max_length": 3}}`}},
		"the first config that exists": {"bert-nested", edits{
			"0_BERT/sentence_xlnet_config.json": `{"max_seq_length": 3}`, "sentence_bert_config.json": `{"max_seq_length": 3}`,
		}},
	} {
		t.Run(what, func(t *testing.T) {
			checkSentenceCases(t, kit.Open(t, editedModel(t, tinySentenceDir(c.name), c.changes), infer.Options{}), c.name)
		})
	}
}

// safetensorsStart is a file that ends after its header.
func safetensorsStart(header string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header
}

func TestSentenceModelsThatWeCannotFollowAreRefusedWithoutTheirWeights(t *testing.T) {
	const static, table = `{"path": ".", "type": "sentence_transformers.models.StaticEmbedding"}`, `"embeddings": {"dtype": "F32", "shape": [2, 2]}`
	for _, c := range []struct{ name, file, change, says string }{
		{"model2vec", "model.safetensors", safetensorsStart(`{` + table + `, "weights": {"dtype": "F64"}}`), `"weights"`},
		{"model2vec", "model.safetensors", safetensorsStart(`{` + table + `, "mapping": {"dtype": "I32"}}`), `"mapping"`},
		{"model2vec", "model.safetensors", safetensorsStart(`{"embeddings": {"dtype": "I8", "shape": [2, 2]}}`), `"I8"`},
		{"model2vec", "model.safetensors", safetensorsStart(`{"embeddings": {"dtype": "F32", "shape": [2, 0]}}`), "width is 0"},
		{"model2vec", "model.safetensors", safetensorsStart(`{"embeddings.data": {"dtype": "F32", "shape": [2]}}`), "only dense"},
		{"model2vec", "model.safetensors", "short", "not a valid safetensors file"},
		{"model2vec", "model.safetensors", "version https://git-lfs", "git lfs pull"},
		{"model2vec", "model.safetensors", "", "neither model.safetensors"},
		{"model2vec", "tokenizer.json", "", "tokenizer.json is missing"},
		{"model2vec", "tokenizer.json", `{"truncation": {"direction": "Left", "max_length": 5}}`, "on the left"},
		{"model2vec", "modules.json", `[` + static + `, {"path": "1", "type": "sentence_transformers.models.Pooling"}]`, "models.Pooling"},
		{"static-nested", "modules.json", `[{"path": "", "type": "sentence_transformers.models.Router"}]`, "models.Router"},
		{"static-nested", "modules.json", `[{"path": "0_BoW", "type": "sentence_transformers.models.BoW"}]`, "models.BoW"},
		{"static-nested", "1_Dense/model.safetensors", "", "pickle"},
		{"bert-nested", "4_LayerNorm/config.json", `{"dimension": 21}`, "LayerNorm module in 4_LayerNorm takes 21"},
		{"bert-nested", "0_BERT/sentence_roberta_config.json", `{"config_args": {"num_hidden_layers": 1}}`, `sentence_roberta_config.json: "num_hidden_layers"`},
		{"bert-nested", "0_BERT/sentence_roberta_config.json", `{"tokenizer_name_or_path": "other"}`, "tokenizer_name_or_path"},
		{"qwen3-bare", "modules.json", `[{"path": "", "type": "sentence_transformers.models.Transformer"}]`, "no Pooling module"},
	} {
		_, err := infer.Describe(t.Context(), editedModel(t, tinySentenceDir(c.name), edits{c.file: c.change}), infer.ModelOptions{})
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s %q: got %v, want %s", c.file, c.change, err, c.says)
		}
	}
}

func filesUnder(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return kit.Succeeds(names, err)(t)
}

func serveSentenceModel(t *testing.T, name string) *hubtest.Server {
	hub := hubtest.New(t)
	hub.Add("tiny/"+name, tinySentenceDir(name))
	hub.Setenv()
	return hub
}

func TestEachLayoutComesFromTheHubAndThenFromTheCache(t *testing.T) {
	if testing.Short() {
		t.Skip("it is the same on every CPU")
	}
	for name, unread := range map[string][]string{
		"bert-nested": {"config.json", "5_Dropout/config.json"}, "static-nested": nil, "model2vec": nil, "qwen3-last": nil, "chat-flat": nil,
	} {
		t.Run(name, func(t *testing.T) {
			hub, id, copied := serveSentenceModel(t, name), "tiny/"+name, t.TempDir()
			cases, _ := sentenceCases(t, name)
			info := kit.Succeeds(infer.Describe(t.Context(), id, infer.ModelOptions{}))(t)
			isWeights := func(file string) bool { return filepath.Ext(file) == ".safetensors" }
			if cached := filesUnder(t, info.Dir); info.Dimensions != len(cases[0].Vector) || slices.ContainsFunc(cached, isWeights) {
				t.Errorf("describing gave %d dimensions, and fetched %q", info.Dimensions, cached)
			}
			checkSentenceCases(t, kit.Open(t, id, infer.Options{}), name)

			hub.TakeRequests()
			checkSentenceCases(t, kit.Open(t, id, infer.Options{}), name)
			if asked := hub.TakeRequests(); len(asked) > 0 {
				t.Errorf("a cached model asks the hub: %v", asked)
			}

			kit.Succeeds(infer.Pull(t.Context(), id, copied, nil))(t)
			checkSentenceCases(t, kit.Open(t, copied, infer.Options{}), name)
			want := slices.DeleteFunc(filesUnder(t, tinySentenceDir(name)), func(file string) bool {
				return file == "expected.json" || slices.Contains(unread, file)
			})
			if got := filesUnder(t, copied); !slices.Equal(got, want) {
				t.Errorf("pulled %q, want %q", got, want)
			}
			if slices.ContainsFunc(hub.TakeRequests(), func(r hubtest.Request) bool { return r.Method == http.MethodGet }) {
				t.Error("pulling a cached model downloads it again")
			}
		})
	}
}
