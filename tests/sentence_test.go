package tests

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/tasks"
	"github.com/infer/infer/tests/kit"
)

// sentenceCase is what sentence-transformers gave, through scripts/fixtures/sentence_fixtures.py or newest_fixtures.py.
type sentenceCase struct {
	Text               string
	Pair, Prefix       *string
	PromptName         string `json:"prompt_name"`
	Dimensions, Tokens int
	Vector             []float32
	Score              float32
}

var tinySentenceModels = []string{
	"qwen3-last", "model2vec", "qwen3-headless", "qwen3-bare", "gemma-bidirectional", "bert-nested", "static-nested",
	"chat-flat", "chat-parts", "first-after-prompt",
}

func tinySentenceDir(name string) string { return kit.Testdata("sentences", name) }

// sentenceCases returns a model's references, and the inputs that ask for them.
func sentenceCases(t *testing.T, name string) (cases []sentenceCase, inputs []infer.Input) {
	t.Helper()
	return sentenceCasesIn(t, tinySentenceDir(name))
}

func sentenceCasesIn(t *testing.T, dir string) (cases []sentenceCase, inputs []infer.Input) {
	t.Helper()
	var reference struct{ Cases []sentenceCase }
	err := json.Unmarshal(kit.Succeeds(os.ReadFile(filepath.Join(dir, "expected.json")))(t), &reference)
	if err != nil || len(reference.Cases) == 0 {
		t.Fatalf("%s has no cases: %v", dir, err)
	}
	for _, c := range reference.Cases {
		inputs = append(inputs, infer.Input{Text: c.Text, Prefix: c.Prefix, PromptName: c.PromptName, Dimensions: c.Dimensions})
	}
	return reference.Cases, inputs
}

func checkSentenceCases(t *testing.T, model *infer.Model, name string) {
	t.Helper()
	checkSentenceCasesIn(t, model, tinySentenceDir(name))
}

func checkSentenceCasesIn(t *testing.T, model *infer.Model, dir string) {
	t.Helper()
	cases, inputs := sentenceCasesIn(t, dir)
	for i, got := range kit.Succeeds(model.Embed(t.Context(), inputs...))(t) {
		var worst float64
		widen(&worst, got.Vector, cases[i].Vector)
		if !(worst <= 1e-4) || got.Tokens != cases[i].Tokens {
			t.Errorf("case %d: the vector differs by %.2g, from %d tokens for Python's %d", i, worst, got.Tokens, cases[i].Tokens)
		}
	}
}

func TestTinySentenceModelsMatchPython(t *testing.T) {
	kernels := everyKernel()
	for _, name := range tinySentenceModels {
		for _, kernel := range slices.Sorted(maps.Keys(kernels)) {
			t.Run(name+"/"+kernel, func(t *testing.T) {
				checkSentenceCases(t, kit.Open(t, tinySentenceDir(name), kernels[kernel]), name)
			})
		}
	}
}

func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		ab, aa, bb = ab+float64(a[i]*b[i]), aa+float64(a[i]*a[i]), bb+float64(b[i]*b[i])
	}
	return ab / math.Sqrt(aa*bb)
}

func TestSentenceModelsGiveTheSameBitsInAnyBatchAndStayCloseAtQ8(t *testing.T) {
	names := tinySentenceModels
	if testing.Short() {
		names = names[:2]
	}
	for i, name := range names {
		cases, inputs := sentenceCases(t, name)
		for _, precision := range []string{"exact", "q8"} {
			t.Run(name+"/"+precision, func(t *testing.T) {
				batched := kit.Open(t, tinySentenceDir(name), infer.Options{Threads: 2 + i%3, Precision: precision})
				alone := kit.Open(t, tinySentenceDir(name), infer.Options{Kernel: "opt", Precision: precision})
				together := kit.Succeeds(batched.Embed(t.Context(), slices.Concat(inputs, inputs)...))(t)
				for j, input := range inputs {
					want := kit.Succeeds(alone.Embed(t.Context(), input))(t)[0]
					if !reflect.DeepEqual(together[j], want) || !reflect.DeepEqual(together[len(inputs)+j], want) {
						t.Errorf("case %d has other bits in a batch", j)
					}
					similarity := cosine(want.Vector, cases[j].Vector)
					if want.Tokens > 0 && !(similarity > 0.99) {
						t.Errorf("case %d has a cosine of %.4f with Python's vector", j, similarity)
					}
				}
			})
		}
	}
}

// withPooling are the files that make a decoder an embedder too.
func withPooling(more edits) edits {
	files := edits{
		"modules.json": `[{"path": "", "type": "sentence_transformers.models.Transformer"},
			{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}]`,
		"1_Pooling/config.json": `{"pooling_mode": "lasttoken"}`,
	}
	maps.Copy(files, more)
	return files
}

var chatModelDir = kit.Testdata("decoders", "qwen3")

