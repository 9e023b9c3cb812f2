package infer

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
)

// checkSameBits holds each case's answer alone on one model to its answer in a batch on another.
func checkSameBits(t *testing.T, batched, alone *Model, cases []encoderCase) {
	t.Helper()
	for task, cases := range casesByTask(cases) {
		// Twice over, so that a text falls at two places, and the call takes several batches.
		answers := answerCases(t, batched, slices.Concat(cases, cases))
		for i, c := range cases {
			want := answerCases(t, alone, cases[i:i+1])[0]
			if !reflect.DeepEqual(answers[i], want) || !reflect.DeepEqual(answers[len(cases)+i], want) {
				t.Errorf("%s %.40q has other bits in a batch", task, c.Text)
			}
		}
	}
}

func TestEncodersGiveTheSameBitsInAnyBatchAtAnyThreadCount(t *testing.T) {
	for i, name := range encodersToTest() {
		threads := 1 + i%5
		t.Run(fmt.Sprint(name, "/", threads), func(t *testing.T) {
			dir := tinyEncoderDir(name)
			checkSameBits(t, openModel(t, dir, Options{Threads: threads}), openModel(t, dir, Options{Kernel: "opt"}), tinyEncoderCases(t, name))
		})
	}
}

func TestDescribeListsAnEncodersTasks(t *testing.T) {
	for name, want := range map[string][]Task{
		tinyEncoderDir("bert-masks"):      {TaskFillMask, TaskEmbed},
		tinyEncoderDir("roberta-labels"):  {TaskClassify, TaskEmbed},
		tinyEncoderDir("bert-ranks"):      {TaskClassify, TaskRerank, TaskEmbed},
		tinyEncoderDir("distilbert-tags"): {TaskTag, TaskEmbed},
		tinyEncoderDir("sentence-dense"):  {TaskEmbed},
		"random:bert":                     {TaskClassify, TaskFillMask, TaskEmbed},
	} {
		if got := succeeds(Describe(t.Context(), name, ModelOptions{}))(t).Tasks; !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}

func TestInfoHasTheEmbeddingsLength(t *testing.T) {
	for _, name := range []string{"sentence-mean", "sentence-dense", "sentence-modes"} {
		info := succeeds(Describe(t.Context(), tinyEncoderDir(name), ModelOptions{}))(t)
		if want := len(tinyEncoderCases(t, name)[0].Vector); info.Dimensions != want {
			t.Errorf("%s: %d, want %d", name, info.Dimensions, want)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestEncodersRefuseBadInput(t *testing.T) {
	open := func(dir string) *Model { return openModel(t, dir, Options{}) }
	masks, tags, decoder := open(tinyEncoderDir("bert-masks")), open(tinyEncoderDir("bert-tags")), open(tinyDecoderDir("qwen3"))
	ctx, long := t.Context(), strings.Repeat("a ", 200)
	for _, c := range []struct {
		err, mark error
		says      string
	}{
		{errorOf(masks.Classify(ctx, Texts("a")...)), ErrInvalid, `it can do ["fill-mask" "embed"]`},
		{errorOf(masks.Rerank(ctx, "a", "b")), ErrInvalid, `cannot do "rerank"`},
		{errorOf(masks.Complete(ctx, Request{Prompt: "a"})), ErrInvalid, `cannot do "generate"`},
		{errorOf(decoder.Embed(ctx, Texts("a")...)), ErrInvalid, `it can do ["generate"]`},
		{errorOf(decoder.Tag(ctx)), ErrInvalid, `cannot do "tag"`},
		{errorOf(masks.FillMask(ctx, 0, Texts("[MASK]")...)), ErrInvalid, "top-k"},
		{errorOf(masks.FillMask(ctx, 1, Texts("[MASK]", "none")...)), ErrInvalid, "input 1: the text has no mask"},
		{errorOf(masks.FillMask(ctx, 1, Texts("[MASK]"+long+"[MASK]")...)), ErrTooLong, "a mask lies beyond the 136 tokens"},
		{errorOf(masks.Embed(ctx, Input{Text: long, NoTruncate: true})), ErrTooLong, "202 tokens"},
		{errorOf(masks.Embed(ctx, Input{Text: strings.Repeat("a", MaxTextBytes+1)})), ErrTooLong, "16 MiB"},
		{errorOf(masks.Embed(ctx, Input{Tokens: make([]int, 137)})), ErrTooLong, "137 tokens"},
		{errorOf(masks.Embed(ctx, Input{Tokens: []int{}})), ErrInvalid, "no tokens"},
		{errorOf(masks.Embed(ctx, Input{Tokens: []int{1, -1}})), ErrInvalid, "outside the vocabulary"},
		{errorOf(masks.Embed(ctx, Input{Tokens: []int{masks.Info().Vocabulary}})), ErrInvalid, "outside the vocabulary"},
		{errorOf(tags.Tag(ctx, Input{Text: "a", Aggregation: "mean"})), ErrInvalid, "first, average or max"},
		{errorOf(tags.Tag(ctx, Input{Text: "a", Pair: new("b")})), ErrInvalid, "no pair"},
	} {
		if !errors.Is(c.err, c.mark) || !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("got %v, want %v with %q", c.err, c.mark, c.says)
		}
	}
}

func TestResultsCountTokensAndSayWhatWasCut(t *testing.T) {
	model := openModel(t, tinyEncoderDir("sentence-mean"), Options{})
	results := succeeds(model.Embed(t.Context(), Input{NoTruncate: true}, Input{Text: strings.Repeat("a ", 30)}))(t)
	if empty, long := results[0], results[1]; empty.Tokens != 2 || empty.Truncated || long.Tokens != 20 || !long.Truncated {
		t.Errorf("%+v", results)
	}
}

func TestTokenIDsStandInForATextAsTheyAre(t *testing.T) {
	model, c := openModel(t, tinyEncoderDir("roberta-labels"), Options{}), tinyEncoderCases(t, "roberta-labels")[0]
	results := succeeds(model.Classify(t.Context(), c.input(), Input{Tokens: c.Tokens}))(t)
	if !reflect.DeepEqual(results[0], results[1]) {
		t.Errorf("%+v", results)
	}
}

func TestBERTsMaskStandsForAnyModelsOwn(t *testing.T) {
	model := openModel(t, tinyEncoderDir("roberta-masks"), Options{})
	results := succeeds(model.FillMask(t.Context(), 1<<62, Texts("a [MASK] b", "a <mask> b")...))(t)
	if !reflect.DeepEqual(results[0], results[1]) || len(results[0].Masks[0]) != model.Info().Vocabulary {
		t.Errorf("%.200v", fmt.Sprint(results))
	}
}

func TestRerankPutsTheBestFirstAndEqualsInOrder(t *testing.T) {
	model := openModel(t, tinyEncoderDir("bert-ranks"), Options{})
	ranked := succeeds(model.Rerank(t.Context(), "which", "same", "one", "same", "another", "same"))(t)
	for i, r := range ranked[1:] {
		if before := ranked[i]; before.Score < r.Score || before.Score == r.Score && before.Index > r.Index {
			t.Errorf("%+v", ranked)
		}
	}
}

func TestEntitiesCountInvalidBytesAsOneCharacter(t *testing.T) {
	model := openModel(t, tinyEncoderDir("roberta-tags"), Options{})
	results := succeeds(model.Tag(t.Context(), Texts("é\xff\xfe the cat", "é\ufffd\ufffd the cat")...))(t)
	sameButForBytes := func(a, b Entity) bool {
		a.ByteStart, a.ByteEnd = b.ByteStart, b.ByteEnd
		return a == b
	}
	if len(results[0].Entities) == 0 || !slices.EqualFunc(results[0].Entities, results[1].Entities, sameButForBytes) {
		t.Errorf("%+v", results)
	}
}

func TestEncodersHonourLayersAndContext(t *testing.T) {
	engine := succeeds(NewEngine(Options{}))(t)
	defer engine.Close()
	classify := func(name string, options ModelOptions) Classification {
		model := succeeds(engine.Open(t.Context(), name, options))(t)
		return succeeds(model.Classify(t.Context(), Texts("one two three four")...))(t)[0]
	}
	dir := tinyEncoderDir("bert-labels")
	if whole := classify(dir, ModelOptions{}); whole.Truncated || slices.Equal(whole.Logits, classify(dir, ModelOptions{Layers: 1}).Logits) {
		t.Errorf("one layer gives what both do: %+v", whole)
	}
	names := []string{dir, "random:bert"}
	if testing.Short() {
		names = names[:1]
	}
	for _, name := range names {
		if cut := classify(name, ModelOptions{Layers: 1, Context: 4}); cut.Tokens != 4 || !cut.Truncated {
			t.Errorf("%s: %+v", name, cut)
		}
	}
	for _, options := range []ModelOptions{{Layers: 3}, {Context: 137}, {Task: TaskTag}} {
		if _, err := engine.Open(t.Context(), dir, options); !errors.Is(err, ErrInvalid) {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

// cancelledLater is a context that ends once it has been asked often enough.
type cancelledLater struct {
	context.Context
	asks int
}

func (c *cancelledLater) Err() error {
	if c.asks--; c.asks < 0 {
		return context.Canceled
	}
	return nil
}

func TestACancelledEncoderCallLeavesTheModelUsable(t *testing.T) {
	model := openModel(t, tinyEncoderDir("sentence-mean"), Options{})
	want := succeeds(model.Embed(t.Context(), Texts("hello")...))(t)
	for asks := range 5 { // before and during tokenizing, and before each layer
		if _, err := model.Embed(&cancelledLater{t.Context(), asks}, Texts("other")...); !errors.Is(err, context.Canceled) {
			t.Errorf("after %d asks: %v", asks, err)
		}
		if got := succeeds(model.Embed(t.Context(), Texts("hello")...))(t); !reflect.DeepEqual(got, want) {
			t.Errorf("after %d asks: %v, want %v", asks, got, want)
		}
	}
}

func TestConcurrentEncoderCallsEndWithErrClosed(t *testing.T) {
	model := succeeds(Open(t.Context(), tinyEncoderDir("sentence-dense")))(t)
	var started, finished sync.WaitGroup
	for caller := range 4 {
		inputs := Texts(strings.Repeat("word ", 1+9*caller), "x")
		want := succeeds(model.Embed(t.Context(), inputs...))(t)
		started.Add(1)
		finished.Go(func() {
			underWay := sync.OnceFunc(started.Done)
			defer underWay()
			for calls := 0; ; calls++ {
				got, err := model.Embed(t.Context(), inputs...)
				if errors.Is(err, ErrClosed) {
					return
				} else if !reflect.DeepEqual(got, want) {
					t.Errorf("caller %d: %v, %v", caller, got, err)
					return
				}
				if calls == 5 {
					underWay()
				}
			}
		})
	}
	started.Wait()
	if err := model.Close(); err != nil {
		t.Error(err)
	}
	finished.Wait()
}

func TestEncoderAllocationsDoNotGrowWithLayers(t *testing.T) {
	engine := succeeds(NewEngine(Options{Kernel: "opt"}))(t)
	defer engine.Close()
	allocations := func(layers int) float64 {
		model := succeeds(engine.Open(t.Context(), tinyEncoderDir("bert-labels"), ModelOptions{Layers: layers}))(t)
		return testing.AllocsPerRun(5, func() { succeeds(model.Classify(t.Context(), Input{Tokens: []int{2, 9, 3}}))(t) })
	}
	if one, two := allocations(1), allocations(2); two != one {
		t.Errorf("%v allocations with one layer, and %v with two", one, two)
	}
}

func BenchmarkClassify(b *testing.B) {
	model := openModel(b, "random:bert", Options{})
	for _, tokens := range []int{8, 128, 512} {
		b.Run(fmt.Sprint(tokens), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				succeeds(model.Classify(b.Context(), Input{Tokens: make([]int, tokens)}))(b)
			}
		})
	}
}
