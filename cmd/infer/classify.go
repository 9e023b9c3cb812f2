package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
)

func newClassifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "classify [text...]",
		Short:   "Score a model's labels for texts, best first",
		Example: "  infer classify \"I loved this film.\"\n  infer classify --model bert-emotion --input reviews.txt --top-k 1 --json",
	}
	pair := cmd.Flags().String("pair", "", "a second `text`, for each text that has none of its own")
	topK := cmd.Flags().Int("top-k", 0, "print this many labels (default all)")
	job := newBulkJob(cmd, infer.TaskClassify, "sentiment", func(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]answer, error) {
		if cmd.Flags().Changed("pair") {
			for i := range inputs {
				inputs[i].Pair = cmp.Or(inputs[i].Pair, pair)
			}
		}
		return classify(ctx, model, inputs, *topK)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkTopK(*topK, 0); err != nil {
			return err
		}
		return job.run(interruptible(cmd.Context()), args)
	}
	return cmd
}

func classify(ctx context.Context, model *infer.Model, inputs []infer.Input, topK int) ([]answer, error) {
	results, err := model.Classify(ctx, inputs...)
	answers := make([]answer, len(results))
	for i, r := range results {
		answers[i] = answer{Labels: firstOf(r.Labels, topK), Truncated: r.Truncated, tokens: r.Tokens, logits: r.Logits}
	}
	return answers, err
}

// firstOf keeps up to k items, or for 0 all of them.
func firstOf[T any](items []T, k int) []T { return items[:min(cmp.Or(k, len(items)), len(items))] }
