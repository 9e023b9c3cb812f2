package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
)

var aggregations = []string{"simple", "first", "average", "max"}

func newTagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tag [text...]",
		Short:   "Find the names of people, places and other entities in texts",
		Example: "  infer tag --aggregation first \"Ada Lovelace was born in London.\"\n  infer tag --input news.txt --json",
	}
	var aggregation string
	job := newBulkJob(cmd, infer.TaskTag, "ner", func(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]answer, error) {
		for i := range inputs {
			inputs[i].Aggregation = aggregation
		}
		return tag(ctx, model, inputs)
	})
	cmd.Flags().StringVar(&aggregation, "aggregation", "simple", "first, average or max give each whole word one label; simple labels each token")
	complete(cmd, "aggregation", aggregations)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains(aggregations, aggregation) {
			return usagef("--aggregation must be one of %s, not %q", strings.Join(aggregations, ", "), aggregation)
		}
		return job.run(interruptible(cmd.Context()), args)
	}
	return cmd
}

func tag(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]answer, error) {
	results, err := model.Tag(ctx, inputs...)
	answers := make([]answer, len(results))
	for i, r := range results {
		answers[i] = answer{Entities: r.Entities, Truncated: r.Truncated, tokens: r.Tokens, logits: slices.Concat(r.Logits...)}
	}
	return answers, err
}
