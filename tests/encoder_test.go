package tests

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

// checkSameBits holds each case's answer alone on one model to its answer in a batch on another.
func checkSameBits(t *testing.T, batched, alone *infer.Model, cases []encoderCase) {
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
			dir := kit.Encoder(name)
			checkSameBits(t, kit.Open(t, dir, infer.Options{Threads: threads}), kit.Open(t, dir, infer.Options{Kernel: "opt"}), tinyEncoderCases(t, name))
		})
	}
}

func TestDescribeListsAnEncodersTasks(t *testing.T) {
	for name, want := range map[string][]infer.Task{
		kit.Encoder("bert-masks"):      {infer.TaskFillMask, infer.TaskEmbed},
		kit.Encoder("roberta-labels"):  {infer.TaskClassify, infer.TaskEmbed},
		kit.Encoder("bert-ranks"):      {infer.TaskClassify, infer.TaskRerank, infer.TaskEmbed},
		kit.Encoder("distilbert-tags"): {infer.TaskTag, infer.TaskEmbed},
		kit.Encoder("sentence-dense"):  {infer.TaskEmbed},
		"random:bert":                  {infer.TaskClassify, infer.TaskFillMask, infer.TaskEmbed},
	} {
		if got := kit.Succeeds(infer.Describe(t.Context(), name, infer.ModelOptions{}))(t).Tasks; !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}

func TestInfoHasTheEmbeddingsLength(t *testing.T) {
	for _, name := range []string{"sentence-mean", "sentence-dense", "sentence-modes"} {
		info := kit.Succeeds(infer.Describe(t.Context(), kit.Encoder(name), infer.ModelOptions{}))(t)
		if want := len(tinyEncoderCases(t, name)[0].Vector); info.Dimensions != want {
			t.Errorf("%s: %d, want %d", name, info.Dimensions, want)
		}
	}
}

func TestEncodersRefuseBadInput(t *testing.T) {
	open := func(dir string) *infer.Model { return kit.Open(t, dir, infer.Options{}) }
	masks, tags, decoder := open(kit.Encoder("bert-masks")), open(kit.Encoder("bert-tags")), open(kit.Decoder("qwen3"))
	ctx, long := t.Context(), strings.Repeat("a ", 200)
	for _, c := range []struct {
		err, mark error
		says      string
	}{
		{kit.ErrorOf(masks.Classify(ctx, infer.Texts("a")...)), infer.ErrInvalid, `it can do ["fill-mask" "embed"]`},
		{kit.ErrorOf(masks.Rerank(ctx, "a", "b")), infer.ErrInvalid, `cannot do "rerank"`},
		{kit.ErrorOf(masks.Complete(ctx, infer.Request{Prompt: "a"})), infer.ErrInvalid, `cannot do "generate"`},
		{kit.ErrorOf(decoder.Embed(ctx, infer.Texts("a")...)), infer.ErrInvalid, `it can do ["generate"]`},
		{kit.ErrorOf(decoder.Tag(ctx)), infer.ErrInvalid, `cannot do "tag"`},
		{kit.ErrorOf(masks.FillMask(ctx, 0, infer.Texts("[MASK]")...)), infer.ErrInvalid, "top-k"},
		{kit.ErrorOf(masks.FillMask(ctx, 1, infer.Texts("[MASK]", "none")...)), infer.ErrInvalid, "input 1: the text has no mask"},
		{kit.ErrorOf(masks.FillMask(ctx, 1, infer.Texts("[MASK]"+long+"[MASK]")...)), infer.ErrTooLong, "a mask lies beyond the 136 tokens"},
		{kit.ErrorOf(masks.Embed(ctx, infer.Input{Text: long, NoTruncate: true})), infer.ErrTooLong, "202 tokens"},
		{kit.ErrorOf(masks.Embed(ctx, infer.Input{Text: strings.Repeat("a", infer.MaxTextBytes+1)})), infer.ErrTooLong, "16 MiB"},
		{kit.ErrorOf(masks.Embed(ctx, infer.Input{Tokens: make([]int, 137)})), infer.ErrTooLong, "137 tokens"},
		{kit.ErrorOf(masks.Embed(ctx, infer.Input{Tokens: []int{}})), infer.ErrInvalid, "no tokens"},
		{kit.ErrorOf(masks.Embed(ctx, infer.Input{Tokens: []int{1, -1}})), infer.ErrInvalid, "outside the vocabulary"},
		{kit.ErrorOf(masks.Embed(ctx, infer.Input{Tokens: []int{masks.Info().Vocabulary}})), infer.ErrInvalid, "outside the vocabulary"},
		{kit.ErrorOf(tags.Tag(ctx, infer.Input{Text: "a", Aggregation: "mean"})), infer.ErrInvalid, "first, average or max"},
		{kit.ErrorOf(tags.Tag(ctx, infer.Input{Text: "a", Pair: new("b")})), infer.ErrInvalid, "no pair"},
	} {
		if !errors.Is(c.err, c.mark) || !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("got %v, want %v with %q", c.err, c.mark, c.says)
		}
	}
}

