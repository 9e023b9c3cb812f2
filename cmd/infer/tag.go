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
		Example: "  infer tag --aggregation first \"Ada Lovelace was born in London.\"\n  infer tag --input news.txt --stride 128 --json",
	}
	var aggregation string
	stride := registerStride(cmd, "read a long text whole, in windows that overlap by this many `tokens` (default cut it)")
	job := newBulkJob(cmd, infer.TaskTag, "ner", func(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error) {
		for i := range inputs {
			inputs[i].Aggregation, inputs[i].Stride = aggregation, stride()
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

func tag(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error) {
	taggings, err := model.Tag(ctx, inputs...)
	results := make([]result, len(taggings))
	for i, r := range taggings {
		results[i] = result{Entities: r.Entities, Truncated: r.Truncated, tokens: r.Tokens, logits: slices.Concat(r.Logits...)}
	}
	return results, err
}
