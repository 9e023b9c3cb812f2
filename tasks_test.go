package infer

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer/internal/network"
)

func TestTasksGiveTheSameBitsInAnyBatchAtAnyThreadCount(t *testing.T) {
	for _, name := range tinyTaskModels[:3] {
		reference := tinyTaskReference(t, name)
		if testing.Short() {
			reference.Cases = reference.Cases[:2]
		}
		var inputs []Input
		for _, c := range reference.Cases {
			inputs = append(inputs, c.Input)
		}
		// An input of one part, among those of several.
		inputs = slices.Insert(inputs, 1, Input{Text: "Ada", Question: "Who?"})
		together := find(t, openModel(t, tinyTaskDir(name), Options{Threads: 3}), reference.Task, 3, inputs...)
		alone := openModel(t, tinyTaskDir(name), Options{Kernel: "opt"})
		for i, input := range inputs {
			if !slices.Equal(together[i], find(t, alone, reference.Task, 3, input)[0]) {
				t.Errorf("%s: input %d has other bits in a batch", name, i)
			}
		}
	}
}

func TestAStrideChangesOnlyWhatWouldBeCut(t *testing.T) {
	model, long := openModel(t, tinyTaskDir("bert-windows"), Options{}), strings.Repeat("a ", 70)
	r := succeeds(model.Tag(t.Context(),
		Input{Text: "Ada in London"}, Input{Text: "Ada in London", Stride: new(8)},
		Input{Text: long}, Input{Text: long, Stride: new(8), NoTruncate: true}))(t)
	if !reflect.DeepEqual(r[0], r[1]) {
		t.Errorf("a short text gives %v, and with a stride %v", r[0], r[1])
	}
	cut, whole := r[2], r[3]
	if !cut.Truncated || whole.Truncated || whole.Tokens != 70+8+2*2 || whole.Logits != nil {
		t.Errorf("cut: %v; in windows: cut %v, %d tokens, %d rows of logits", cut.Truncated, whole.Truncated, whole.Tokens, len(whole.Logits))
	}
}

func TestATextWithNoTokensHasTheEmptyAnswer(t *testing.T) {
	model := openModel(t, tinyTaskDir("bert-answers"), Options{})
	got := find(t, model, TaskAnswer, 3, Input{Question: "Who?"}, Input{Text: " \n", Question: "Who?", AllowNoAnswer: true})
	if !reflect.DeepEqual(got, [][]finding{{{}}, {{Score: 1}}}) {
		t.Error(got)
	}
}

func TestZeroShotIsClassifyOnEachHypothesis(t *testing.T) {
	model := openModel(t, tinyTaskDir("bert-entails"), Options{})
	r := succeeds(model.Classify(t.Context(),
		Input{Text: "Ada", Labels: []string{"a", "b"}},
		Input{Text: "Ada", Pair: new("This example is a.")}, Input{Text: "Ada", Pair: new("This example is b.")},
		Input{Text: strings.Repeat("a ", 70), Labels: []string{"a"}}))(t)
	if !slices.Equal(r[0].Logits, slices.Concat(r[1].Logits, r[2].Logits)) || r[0].Tokens != r[1].Tokens+r[2].Tokens {
		t.Errorf("%+v is not %+v and %+v", r[0], r[1], r[2])
	}
	if r[0].Truncated || !r[3].Truncated {
		t.Errorf("cut the short text: %v; the long one: %v", r[0].Truncated, r[3].Truncated)
	}
}

func TestTasksRefuseBadInput(t *testing.T) {
	open := func(name string) *Model { return openModel(t, tinyTaskDir(name), Options{}) }
	answers, entails, tags := open("bert-answers"), open("bert-entails"), open("bert-windows")
	moods := openModel(t, tinyEncoderDir("bert-labels"), Options{})
	ctx, long, labels := t.Context(), strings.Repeat("a ", 70), []string{"a", "b"}
	for _, c := range []struct {
		err, mark error
		says      string
	}{
		{errorOf(tags.Answer(ctx, 1, Input{Text: "a", Question: "a"})), ErrInvalid, `cannot do "answer"`},
		{errorOf(answers.Answer(ctx, 0, Input{Text: "a", Question: "a"})), ErrInvalid, "top-k must be at least 1"},
		{errorOf(answers.Answer(ctx, 1, Input{Text: "a", Question: " "})), ErrInvalid, "the question is empty"},
		{errorOf(answers.Answer(ctx, 1, Input{Text: "a", Pair: new("a")})), ErrInvalid, "no pair"},
		{errorOf(answers.Answer(ctx, 1, Input{Text: "a", Question: long})), ErrTooLong, "no room for the text in a window of 64"},
		{errorOf(answers.Answer(ctx, 1, Input{Text: long, Question: long[:2*29]})), ErrTooLong, "a stride below 32"},
		{errorOf(answers.Answer(ctx, 1, Input{Text: "a", Question: "a", Stride: new(60)})), ErrInvalid, "from 0 to 59, not 60"},
		{errorOf(answers.Answer(ctx, 1, Input{Text: string(make([]byte, MaxTextBytes+1)), Question: "a"})), ErrTooLong, "16 MiB"},
		{errorOf(tags.Tag(ctx, Input{Text: "a", Stride: new(62)})), ErrInvalid, "from 0 to 61, not 62"},
		{errorOf(tags.Tag(ctx, Input{Text: "a", Stride: new(-1)})), ErrInvalid, "from 0 to 61, not -1"},
		{errorOf(moods.Classify(ctx, Input{Text: "a", Labels: labels})), ErrInvalid, `are ["glad" "sad" "calm"]: use a model trained for NLI`},
		{errorOf(entails.Classify(ctx, Input{Text: "a", Labels: []string{}})), ErrInvalid, "at least one label"},
		{errorOf(entails.Classify(ctx, Input{Text: "a", Labels: []string{"a", ""}})), ErrInvalid, "no empty one"},
		{errorOf(entails.Classify(ctx, Input{Text: "a", Labels: labels, Pair: new("a")})), ErrInvalid, "no pair"},
		{errorOf(entails.Classify(ctx, Input{Text: "a", Labels: labels, Hypothesis: "It is %s."})), ErrInvalid, "needs {}"},
		{errorOf(entails.Classify(ctx, Input{Text: long, Labels: labels, NoTruncate: true})), ErrTooLong, "over 64 tokens"},
		{errorOf(entails.Classify(ctx, Input{Text: "a"}, Input{Text: "a", Labels: []string{"a", long}})), ErrTooLong, "input 1: the hypothesis for"},
	} {
		if !errors.Is(c.err, c.mark) || !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("got %v, want %v with %q", c.err, c.mark, c.says)
		}
	}
}

func TestWindowsAreMadeOnlyUntilACancellation(t *testing.T) {
	model := openModel(t, tinyTaskDir("bert-windows"), Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	text := succeeds(model.encodeForTagging(ctx, Input{Text: strings.Repeat("a ", 1000), Stride: new(61)}))(t)
	made := 0
	counted := encoded{parts: func(yield func(encoded, error) bool) {
		text.parts(func(window encoded, err error) bool {
			made++
			return yield(window, err)
		})
	}}
	err := model.forwardParts(ctx, network.TokenLabels, []encoded{counted}, func(int, encoded, [][]float32) { cancel() })
	if !errors.Is(err, context.Canceled) || made > 2*batchTokens/model.info.Context+1 {
		t.Errorf("%v after %d windows", err, made)
	}
}
