package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/load/source/gguftest"
	"github.com/infer/infer/tests/kit"
)

func editedGGUF(t *testing.T, name string, edit func(*gguftest.File)) string {
	t.Helper()
	file := gguftest.Read(t, ggufPath(name))
	edit(file)
	return file.Write(t)
}

// checkGGUFIDs holds a file's tokenizer to the references of this name.
func checkGGUFIDs(t *testing.T, path, name string) {
	t.Helper()
	var reference struct{ IDs map[string][]int }
	err := json.Unmarshal(kit.Succeeds(os.ReadFile(kit.Testdata("gguf", name+".json")))(t), &reference)
	if err != nil || len(reference.IDs) == 0 {
		t.Fatal(name, err)
	}
	tokenizer := kit.Succeeds(infer.OpenTokenizer(t.Context(), path, nil))(t)
	for text, want := range reference.IDs {
		got := kit.Succeeds(tokenizer.Encode(text))(t)
		if !slices.Equal(got, want) {
			t.Errorf("%s: %q gives %v, want %v", name, text, got, want)
		}
	}
}

func namesNoSplit(f *gguftest.File) { delete(f.Metadata, "tokenizer.ggml.pre") }

func TestAFileThatNamesNoSplitIsCutAsInLlamaCpp(t *testing.T) {
	checkGGUFIDs(t, editedGGUF(t, "smollm2", namesNoSplit), "unnamed-split")
	checkGGUFIDs(t, editedGGUF(t, "smollm2", func(f *gguftest.File) { f.SetText("tokenizer.ggml.pre", "default") }), "unnamed-split")
}

func TestLlama3IsKnownByItsTokens(t *testing.T) {
	checkGGUFIDs(t, editedGGUF(t, "ollama-llama3", namesNoSplit), "ollama-llama3")
}

func TestOtherSpellingsOfAGGUFFile(t *testing.T) {
	for what, c := range map[string]struct {
		name string
		edit func(*gguftest.File)
	}{
		"the first conversions' context": {"ollama-gemma3-4b", func(f *gguftest.File) { f.SetNumbers("gemma3.context_length", 8192) }},
		"marks of turns as plain tokens": {"ollama-gemma3-1b", func(f *gguftest.File) {
			const normal = 1
			for id, token := range f.Metadata["tokenizer.ggml.tokens"].Strings {
				if strings.HasSuffix(token, "_of_turn>") {
					f.Metadata["tokenizer.ggml.token_type"].Numbers[id] = normal
				}
			}
		}},
		"RoPE's size from the hidden state's": {"mistral", func(f *gguftest.File) {
			f.SetNumbers("llama.rope.dimension_count", f.Metadata.Number("llama.embedding_length", 0)/f.Metadata.Number("llama.attention.head_count", 0))
		}},
		"empty lists of factors": {"qwen3", func(f *gguftest.File) {
			f.Add("rope_factors_long.weight", gguftest.F32, nil, 0)
			f.Add("rope_factors_short.weight", gguftest.F32, nil, 0)
		}},
	} {
		t.Run(what, func(t *testing.T) {
			model := kit.Open(t, editedGGUF(t, c.name, c.edit), infer.Options{})
			reference := readDecoderReference(t, kit.Testdata("gguf", c.name+".json"))
			worst := logitError(t, model, reference)
			if !(worst <= 1e-4) {
				t.Errorf("logits differ by %.2g", worst)
			}
			checkDecoderCase(t, model, reference.Cases[0])
		})
	}
}

func TestOllamasGemma3HasGemmasChatWithoutATemplateOfItsOwn(t *testing.T) {
	request := infer.Request{Messages: []infer.Message{{Role: "system", Content: "Be brief."}, {Role: "user", Content: " Hi "}, {Role: "assistant", Content: "Hello\n"}}, Prompt: "Why?"}
	got := kit.Succeeds(kit.Open(t, ggufPath("ollama-gemma3-4b"), infer.Options{}).PromptTokens(request))(t)
	want := kit.Succeeds(kit.Open(t, ggufPath("ollama-gemma3-1b"), infer.Options{}).PromptTokens(request))(t)
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATokenWithoutARowIsText(t *testing.T) {
	model := kit.Open(t, ggufPath("ollama-gemma3-newer"), infer.Options{})
	kit.Succeeds(model.Complete(t.Context(), infer.Request{Prompt: "<image_soft_token>", Raw: true, MaxTokens: 1}))(t)
}

func TestASoftCapThatOllamaWasGivenIsStillRefused(t *testing.T) {
	path := editedGGUF(t, "ollama-gemma3-newer", func(f *gguftest.File) { f.SetNumbers("gemma3.final_logit_softcapping", 30) })
	_, err := infer.Open(t.Context(), path)
	if !strings.Contains(fmt.Sprint(err), "final_logit_softcapping") {
		t.Errorf("got %v", err)
	}
}

func TestAListOfEndTokensIsFollowed(t *testing.T) {
	c := readDecoderReference(t, kit.Testdata("gguf", "qwen3.json")).Cases[0]
	path := editedGGUF(t, "qwen3", func(f *gguftest.File) { f.SetNumbers("tokenizer.ggml.eos_token_ids", float64(c.Tokens[0])) })
	result := kit.Succeeds(kit.Open(t, path, infer.Options{}).Complete(t.Context(), infer.Request{Prompt: c.Prompt, MaxTokens: 4}))(t)
	if len(result.Tokens) != 0 || result.FinishReason != "stop" {
		t.Errorf("%+v", result)
	}
}

func TestAGGUFEmbedderSaysWhetherItNormalises(t *testing.T) {
	embed := func(normalises float64) []float32 {
		path := editedGGUF(t, "bert", func(f *gguftest.File) {
			f.SetNumbers("bert.pooling_type", 1)
			f.SetNumbers("bert.normalize_embeddings", normalises)
		})
		return kit.Succeeds(kit.Open(t, path, infer.Options{}).Embed(t.Context(), infer.Texts("a cat")...))(t)[0].Vector
	}
	want := kit.Succeeds(kit.Open(t, kit.Encoder("bert-masks"), infer.Options{}).Embed(t.Context(), infer.Texts("a cat")...))(t)[0].Vector
	if !(largestDifference(embed(0), want) <= 1e-5) || largestDifference(embed(1), want) < 0.1 {
		t.Errorf("got %v and %v, want %v and that normalised", embed(0), embed(1), want)
	}
}

func TestACasedVocabularyKeepsCapitalsThoughNoKeySaysSo(t *testing.T) {
	var capital int
	path := editedGGUF(t, "bert", func(f *gguftest.File) {
		delete(f.Metadata, "tokenizer.ggml.normalizer.lowercase")
		tokens := f.Metadata["tokenizer.ggml.tokens"].Strings
		capital = slices.Index(tokens, "▁z")
		tokens[capital] = "▁A"
	})
	got := kit.Succeeds(kit.Succeeds(infer.OpenTokenizer(t.Context(), path, nil))(t).Encode("A"))(t)
	if got[1] != capital {
		t.Errorf("got %v, want %d between the marks", got, capital)
	}
}
