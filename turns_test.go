package infer_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

func TestNoCallWaitsPastItsDeadlineForAnotherModel(t *testing.T) {
	decoder := kit.Open(t, kit.Decoder("qwen3"), infer.Options{})
	encoder := kit.Succeeds(decoder.Engine().Open(t.Context(), kit.Encoder("sentence-mean"), infer.ModelOptions{}))(t)
	sequence := kit.Succeeds(decoder.NewSequence())(t)
	calls := map[string]func(context.Context) error{
		"Embed": func(ctx context.Context) error {
			_, err := encoder.Embed(ctx, infer.Input{Text: "hi"})
			return err
		},
		"Complete": func(ctx context.Context) error {
			_, err := decoder.Complete(ctx, infer.Request{Prompt: "hi"})
			return err
		},
		"Append": func(ctx context.Context) error { return sequence.Append(ctx, []int{5}, nil) },
	}
	// This pass lasts until they have all returned.
	_ = decoder.Engine().Device().Pass(t.Context(), func() error {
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

func TestMuchTextWaitsItsTurnBeforeItIsRead(t *testing.T) {
	tags, answers := kit.Open(t, kit.TaskModel("bert-windows"), infer.Options{}), kit.Open(t, kit.TaskModel("bert-answers"), infer.Options{})
	for model, run := range map[*infer.Model]func(context.Context, ...infer.Input) error{
		tags: func(ctx context.Context, inputs ...infer.Input) error { return kit.ErrorOf(tags.Tag(ctx, inputs...)) },
		answers: func(ctx context.Context, inputs ...infer.Input) error {
			return kit.ErrorOf(answers.Answer(ctx, 1, inputs...))
		},
	} {
		// Reading these gives an error at once, so any other end shows that they waited.
		many := slices.Repeat([]infer.Input{{Text: strings.Repeat("a ", 500), Question: "Who?", Stride: new(-1)}}, 100)
		for range cap(model.Engine().Readings()) {
			model.Engine().Readings() <- struct{}{}
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		waited := run(ctx, many...)
		cancel()
		short := run(t.Context(), infer.Input{Text: "Ada", Question: "Who?"})
		<-model.Engine().Readings()
		first, second := run(t.Context(), many...), run(t.Context(), many...)
		if !errors.Is(waited, context.DeadlineExceeded) || short != nil || !errors.Is(first, infer.ErrInvalid) || !errors.Is(second, infer.ErrInvalid) {
			t.Errorf("with no turn free: %v, and for a short text %v; with one: %v, then %v", waited, short, first, second)
		}
	}
}