func TestADecoderEmbedsOnlyIfItsFilesSaySo(t *testing.T) {
	both := []infer.Task{infer.TaskEmbed, infer.TaskGenerate}
	for dir, want := range map[string][]infer.Task{
		chatModelDir: {infer.TaskGenerate},
		editedModel(t, chatModelDir, edits{"config.json": `{"architectures": ["GPT2LMHeadModel"]}`}): {infer.TaskGenerate},
		editedModel(t, chatModelDir, withPooling(nil)):                                               both,
		tinySentenceDir("qwen3-last"):                                                                both,
		tinySentenceDir("qwen3-headless"):                                                            {infer.TaskEmbed},
		tinySentenceDir("qwen3-bare"):                                                                {infer.TaskEmbed},
	} {
		model := kit.Open(t, dir, infer.Options{})
		info := model.Info()
		_, err := model.Embed(t.Context(), infer.Texts("a")...)
		if !slices.Equal(info.Tasks, want) || (err == nil) != info.Can(infer.TaskEmbed) || (info.CacheBytes > 0) != info.Can(infer.TaskGenerate) {
			t.Errorf("%s: %+v, error %v; want the tasks %q", dir, info, err, want)
		}
	}
}

func TestADecoderWithModulesThatWeLackStillGenerates(t *testing.T) {
	dir := editedModel(t, chatModelDir, withPooling(edits{"1_Pooling/config.json": `{"pooling_mode": "median"}`}))
	engine := kit.NewEngine(t, infer.Options{})
	model := kit.OpenOn(t, engine, dir)
	_, err := engine.Open(t.Context(), dir, infer.ModelOptions{Task: infer.TaskEmbed})
	if !slices.Equal(model.Info().Tasks, []infer.Task{infer.TaskGenerate}) || err == nil || !strings.Contains(err.Error(), `"median"`) {
		t.Errorf("tasks %q, error %v", model.Info().Tasks, err)
	}
}

func TestADecoderThatDoesBothHasAContextForEach(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads a long text")
	}
	tokens := []int{5, 9, 14, 3, 77, 20, 41, 8}
	plain := kit.Open(t, chatModelDir, infer.Options{})
	for _, limit := range []int{4, 4200} {
		model := kit.Open(t, editedModel(t, chatModelDir, withPooling(edits{
			"config.json":               `{"max_position_embeddings": 40960}`,
			"sentence_bert_config.json": fmt.Sprintf(`{"max_seq_length": %d}`, limit),
		})), infer.Options{})
		got := kit.Succeeds(model.Embed(t.Context(), infer.Texts(strings.Repeat("a 1 ", limit))...))(t)[0]
		if info := model.Info(); info.Context != 40960 || info.EmbedContext != limit || got.Tokens != limit || !got.Truncated {
			t.Errorf("%+v embeds %d tokens, want %d", info, got.Tokens, limit)
		}
		if !slices.Equal(allLogits(t, model, tokens, 3), allLogits(t, plain, tokens, 3)) {
			t.Error("its logits are not those of the same model without pooling")
		}
		alone := kit.Succeeds(infer.Describe(t.Context(), model.Info().Dir, infer.ModelOptions{Task: infer.TaskEmbed}))(t)
		if alone.Context != limit || alone.CacheBytes != 0 {
			t.Errorf("to embed alone: %+v", alone)
		}
	}
}

func TestMistakesInWhatToEmbed(t *testing.T) {
	model := kit.Open(t, tinySentenceDir("static-nested"), infer.Options{})
	for says, input := range map[string]infer.Input{
		`"lost": use one of ["document" "query" "title"]`: {PromptName: "lost"},
		"not both":               {PromptName: "query", Prefix: new("")},
		"before token ids":       {PromptName: "query", Tokens: []int{5}},
		"from 1 to 20":           {Dimensions: 21},
		"not -1":                 {Dimensions: -1},
		"no pair":                {Pair: new("b")},
		"outside the vocabulary": {Tokens: []int{9999}},
	} {
		_, err := model.Embed(t.Context(), input)
		if !errors.Is(err, infer.ErrInvalid) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}
}

func TestStaticEmbeddingsCutWhereTheirTokenizerDoes(t *testing.T) {
	dir := editedModel(t, tinySentenceDir("model2vec"), edits{"tokenizer_config.json": `{"model_max_length": 5}`})
	model, text := kit.Open(t, dir, infer.Options{}), strings.Repeat("a ", 101)
	results := kit.Succeeds(model.Embed(t.Context(), infer.Texts(text[2:], text)...))(t)
	_, err := model.Embed(t.Context(), infer.Input{Text: text, NoTruncate: true})
	if results[0].Truncated || !results[1].Truncated || results[1].Tokens != 100 || !errors.Is(err, infer.ErrTooLong) {
		t.Errorf("%+v, error %v", results, err)
	}
}

func TestEmptyTextsDoNotOverfillABatch(t *testing.T) {
	model := kit.Open(t, tinySentenceDir("model2vec"), infer.Options{})
	results := kit.Succeeds(model.Embed(t.Context(), slices.Repeat([]infer.Input{{Dimensions: 2}}, 3*tasks.BatchTokens)...))(t)
	if got := results[len(results)-1].Vector; !slices.Equal(got, []float32{0, 0}) {
		t.Errorf("an empty text gives %v", got)
	}
}

func BenchmarkStaticEmbeddings(b *testing.B) {
	model := kit.Open(b, tinySentenceDir("model2vec"), infer.Options{})
	inputs := slices.Repeat(infer.Texts("The quick brown fox jumps over the lazy dog."), 1000)
	for b.Loop() {
		kit.Succeeds(model.Embed(b.Context(), inputs...))(b)
	}
}
