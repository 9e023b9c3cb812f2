package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/tensor"
)

// withRoomFor opens a tiny decoder on an engine whose memory has room for so many times its shortest text.
func withRoomFor(t *testing.T, name string, texts int) *Model {
	const plenty = 256 << 20
	roomy := openModel(t, tinyDecoderDir(name), Options{Memory: plenty})
	_, room := roomy.engine.budget.States()
	return openModel(t, tinyDecoderDir(name), Options{Memory: plenty - room + int64(texts)*roomy.cacheLayout().Bytes(1)})
}

func TestAModelThatCannotFitIsRefusedBeforeItLoads(t *testing.T) {
	engine := openModel(t, tinyDecoderDir("qwen3"), Options{Memory: 1e9}).engine
	_, err := engine.Open(t.Context(), "random:tinyllama", ModelOptions{})
	if !errors.Is(err, ErrNoMemory) || !strings.Contains(err.Error(), "needs about 2.") || !strings.Contains(err.Error(), "of the memory allowed is left") {
		t.Errorf("got %v", err)
	}
}

func TestTheContextIsTheModelsOwnOrWhatFits(t *testing.T) {
	check := func(info ModelInfo, context int, limit string) {
		t.Helper()
		if info.Context != context || info.ContextLimit != limit {
			t.Errorf("the context is %d, by the %s; want %d, by the %s", info.Context, info.ContextLimit, context, limit)
		}
	}
	dir := tinyDecoderDir("phi4-mini")
	roomy := openModel(t, dir, Options{})
	check(roomy.Info(), 131072, LimitedByModel)
	check(succeeds(roomy.engine.Describe(t.Context(), dir, ModelOptions{Context: 9000}))(t), 9000, LimitedByOption)

	model := withRoomFor(t, "phi4-mini", 40)
	check(model.Info(), 40*128, LimitedByMemory)
	other := succeeds(model.engine.Open(t.Context(), dir, ModelOptions{}))(t)
	context := model.Info().Context
	if context >= 40*128 || context != other.Info().Context {
		t.Fatalf("beside another model the context is %d", context)
	}
	result := mustComplete(t, model, Request{Tokens: countingTokens(context-3, 0), Force: countingTokens(9, 0)})
	_, err := model.Complete(t.Context(), Request{Tokens: countingTokens(context, 0)})
	if len(result.Tokens) != 3 || !errors.Is(err, ErrTooLong) || !strings.Contains(err.Error(), fmt.Sprint("memory has room for a context of only ", context)) {
		t.Errorf("%d tokens were written at the end, and past it: %v", len(result.Tokens), err)
	}
	_ = other.Close()
	check(model.Info(), 40*128, LimitedByMemory)
}

// Together the texts outgrow the budget several times, so they wait, lose their caches and are computed again.
func TestPreemptedTextsKeepTheirBits(t *testing.T) {
	for _, name := range []string{"smollm2", "gemma3", "lfm2"} {
		roomy, tight := openModel(t, tinyDecoderDir(name), Options{}), withRoomFor(t, name, 6)
		var requests []Request
		var want []*Result
		for i := range 6 {
			text := slices.Repeat(countingTokens(20, i), 15)
			requests = append(requests, Request{Tokens: text[:100], Force: text[100:280], MaxTokens: 200, KeepLogits: true, Speculate: i})
			want = append(want, mustComplete(t, roomy, requests[i]))
		}
		counter := &startCounter{Decoder: tight.writer.Model.Decoder}
		tight.writer.Model.Decoder = counter
		for chunk, err := range tight.GenerateAll(t.Context(), requests...) {
			if err != nil || chunk.Result != nil && !sameLogits(chunk.Result, want[chunk.Index]) {
				t.Fatalf("%s gives other bits in a tight budget (%v)", name, err)
			}
		}
		if counter.starts <= len(requests) {
			t.Errorf("%s computed no text again", name)
		}
	}
}

// startCounter counts the texts that are computed from their start.
type startCounter struct {
	loop.Decoder
	starts int
}

func (c *startCounter) Forward(ctx context.Context, spans []kv.Span, logits tensor.Matrix) error {
	for _, span := range spans {
		if span.Cache.Len() == 0 {
			c.starts++
		}
	}
	return c.Decoder.Forward(ctx, spans, logits)
}

func TestAHybridResumesFromTheEndOfAMessage(t *testing.T) {
	model, cold := openModel(t, tinyDecoderDir("lfm2"), Options{}), openModel(t, tinyDecoderDir("lfm2"), Options{})
	const system, question = "Answer in the system's own words.", "What is the answer?"
	answer := succeeds(model.Tokenizer().Encode("It is rain.<|im_end|>"))(t)
	first := mustComplete(t, model, Request{Messages: []Message{{Role: "system", Content: system}, {Role: "user", Content: question}}, Force: answer})
	endOf := func(text string) (length int) {
		for !strings.HasSuffix(model.Tokenizer().Decode(first.PromptTokens[:length]), text) {
			length++
		}
		return length
	}
	for _, c := range []struct {
		messages []Message
		want     int
	}{
		{[]Message{{Role: "system", Content: system}, {Role: "user", Content: question}, {Role: "user", Content: "Well?"}}, endOf(question)},
		{[]Message{{Role: "system", Content: system}, {Role: "user", Content: question}, {Role: "assistant", Content: "It is sun."}, {Role: "user", Content: "Why?"}}, len(first.PromptTokens) - 1},
		{[]Message{{Role: "system", Content: system}, {Role: "user", Content: question}, {Role: "assistant", Content: first.Text}, {Role: "user", Content: "Why?"}}, len(first.PromptTokens) + len(first.Tokens)},
		{[]Message{{Role: "system", Content: system}, {Role: "user", Content: "Hello"}}, endOf(system)},
	} {
		r := Request{Messages: c.messages, MaxTokens: 5, KeepLogits: true}
		got := mustComplete(t, model, r)
		r.Client = fmt.Sprint(c.messages)
		if got.CachedTokens != c.want || !sameLogits(got, mustComplete(t, cold, r)) {
			t.Errorf("%q resumes at %d, want %d, or gives other bits", c.messages, got.CachedTokens, c.want)
		}
	}
}
