package tests

import (
	"maps"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

// takePasses counts the passes of each phase, by their look-ups of tokens.
func takePasses(engine *infer.Engine) map[string]int {
	passes := map[string]int{}
	for _, op := range engine.TakeProfile() {
		if op.Name == "embedding" {
			passes[op.Phase] += op.Calls
		}
	}
	return passes
}

func TestAProfileKeepsThePhasesApart(t *testing.T) {
	engine := kit.NewEngine(t, infer.Options{Profile: true})
	model := kit.OpenOn(t, engine, kit.Decoder("smollm2"))
	wantPasses := func(work string, want map[string]int) {
		t.Helper()
		got := takePasses(engine)
		if !maps.Equal(got, want) {
			t.Errorf("%s took the passes %v, want %v", work, got, want)
		}
	}
	for _, length := range []int{1, 20} {
		result := kit.Complete(t, model, infer.Request{Tokens: kit.CountingTokens(length, length), MaxTokens: 5})
		wantPasses("generating", map[string]int{"prompt": 1, "decoding": result.Steps - 1})
	}

	sequence := kit.Succeeds(model.NewSequence())(t)
	for _, length := range []int{7, 1, 1} {
		err := sequence.Append(t.Context(), kit.CountingTokens(length, 0), nil)
		if err != nil {
			t.Fatal(err)
		}
	}
	wantPasses("a sequence", map[string]int{"prompt": 1, "decoding": 2})

	encoder := kit.OpenOn(t, engine, kit.Encoder("sentence-mean"))
	kit.Succeeds(encoder.Embed(t.Context(), infer.Texts("A text.")...))(t)
	got := takePasses(engine)
	if len(got) != 1 || got["prompt"] == 0 {
		t.Errorf("an encoder, after decoding, took the passes %v", got)
	}
}

func TestAProfileKeepsADraftApart(t *testing.T) {
	dir := kit.Decoder("smollm2")
	drafts := []string{dir}
	if !kit.OnGPU {
		drafts = append(drafts, "q4")
	}
	for _, draft := range drafts {
		engine := kit.NewEngine(t, infer.Options{Profile: true})
		model := kit.Succeeds(engine.Open(t.Context(), dir, infer.ModelOptions{Draft: draft}))(t)
		result := kit.Complete(t, model, infer.Request{Tokens: kit.CountingTokens(20, 0), MaxTokens: 12, Speculate: 4})
		passes := takePasses(engine)
		// A clock too coarse to time a pass of this model lets the draft make no guess.
		if passes["prompt"] != 1 || passes["decoding"] != result.Steps-1-result.Accepted || result.Drafted > 0 && passes["draft"] == 0 {
			t.Errorf("with the draft %s, %d tokens and %d right guesses took the passes %v", draft, result.Steps, result.Accepted, passes)
		}
	}
}
