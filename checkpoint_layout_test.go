package infer

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer/internal/load/hub/hubtest"
)

func TestGranite4RunsAsEachVersionOfTransformersSavesIt(t *testing.T) {
	for _, keys := range []string{
		`"time_step_limit": [0.0, Infinity]`,
		`"time_step_limit": [0.0, {"__float__": "Infinity"}], "layer_types": ["full_attention", "full_attention"]`,
	} {
		config := succeeds(os.ReadFile(filepath.Join(tinyDecoderDir("granite4"), "config.json")))(t)
		dir := editedModel(t, tinyDecoderDir("granite4"), edits{"config.json": string(config[:bytes.LastIndexByte(config, '}')]) + "," + keys + "}"})
		worst := logitError(t, openModel(t, dir, Options{}), tinyDecoderReference(t, "granite4"))
		if !(worst <= 1e-4) {
			t.Errorf("%s: logits differ by %.2g", keys, worst)
		}
	}
}

func TestAnUnknownPrefixIsNamed(t *testing.T) {
	dir := editedModel(t, tinyDecoderDir("smollm2"), nil)
	editWeights(t, dir, func(header, _ []byte) { copy(header, bytes.ReplaceAll(header, []byte(`"model.`), []byte(`"inner.`))) })
	_, err := Open(t.Context(), dir)
	if !strings.Contains(fmt.Sprint(err), `the prefix "inner", and this model_type's have one of ["model" ""]`) {
		t.Errorf("got %v", err)
	}
}

func TestAnAdapterBesideTheWeightsIsRefusedBeforeTheyAreFetched(t *testing.T) {
	dir := editedModel(t, tinyDecoderDir("smollm2"), edits{"adapter_model.safetensors": "any"})
	hub := hubtest.New(t)
	hub.Add("tiny/adapted", dir)
	hub.Setenv()
	for _, err := range []error{errorOf(Open(t.Context(), dir)), errorOf(Open(t.Context(), "tiny/adapted")), errorOf(Pull(t.Context(), "tiny/adapted", "", nil))} {
		if !strings.Contains(fmt.Sprint(err), "adapter (adapter_model.safetensors) beside its weights") {
			t.Errorf("got %v", err)
		}
	}
	if slices.ContainsFunc(hub.TakeRequests(), func(r hubtest.Request) bool {
		return r.Method == http.MethodGet && filepath.Ext(r.File) == ".safetensors"
	}) {
		t.Error("weights were fetched")
	}
}

// cacheWithout caches a model, forgets one of its files or the note that it has no such file, and goes offline.
func cacheWithout(t *testing.T, dir, file string) (name string) {
	t.Helper()
	hub := hubtest.New(t)
	commit := hub.Add("tiny/model", dir)
	hub.Setenv()
	snapshot := succeeds(Pull(t.Context(), "tiny/model", "", nil))(t)
	err := errors.Join(os.RemoveAll(filepath.Join(snapshot, file)), os.RemoveAll(filepath.Join(snapshot, "..", "..", ".no_exist", commit, file)))
	t.Setenv("HF_HUB_OFFLINE", "1")
	return succeeds("tiny/model", err)(t)
}

func TestAPartlyCachedModelDoesOnlyWhatTheMissingFileCannotChange(t *testing.T) {
	for _, c := range []struct {
		dir, file        string
		refused, allowed Task
	}{
		{tinyDecoderDir("qwen3"), "generation_config.json", TaskGenerate, ""},
		{tinyDecoderDir("qwen3"), "tokenizer_config.json", TaskGenerate, ""},
		{tinyDecoderDir("qwen3"), "modules.json", TaskEmbed, TaskGenerate},
		{tinySentenceDir("qwen3-last"), "generation_config.json", TaskGenerate, TaskEmbed},
		{tinySentenceDir("chat-flat"), "chat_template.jinja", TaskEmbed, ""},
		{tinySentenceDir("chat-flat"), "2_Normalize/config.json", TaskEmbed, ""},
		{tinySentenceDir("ranks-classifier"), "modules.json", TaskRerank, TaskClassify},
		{tinyEncoderDir("sentence-dense"), "modules.json", TaskEmbed, ""},
		{tinyEncoderDir("sentence-dense"), "sentence_bert_config.json", TaskEmbed, ""},
		{tinyEncoderDir("sentence-dense"), "config_sentence_transformers.json", TaskEmbed, ""},
	} {
		t.Run(filepath.Base(c.dir)+"/"+c.file, func(t *testing.T) {
			name, engine := cacheWithout(t, c.dir, c.file), succeeds(NewEngine(Options{}))(t)
			defer engine.Close()
			_, err := engine.Open(t.Context(), name, ModelOptions{Task: c.refused})
			if !strings.Contains(fmt.Sprint(err), "has the file "+c.file) || !strings.Contains(fmt.Sprint(err), "infer pull") {
				t.Errorf("got %v", err)
			}
			if c.allowed != "" {
				succeeds(engine.Open(t.Context(), name, ModelOptions{Task: c.allowed}))(t)
			}
		})
	}
}

func TestAModelOpenedForAnyTaskStillDoesNotGuessAtModules(t *testing.T) {
	model := openModel(t, cacheWithout(t, tinyEncoderDir("bert-ranks"), "modules.json"), Options{})
	for _, err := range []error{errorOf(model.Embed(t.Context(), Texts("a")...)), errorOf(model.Rerank(t.Context(), "a", "b"))} {
		if !strings.Contains(fmt.Sprint(err), "has the file modules.json") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnOlderTemplateDoesNotStandInForOneOutOfReach(t *testing.T) {
	model := openModel(t, cacheWithout(t, tinyDecoderDir("gemma3"), "chat_template.jinja"), Options{})
	_, err := model.PromptTokens(Request{Prompt: "hi"})
	if !strings.Contains(fmt.Sprint(err), "has the file chat_template.jinja") {
		t.Errorf("got %v", err)
	}
}
