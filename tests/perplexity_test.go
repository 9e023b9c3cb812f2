package tests

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

// The references are transformers' float32 logits scored in float64, through scripts/fixtures/perplexity_reference.py.
type perplexityReference struct {
	MaxTokens int `json:"max_tokens"`
	Context   int
	// RivalKeys change config.json, for the model that KL and Top1 are against.
	RivalKeys json.RawMessage `json:"rival_keys"`
	Want      infer.Perplexity
}

func readPerplexityReference(t *testing.T, file string) (reference perplexityReference) {
	t.Helper()
	if err := json.Unmarshal(kit.Succeeds(os.ReadFile(kit.Testdata("perplexity", file)))(t), &reference); err != nil {
		t.Fatal(err)
	}
	return reference
}

func readOpticks(t *testing.T) string {
	return strings.TrimSuffix(string(kit.Succeeds(os.ReadFile(kit.Testdata("perplexity", "opticks.txt")))(t)), "\n")
}

func openWithContext(t *testing.T, name string, tokens int) *infer.Model {
	t.Helper()
	engine := kit.Succeeds(infer.NewEngine(infer.Options{}))(t)
	t.Cleanup(func() { _ = engine.Close() })
	return kit.Succeeds(engine.Open(t.Context(), name, infer.ModelOptions{Context: tokens}))(t)
}

func checkPerplexity(t *testing.T, name string, reference perplexityReference, options infer.PerplexityOptions) infer.Perplexity {
	t.Helper()
	model, want := openWithContext(t, name, reference.Context), reference.Want
	tokens := kit.Succeeds(model.Tokenizer().Encode(readOpticks(t)))(t)[:reference.MaxTokens]
	got := kit.Succeeds(model.Perplexity(t.Context(), tokens, options))(t)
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
	var heard []infer.Perplexity
	got := checkPerplexity(t, kit.Decoder("tinyllama"), reference, infer.PerplexityOptions{Progress: func(p infer.Perplexity) { heard = append(heard, p) }})
	if slices.Index(heard, got) != len(heard)-1 || len(heard) < 2 || got.KL != 0 || got.Top1 != 0 {
		t.Errorf("got %+v after %+v", got, heard)
	}
}

func TestDivergenceMatchesFloat64(t *testing.T) {
	reference := readPerplexityReference(t, "tiny.json")
	rival := editedDecoder(t, "tinyllama", "config.json", withKeys(strings.Trim(string(reference.RivalKeys), "{}")))
	got := checkPerplexity(t, kit.Decoder("tinyllama"), reference, infer.PerplexityOptions{Against: kit.Open(t, rival, infer.Options{})})
	if want := reference.Want; !(math.Abs(got.KL/want.KL-1) <= 1e-4) || got.Top1 != want.Top1 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAModelDoesNotDivergeFromItself(t *testing.T) {
	model := kit.Open(t, kit.Decoder("smollm2"), infer.Options{})
	got := kit.Succeeds(model.Perplexity(t.Context(), kit.CountingTokens(20, 0), infer.PerplexityOptions{Against: model}))(t)
	if got.Tokens != 19 || got.KL != 0 || got.Top1 != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestALastWindowOfOneTokenPredictsNothing(t *testing.T) {
	model := openWithContext(t, kit.Decoder("smollm2"), 8)
	got := kit.Succeeds(model.Perplexity(t.Context(), kit.CountingTokens(17, 0), infer.PerplexityOptions{}))(t)
	if want := kit.Succeeds(model.Perplexity(t.Context(), kit.CountingTokens(16, 0), infer.PerplexityOptions{}))(t); got != want || got.Tokens != 14 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPerplexityRefusesBadInput(t *testing.T) {
	model := kit.Open(t, kit.Decoder("smollm2"), infer.Options{})
	for says, c := range map[string]struct {
		model, against *infer.Model
		tokens         []int
	}{
		"a text":                 {model, nil, []int{5}},
		"a context":              {openWithContext(t, kit.Decoder("smollm2"), 1), nil, []int{5, 6}},
		"outside the vocabulary": {model, nil, []int{5, 100000}},
		"different vocabularies": {model, kit.Open(t, kit.Decoder("qwen3"), infer.Options{}), []int{5, 6}},
		"a context of 4":         {model, openWithContext(t, kit.Decoder("smollm2"), 4), kit.CountingTokens(9, 0)},
		"generate":               {kit.Open(t, kit.Encoder("bert-masks"), infer.Options{}), nil, []int{5, 6}},
	} {
		_, err := c.model.Perplexity(t.Context(), c.tokens, infer.PerplexityOptions{Against: c.against})
		if !errors.Is(err, infer.ErrInvalid) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
}

func TestCancellingEndsPerplexity(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := infer.PerplexityOptions{Progress: func(infer.Perplexity) { cancel() }}
	if _, err := openWithContext(t, kit.Decoder("smollm2"), 8).Perplexity(ctx, kit.CountingTokens(16, 0), options); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
