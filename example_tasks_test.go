package infer_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/infer/infer"
)

func ExampleModel_Answer() {
	ctx := context.Background()
	model := must(infer.Open(ctx, "testdata/tasks/bert-answers"))
	defer model.Close()

	input := infer.Input{Question: "What?", Text: "a b"}
	for _, answer := range must(model.Answer(ctx, 2, input))[0].Answers {
		fmt.Printf("%.2f %q\n", answer.Score, answer.Text)
	}
	// Output:
	// 0.43 "b"
	// 0.02 "a b"
}

// An entailment model scores labels that it was not trained on.
func ExampleModel_Classify_zeroShot() {
	ctx := context.Background()
	model := must(infer.Open(ctx, "testdata/tasks/bert-entails"))
	defer model.Close()

	input := infer.Input{Text: "One day I will see the world.", Labels: []string{"travel", "cooking", "the sea"}}
	best := must(model.Classify(ctx, input))[0].Labels[0]
	fmt.Printf("%s %.2f\n", best.Label, best.Score)
	// Output: travel 0.38
}

// A text that is longer than the model's context is read to its end, in windows that share Stride tokens.
func ExampleModel_Tag_stride() {
	ctx := context.Background()
	model := must(infer.Open(ctx, "testdata/tasks/bert-windows"))
	defer model.Close()

	text := strings.Repeat("Ada était à London. ", 10)
	entities := must(model.Tag(ctx, infer.Input{Text: text, Stride: new(16)}))[0].Entities
	last := entities[len(entities)-1]
	fmt.Println(last.End, last.ByteEnd, text[last.ByteStart:last.ByteEnd] == last.Text)
	// Output: 199 219 true
}
