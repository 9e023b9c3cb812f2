package tests

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

func TestTasksGiveTheSameBitsInAnyBatchAtAnyThreadCount(t *testing.T) {
	for _, name := range tinyTaskModels[:3] {
		reference := tinyTaskReference(t, name)
		if testing.Short() {
			reference.Cases = reference.Cases[:2]
		}
		var inputs []infer.Input
		for _, c := range reference.Cases {
			inputs = append(inputs, c.Input)
		}
		// An input of one part, among those of several.
		inputs = slices.Insert(inputs, 1, infer.Input{Text: "Ada", Question: "Who?"})
		together := find(t, kit.Open(t, kit.TaskModel(name), infer.Options{Threads: 3}), reference.Task, 3, inputs...)
		alone := kit.Open(t, kit.TaskModel(name), infer.Options{Kernel: "opt"})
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
	short.Input = infer.Input{Text: short.Text}
	checkTaskCases(t, kit.Open(t, kit.TaskModel("bert-windows"), infer.Options{}), infer.TaskTag, []taskCase{short})
}

func TestTagCoversALongTextWithWholeWordsByDefault(t *testing.T) {
	model := kit.Open(t, kit.TaskModel("bert-windows"), infer.Options{})
	text := strings.Repeat("Satya Nadella met Angela Merkel in Wiesbaden ", 40)
	r := kit.Succeeds(model.Tag(t.Context(), infer.Input{Text: text, NoTruncate: true}))(t)[0]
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
	entities := kit.Succeeds(kit.Open(t, kit.TaskModel("bert-windows"), infer.Options{}).Tag(t.Context(), infer.Input{Text: text}))(t)[0].Entities
	for _, e := range entities {
		check(e.Text, e.Start, e.End, e.ByteStart, e.ByteEnd)
	}
	answers := kit.Succeeds(kit.Open(t, kit.TaskModel("bert-answers"), infer.Options{}).Answer(t.Context(), 20, infer.Input{Text: text, Question: "Who?"}))(t)[0].Answers
	for _, a := range answers {
		check(a.Text, a.Start, a.End, a.ByteStart, a.ByteEnd)
	}
	if len(entities) < 5 || len(answers) < 5 {
		t.Errorf("only %d entities and %d answers", len(entities), len(answers))
	}
}

func TestATextWithNoTokensHasTheEmptyAnswer(t *testing.T) {
	model := kit.Open(t, kit.TaskModel("bert-answers"), infer.Options{})
	got := find(t, model, infer.TaskAnswer, 3, infer.Input{Question: "Who?"}, infer.Input{Text: " \n", Question: "Who?", AllowNoAnswer: true})
	if !reflect.DeepEqual(got, [][]finding{{{}}, {{Score: 1}}}) {
		t.Error(got)
	}
}

func TestZeroShotIsClassifyOnEachHypothesis(t *testing.T) {
	model := kit.Open(t, kit.TaskModel("bert-entails"), infer.Options{})
	r := kit.Succeeds(model.Classify(t.Context(),
		infer.Input{Text: "Ada", Labels: []string{"a", "b"}},
		infer.Input{Text: "Ada", Pair: new("This example is a.")}, infer.Input{Text: "Ada", Pair: new("This example is b.")},
		infer.Input{Text: strings.Repeat("a ", 70), Labels: []string{"a"}}))(t)
	if !slices.Equal(r[0].Logits, slices.Concat(r[1].Logits, r[2].Logits)) || r[0].Tokens != r[1].Tokens+r[2].Tokens {
		t.Errorf("%+v is not %+v and %+v", r[0], r[1], r[2])
	}
	if r[0].Truncated || !r[3].Truncated {
		t.Errorf("cut the short text: %v; the long one: %v", r[0].Truncated, r[3].Truncated)
	}
}

func TestTasksRefuseBadInput(t *testing.T) {
	open := func(name string) *infer.Model { return kit.Open(t, kit.TaskModel(name), infer.Options{}) }
	answers, entails, tags := open("bert-answers"), open("bert-entails"), open("bert-windows")
	moods := kit.Open(t, kit.Encoder("bert-labels"), infer.Options{})
	ctx, long, labels := t.Context(), strings.Repeat("a ", 70), []string{"a", "b"}
	for _, c := range []struct {
		err, mark error
		says      string
	}{
		{kit.ErrorOf(tags.Answer(ctx, 1, infer.Input{Text: "a", Question: "a"})), infer.ErrInvalid, `cannot do "answer"`},
		{kit.ErrorOf(answers.Answer(ctx, 0, infer.Input{Text: "a", Question: "a"})), infer.ErrInvalid, "top-k must be at least 1"},
		{kit.ErrorOf(answers.Answer(ctx, 1, infer.Input{Text: "a", Question: " "})), infer.ErrInvalid, "the question is empty"},
		{kit.ErrorOf(answers.Answer(ctx, 1, infer.Input{Text: "a", Pair: new("a")})), infer.ErrInvalid, "no pair"},
		{kit.ErrorOf(answers.Answer(ctx, 1, infer.Input{Text: "a", Question: long})), infer.ErrTooLong, "no room for the text in a window of 64"},
		{kit.ErrorOf(answers.Answer(ctx, 1, infer.Input{Text: long, Question: long[:2*29]})), infer.ErrTooLong, "a stride below 32"},
		{kit.ErrorOf(answers.Answer(ctx, 1, infer.Input{Text: "a", Question: "a", Stride: new(60)})), infer.ErrInvalid, "from 0 to 59, not 60"},
		{kit.ErrorOf(answers.Answer(ctx, 1, infer.Input{Text: string(make([]byte, infer.MaxTextBytes+1)), Question: "a"})), infer.ErrTooLong, "16 MiB"},
		{kit.ErrorOf(tags.Tag(ctx, infer.Input{Text: "a", Stride: new(62)})), infer.ErrInvalid, "from 0 to 61, not 62"},
		{kit.ErrorOf(tags.Tag(ctx, infer.Input{Text: "a", Stride: new(-1)})), infer.ErrInvalid, "from 0 to 61, not -1"},
		{kit.ErrorOf(moods.Classify(ctx, infer.Input{Text: "a", Labels: labels})), infer.ErrInvalid, `are ["glad" "sad" "calm"]: use a model trained for NLI`},
		{kit.ErrorOf(entails.Classify(ctx, infer.Input{Text: "a", Labels: []string{}})), infer.ErrInvalid, "at least one label"},
		{kit.ErrorOf(entails.Classify(ctx, infer.Input{Text: "a", Labels: []string{"a", ""}})), infer.ErrInvalid, "no empty one"},
		{kit.ErrorOf(entails.Classify(ctx, infer.Input{Text: "a", Labels: labels, Pair: new("a")})), infer.ErrInvalid, "no pair"},
		{kit.ErrorOf(entails.Classify(ctx, infer.Input{Text: "a", Labels: labels, Hypothesis: "It is %s."})), infer.ErrInvalid, "needs {}"},
		{kit.ErrorOf(entails.Classify(ctx, infer.Input{Text: long, Labels: labels, NoTruncate: true})), infer.ErrTooLong, "over 64 tokens"},
		{kit.ErrorOf(entails.Classify(ctx, infer.Input{Text: "a"}, infer.Input{Text: "a", Labels: []string{"a", long}})), infer.ErrTooLong, "input 1: the hypothesis for"},
	} {
		if !errors.Is(c.err, c.mark) || !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("got %v, want %v with %q", c.err, c.mark, c.says)
		}
	}
}
