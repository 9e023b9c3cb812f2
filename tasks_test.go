package infer

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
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

func TestTagGivesAWordItsFirstTokensLabelByDefault(t *testing.T) {
	reference := tinyTaskReference(t, "bert-windows")
	short := reference.Cases[len(reference.Cases)-1]
	if short.Aggregation != "first" {
		t.Fatalf("the last case is %+v", short)
	}
	short.Input = Input{Text: short.Text}
	checkTaskCases(t, openModel(t, tinyTaskDir("bert-windows"), Options{}), TaskTag, []taskCase{short})
}

func TestTagCoversALongTextWithWholeWordsByDefault(t *testing.T) {
	model := openModel(t, tinyTaskDir("bert-windows"), Options{})
	text := strings.Repeat("Satya Nadella met Angela Merkel in Wiesbaden ", 40)
	r := succeeds(model.Tag(t.Context(), Input{Text: text, NoTruncate: true}))(t)[0]
	if last := r.Entities[len(r.Entities)-1]; r.Truncated || r.Logits != nil || last.End < len(text)*9/10 {
		t.Errorf("cut: %v; %d rows of logits; the last entity is %+v", r.Truncated, len(r.Logits), last)
	}
	for _, e := range r.Entities {
		if e.Start > 0 && text[e.Start-1] != ' ' || text[e.End] != ' ' {
			t.Errorf("%+v starts or ends inside a word", e)
		}
	}
}

func TestByteOffsetsSliceTheInput(t *testing.T) {
	text := strings.Repeat("Café 北京 \xff 👍🏽 Ada ", 12)
	check := func(found string, start, end, byteStart, byteEnd int) {
		t.Helper()
		before, upToEnd := utf8.RuneCountInString(text[:byteStart]), utf8.RuneCountInString(text[:byteEnd])
		if found == "" || strings.ToValidUTF8(text[byteStart:byteEnd], "\ufffd") != found || before != start || upToEnd != end {
			t.Errorf("%q is at [%d:%d], and at the bytes [%d:%d]", found, start, end, byteStart, byteEnd)
		}
	}
	entities := succeeds(openModel(t, tinyTaskDir("bert-windows"), Options{}).Tag(t.Context(), Input{Text: text}))(t)[0].Entities
	for _, e := range entities {
		check(e.Text, e.Start, e.End, e.ByteStart, e.ByteEnd)
	}
	answers := succeeds(openModel(t, tinyTaskDir("bert-answers"), Options{}).Answer(t.Context(), 20, Input{Text: text, Question: "Who?"}))(t)[0].Answers
	for _, a := range answers {
		check(a.Text, a.Start, a.End, a.ByteStart, a.ByteEnd)
	}
	if len(entities) < 5 || len(answers) < 5 {
		t.Errorf("only %d entities and %d answers", len(entities), len(answers))
	}
}

func TestMuchTextWaitsItsTurnBeforeItIsRead(t *testing.T) {
	tags, answers := openModel(t, tinyTaskDir("bert-windows"), Options{}), openModel(t, tinyTaskDir("bert-answers"), Options{})
	for model, run := range map[*Model]func(context.Context, ...Input) error{
		tags:    func(ctx context.Context, inputs ...Input) error { return errorOf(tags.Tag(ctx, inputs...)) },
		answers: func(ctx context.Context, inputs ...Input) error { return errorOf(answers.Answer(ctx, 1, inputs...)) },
	} {
		// Reading these gives an error at once, so any other end shows that they waited.
		many := slices.Repeat([]Input{{Text: strings.Repeat("a ", 500), Question: "Who?", Stride: new(-1)}}, 100)
		for range cap(model.engine.readings) {
			model.engine.readings <- struct{}{}
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		waited := run(ctx, many...)
		cancel()
		short := run(t.Context(), Input{Text: "Ada", Question: "Who?"})
		<-model.engine.readings
		first, second := run(t.Context(), many...), run(t.Context(), many...)
		if !errors.Is(waited, context.DeadlineExceeded) || short != nil || !errors.Is(first, ErrInvalid) || !errors.Is(second, ErrInvalid) {
			t.Errorf("with no turn free: %v, and for a short text %v; with one: %v, then %v", waited, short, first, second)
		}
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
