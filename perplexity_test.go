package infer

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The references are transformers' float32 logits scored in float64, through scripts/perplexity_reference.py.
type perplexityReference struct {
	MaxTokens int `json:"max_tokens"`
	Context   int
	// RivalKeys change config.json, for the model that KL and Top1 are against.
	RivalKeys json.RawMessage `json:"rival_keys"`
	Want      Perplexity
}

func readPerplexityReference(t *testing.T, file string) (reference perplexityReference) {
	t.Helper()
	if err := json.Unmarshal(succeeds(os.ReadFile(filepath.Join("testdata", "perplexity", file)))(t), &reference); err != nil {
		t.Fatal(err)
	}
	return reference
}

func readOpticks(t *testing.T) string {
	return strings.TrimSuffix(string(succeeds(os.ReadFile("testdata/perplexity/opticks.txt"))(t)), "\n")
}

func openWithContext(t *testing.T, name string, tokens int) *Model {
	t.Helper()
	engine := succeeds(NewEngine(Options{}))(t)
	t.Cleanup(func() { _ = engine.Close() })
	return succeeds(engine.Open(t.Context(), name, ModelOptions{Context: tokens}))(t)
}

func checkPerplexity(t *testing.T, name string, reference perplexityReference, options PerplexityOptions) Perplexity {
	t.Helper()
	model, want := openWithContext(t, name, reference.Context), reference.Want
	tokens := succeeds(model.Tokenizer().Encode(readOpticks(t)))(t)[:reference.MaxTokens]
	got := succeeds(model.Perplexity(t.Context(), tokens, options))(t)
	t.Logf("perplexity %.6f over %d tokens; transformers has %.6f", got.Perplexity, got.Tokens, want.Perplexity)
	if got.Tokens != want.Tokens || !(math.Abs(got.Perplexity/want.Perplexity-1) <= 1e-4) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	return got
}

func TestPerplexityMatchesTransformers(t *testing.T) {
	reference := readPerplexityReference(t, "tiny.json")
	if reference.Context <= 128+1 || reference.MaxTokens%reference.Context < 2 {
		t.Fatal("the reference needs windows that take several passes, and a short one last")
	}
	var heard []Perplexity
	got := checkPerplexity(t, tinyDecoderDir("tinyllama"), reference, PerplexityOptions{Progress: func(p Perplexity) { heard = append(heard, p) }})
	if slices.Index(heard, got) != len(heard)-1 || len(heard) < 2 || got.KL != 0 || got.Top1 != 0 {
		t.Errorf("got %+v after %+v", got, heard)
	}
}

func TestDivergenceMatchesFloat64(t *testing.T) {
	reference := readPerplexityReference(t, "tiny.json")
	rival := editedDecoder(t, "tinyllama", "config.json", withKeys(strings.Trim(string(reference.RivalKeys), "{}")))
	got := checkPerplexity(t, tinyDecoderDir("tinyllama"), reference, PerplexityOptions{Against: openModel(t, rival, Options{})})
	if want := reference.Want; !(math.Abs(got.KL/want.KL-1) <= 1e-4) || got.Top1 != want.Top1 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAModelDoesNotDivergeFromItself(t *testing.T) {
	model := openModel(t, tinyDecoderDir("smollm2"), Options{})
	got := succeeds(model.Perplexity(t.Context(), countingTokens(20, 0), PerplexityOptions{Against: model}))(t)
	if got.Tokens != 19 || got.KL != 0 || got.Top1 != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestALastWindowOfOneTokenPredictsNothing(t *testing.T) {
	model := openWithContext(t, tinyDecoderDir("smollm2"), 8)
	got := succeeds(model.Perplexity(t.Context(), countingTokens(17, 0), PerplexityOptions{}))(t)
	if want := succeeds(model.Perplexity(t.Context(), countingTokens(16, 0), PerplexityOptions{}))(t); got != want || got.Tokens != 14 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPerplexityRefusesBadInput(t *testing.T) {
	model := openModel(t, tinyDecoderDir("smollm2"), Options{})
	for says, c := range map[string]struct {
		model, against *Model
		tokens         []int
	}{
		"a text":                 {model, nil, []int{5}},
		"a context":              {openWithContext(t, tinyDecoderDir("smollm2"), 1), nil, []int{5, 6}},
		"outside the vocabulary": {model, nil, []int{5, 100000}},
		"different vocabularies": {model, openModel(t, tinyDecoderDir("qwen3"), Options{}), []int{5, 6}},
		"a context of 4":         {model, openWithContext(t, tinyDecoderDir("smollm2"), 4), countingTokens(9, 0)},
		"generate":               {openModel(t, tinyEncoderDir("bert-masks"), Options{}), nil, []int{5, 6}},
	} {
		_, err := c.model.Perplexity(t.Context(), c.tokens, PerplexityOptions{Against: c.against})
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
}

func TestCancellingEndsPerplexity(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := PerplexityOptions{Progress: func(Perplexity) { cancel() }}
	if _, err := openWithContext(t, tinyDecoderDir("smollm2"), 8).Perplexity(ctx, countingTokens(16, 0), options); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