func TestResultsCountTokensAndSayWhatWasCut(t *testing.T) {
	model := kit.Open(t, kit.Encoder("sentence-mean"), infer.Options{})
	results := kit.Succeeds(model.Embed(t.Context(), infer.Input{NoTruncate: true}, infer.Input{Text: strings.Repeat("a ", 30)}))(t)
	if empty, long := results[0], results[1]; empty.Tokens != 2 || empty.Truncated || long.Tokens != 20 || !long.Truncated {
		t.Errorf("%+v", results)
	}
}

func TestTokenIDsStandInForATextAsTheyAre(t *testing.T) {
	model, c := kit.Open(t, kit.Encoder("roberta-labels"), infer.Options{}), tinyEncoderCases(t, "roberta-labels")[0]
	results := kit.Succeeds(model.Classify(t.Context(), c.input(), infer.Input{Tokens: c.Tokens}))(t)
	if !reflect.DeepEqual(results[0], results[1]) {
		t.Errorf("%+v", results)
	}
}

func TestBERTsMaskStandsForAnyModelsOwn(t *testing.T) {
	model := kit.Open(t, kit.Encoder("roberta-masks"), infer.Options{})
	results := kit.Succeeds(model.FillMask(t.Context(), 1<<62, infer.Texts("a [MASK] b", "a <mask> b")...))(t)
	if !reflect.DeepEqual(results[0], results[1]) || len(results[0].Masks[0]) != model.Info().Vocabulary {
		t.Errorf("%.200v", fmt.Sprint(results))
	}
}

func TestRerankPutsTheBestFirstAndEqualsInOrder(t *testing.T) {
	model := kit.Open(t, kit.Encoder("bert-ranks"), infer.Options{})
	ranked := kit.Succeeds(model.Rerank(t.Context(), "which", "same", "one", "same", "another", "same"))(t)
	for i, r := range ranked[1:] {
		if before := ranked[i]; before.Score < r.Score || before.Score == r.Score && before.Index > r.Index {
			t.Errorf("%+v", ranked)
		}
	}
}

func TestEntitiesCountInvalidBytesAsOneCharacter(t *testing.T) {
	model := kit.Open(t, kit.Encoder("roberta-tags"), infer.Options{})
	results := kit.Succeeds(model.Tag(t.Context(), infer.Texts("é\xff\xfe the cat", "é\ufffd\ufffd the cat")...))(t)
	sameButForBytes := func(a, b infer.Entity) bool {
		a.ByteStart, a.ByteEnd = b.ByteStart, b.ByteEnd
		return a == b
	}
	if len(results[0].Entities) == 0 || !slices.EqualFunc(results[0].Entities, results[1].Entities, sameButForBytes) {
		t.Errorf("%+v", results)
	}
}

