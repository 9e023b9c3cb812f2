package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
)

const defaultGuesses = 5

func newFillMaskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fill-mask [text...]",
		Short: "Guess the word at each [MASK] in texts",
		Example: `  infer fill-mask "Paris is the [MASK] of France."
  infer fill-mask --model FacebookAI/xlm-roberta-base --top-k 3 "Berlin ist die [MASK] von Deutschland."`,
	}
	topK := cmd.Flags().Int("top-k", defaultGuesses, "print this many words for each mask")
	job := newBulkJob(cmd, infer.TaskFillMask, "bert", func(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error) {
		return fillMask(ctx, model, inputs, *topK)
	})
	cmd.RunE = job.runAfter(func() error { return checkTopK(*topK, 1) })
	return cmd
}

func fillMask(ctx context.Context, model *infer.Model, inputs []infer.Input, topK int) ([]result, error) {
	fillings, err := model.FillMask(ctx, topK, inputs...)
	results := make([]result, len(fillings))
	for i, r := range fillings {
		results[i] = result{Masks: r.Masks, Truncated: r.Truncated, tokens: r.Tokens}
		for _, guess := range slices.Concat(r.Masks...) {
			results[i].logits = append(results[i].logits, guess.Logit)
		}
	}
	return results, err
}
