package infer

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infer/infer/internal/load/hub/hubtest"
)

func mustComplete(t *testing.T, model *Model, r Request) *Result {
	t.Helper()
	result, err := model.Complete(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func countingTokens(n, from int) []int {
	tokens := make([]int, n)
	for i := range tokens {
		tokens[i] = 3 + (from+i*7)%280
	}
	return tokens
}

func TestStreamingHoldsBackHalfCharactersAndStopStrings(t *testing.T) {
	model := openModel(t, tinyDecoderDir("smollm2"), Options{})
	forced, err := model.Tokenizer().Encode("a 🙂 EN! then END never")
	if err != nil {
		t.Fatal(err)
	}
	var pieces []string
	for chunk, err := range model.Generate(t.Context(), Request{Prompt: "hi", Force: forced, Stop: []string{"END", "never"}}) {
		if pieces = append(pieces, chunk.Text); err != nil || chunk.Result != nil && chunk.Result.FinishReason != FinishStop {
			t.Fatalf("%+v, %v", chunk.Result, err)
		}
	}
	if strings.Join(pieces, "") != "a 🙂 EN! then " || !slices.Contains(pieces, "🙂") {
		t.Errorf("pieces %q", pieces)
	}
}

func TestAStopStringCanBeASpecialToken(t *testing.T) {
	model := openModel(t, tinyDecoderDir("smollm2"), Options{})
	forced := succeeds(model.Tokenizer().Encode("one<|im_start|>two"))(t)
	for stop, want := range map[string]string{"<|im_start|>": "one", "e<|im_start|>t": "on", "start": "onetwo"} {
		result := mustComplete(t, model, Request{Prompt: "hi", Force: forced, MaxTokens: len(forced), Stop: []string{stop}})
		if result.Text != want || (result.FinishReason == FinishStop) != (stop != "start") {
			t.Errorf("%q: got %q, ended by %q", stop, result.Text, result.FinishReason)
		}
	}
}

func TestTheTokenizersEndTokenEndsATurnToo(t *testing.T) {
	dir := editedDecoder(t, "smollm2", "generation_config.json", withKeys(`"eos_token_id": 0`))
	model := openModel(t, dir, Options{})
	for _, end := range []string{"<|im_end|>", "<|endoftext|>"} {
		forced := succeeds(model.Tokenizer().Encode("one" + end + "two"))(t)
		result := mustComplete(t, model, Request{Prompt: "hi", Force: forced, MaxTokens: len(forced)})
		if result.Text != "one" || result.FinishReason != FinishStop {
			t.Errorf("%s: got %q, ended by %q", end, result.Text, result.FinishReason)
		}
	}
}

func TestATinySettingIsNotOff(t *testing.T) {
	model := openModel(t, tinyDecoderDir("qwen2"), Options{})
	tokens := func(r Request) []int {
		r.Prompt, r.MaxTokens = "hi", 12
		return mustComplete(t, model, r).Tokens
	}
	if got, want := tokens(Request{Temperature: 50, TopP: 1e-60}), tokens(Request{}); !slices.Equal(got, want) {
		t.Errorf("top-p: got %v, want %v", got, want)
	}
	if got, want := tokens(Request{RepeatPenalty: 1e-60}), tokens(Request{RepeatPenalty: 1e-36}); !slices.Equal(got, want) {
		t.Errorf("the repeat penalty: got %v, want %v", got, want)
	}
}

func TestAnOverlongPromptIsRefusedUnread(t *testing.T) {
	model := openModel(t, tinyDecoderDir("smollm2"), Options{})
	_, err := model.Complete(t.Context(), Request{Prompt: strings.Repeat("😀", 1<<20)})
	if !errors.Is(err, ErrTooLong) || !strings.Contains(err.Error(), "the prompt has over ") {
		t.Errorf("got %v", err)
	}
}

func TestNoCallWaitsPastItsDeadlineForAnotherModel(t *testing.T) {
	decoder := openModel(t, tinyDecoderDir("qwen3"), Options{})
	encoder := succeeds(decoder.engine.Open(t.Context(), tinyEncoderDir("sentence-mean"), ModelOptions{}))(t)
	sequence := succeeds(decoder.NewSequence())(t)
	calls := map[string]func(context.Context) error{
		"Embed": func(ctx context.Context) error {
			_, err := encoder.Embed(ctx, Input{Text: "hi"})
			return err
		},
		"Complete": func(ctx context.Context) error {
			_, err := decoder.Complete(ctx, Request{Prompt: "hi"})
			return err
		},
		"Append": func(ctx context.Context) error { return sequence.Append(ctx, []int{5}, nil) },
	}
	// This pass lasts until they have all returned.
	_ = decoder.engine.device().Pass(t.Context(), func() error {
		for name, call := range calls {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			err := call(ctx)
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		return nil
	})
}

func TestDroppedSequencesAreFreedAndKeptOnesRunOut(t *testing.T) {
	const pages = 20
	model := withRoomFor(t, "qwen3", pages)
	begin := func() (*Sequence, error) {
		sequence := succeeds(model.NewSequence())(t)
		return sequence, sequence.Append(t.Context(), []int{5}, nil)
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // as in a program that makes little garbage
	for range pages + 2 {
		succeeds(begin())(t)
	}
	var kept []*Sequence
	for range pages {
		kept = append(kept, succeeds(begin())(t))
	}
	_, sequenceErr := begin()
	_, textErr := model.Complete(t.Context(), Request{Prompt: "hi"})
	if !errors.Is(sequenceErr, ErrNoMemory) || !errors.Is(textErr, ErrNoMemory) {
		t.Errorf("got %v and %v", sequenceErr, textErr)
	}
	runtime.KeepAlive(kept)
	mustComplete(t, model, Request{Prompt: "hi", MaxTokens: 2})
}

func TestBadRequestsAreRefused(t *testing.T) {
	model := openModel(t, tinyDecoderDir("smollm2"), Options{})
	for want, r := range map[string]Request{
		"outside the vocabulary": {Tokens: []int{1, 100000}},
		"is empty":               {Raw: true},
		"no room":                {Tokens: countingTokens(512, 0)},
		"not both":               {Tokens: []int{1}, Prompt: "hi"},
		"temperature":            {Prompt: "hi", Temperature: -1},
		"limit":                  {Prompt: strings.Repeat("a", MaxTextBytes+1), Raw: true},
	} {
		if _, err := model.Complete(t.Context(), r); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestCancellingAndClosingEndAText(t *testing.T) {
	model := openModel(t, tinyDecoderDir("qwen3"), Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		ctx  context.Context
		end  func()
		want error
	}{{ctx, cancel, context.Canceled}, {t.Context(), func() { _ = model.Close() }, ErrClosed}} {
		var errs []error
		for _, err := range model.Generate(c.ctx, Request{Prompt: "hi"}) {
			errs = append(errs, err)
			c.end()
		}
		if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], c.want) {
			t.Errorf("got %v, want a token and then %v", errs, c.want)
		}
	}
	if _, err := model.Complete(t.Context(), Request{Prompt: "hi"}); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

// editedDecoder copies a tiny checkpoint with one file changed.
func editedDecoder(t *testing.T, name, file string, edit func([]byte) []byte) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(tinyDecoderDir(name))); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(filepath.Join(dir, file))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, file), edit(content), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// withKeys overrides keys of a JSON object: the last of a name counts.
func withKeys(keys string) func([]byte) []byte {
	return func(config []byte) []byte {
		return fmt.Appendf(nil, "%s, %s}", config[:bytes.LastIndexByte(config, '}')], keys)
	}
}

func TestNaNInTheWeightsIsAnError(t *testing.T) {
	dir := editedDecoder(t, "tinyllama", "model.safetensors", func(file []byte) []byte {
		binary.LittleEndian.PutUint16(file[len(file)-200:], 0x7fc0)
		return file
	})
	for name, options := range everyKernel() {
		if _, err := openModel(t, dir, options).Complete(t.Context(), Request{Prompt: "hi"}); !strings.Contains(fmt.Sprint(err), "NaN") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAPartlyCachedChatModelIsNotTakenForABaseModel(t *testing.T) {
	server := hubtest.New(t)
	server.Setenv()
	server.Add("tiny/qwen", tinyDecoderDir("qwen3"))
	dir, err := Pull(t.Context(), "tiny/qwen", "", nil)
	if err = errors.Join(err, os.Remove(filepath.Join(dir, "chat_template.jinja"))); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	model := openModel(t, "tiny/qwen", Options{})
	if _, err := model.PromptTokens(Request{Prompt: "hi"}); !strings.Contains(fmt.Sprint(err), "chat_template.jinja") {
		t.Errorf("got %v", err)
	}
	if _, err := model.PromptTokens(Request{Prompt: "hi", Raw: true}); err != nil {
		t.Error(err)
	}
}