func TestEncodersHonourLayersAndContext(t *testing.T) {
	engine := kit.Succeeds(infer.NewEngine(infer.Options{}))(t)
	defer engine.Close()
	classify := func(name string, options infer.ModelOptions) infer.Classification {
		model := kit.Succeeds(engine.Open(t.Context(), name, options))(t)
		return kit.Succeeds(model.Classify(t.Context(), infer.Texts("one two three four")...))(t)[0]
	}
	dir := kit.Encoder("bert-labels")
	if whole := classify(dir, infer.ModelOptions{}); whole.Truncated || slices.Equal(whole.Logits, classify(dir, infer.ModelOptions{Layers: 1}).Logits) {
		t.Errorf("one layer gives what both do: %+v", whole)
	}
	names := []string{dir, "random:bert"}
	if testing.Short() {
		names = names[:1]
	}
	for _, name := range names {
		if cut := classify(name, infer.ModelOptions{Layers: 1, Context: 4}); cut.Tokens != 4 || !cut.Truncated {
			t.Errorf("%s: %+v", name, cut)
		}
	}
	for _, options := range []infer.ModelOptions{{Layers: 3}, {Context: 137}, {Task: infer.TaskTag}} {
		if _, err := engine.Open(t.Context(), dir, options); !errors.Is(err, infer.ErrInvalid) {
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
	model := kit.Open(t, kit.Encoder("sentence-mean"), infer.Options{})
	want := kit.Succeeds(model.Embed(t.Context(), infer.Texts("hello")...))(t)
	for asks := range 5 { // before and during tokenizing, and before each layer
		if _, err := model.Embed(&cancelledLater{t.Context(), asks}, infer.Texts("other")...); !errors.Is(err, context.Canceled) {
			t.Errorf("after %d asks: %v", asks, err)
		}
		if got := kit.Succeeds(model.Embed(t.Context(), infer.Texts("hello")...))(t); !reflect.DeepEqual(got, want) {
			t.Errorf("after %d asks: %v, want %v", asks, got, want)
		}
	}
}

func TestConcurrentEncoderCallsEndWithErrClosed(t *testing.T) {
	model := kit.Succeeds(infer.Open(t.Context(), kit.Encoder("sentence-dense")))(t)
	var started, finished sync.WaitGroup
	for caller := range 4 {
		inputs := infer.Texts(strings.Repeat("word ", 1+9*caller), "x")
		want := kit.Succeeds(model.Embed(t.Context(), inputs...))(t)
		started.Add(1)
		finished.Go(func() {
			underWay := sync.OnceFunc(started.Done)
			defer underWay()
			for calls := 0; ; calls++ {
				got, err := model.Embed(t.Context(), inputs...)
				if errors.Is(err, infer.ErrClosed) {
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
	engine := kit.Succeeds(infer.NewEngine(infer.Options{Kernel: "opt"}))(t)
	defer engine.Close()
	allocations := func(layers int) float64 {
		model := kit.Succeeds(engine.Open(t.Context(), kit.Encoder("bert-labels"), infer.ModelOptions{Layers: layers}))(t)
		return testing.AllocsPerRun(5, func() { kit.Succeeds(model.Classify(t.Context(), infer.Input{Tokens: []int{2, 9, 3}}))(t) })
	}
	if one, two := allocations(1), allocations(2); two != one {
		t.Errorf("%v allocations with one layer, and %v with two", one, two)
	}
}

func BenchmarkClassify(b *testing.B) {
	model := kit.Open(b, "random:bert", infer.Options{})
	for _, tokens := range []int{8, 128, 512} {
		b.Run(fmt.Sprint(tokens), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				kit.Succeeds(model.Classify(b.Context(), infer.Input{Tokens: make([]int, tokens)}))(b)
			}
		})
	}
}
