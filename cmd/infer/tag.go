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
		Example: "  infer tag \"Ada Lovelace was born in London.\"\n  infer tag --input news.txt --json",
	}
	var aggregation string
	stride := registerStride(cmd)
	job := newBulkJob(cmd, infer.TaskTag, "ner", func(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error) {
		for i := range inputs {
			inputs[i].Aggregation, inputs[i].Stride = aggregation, stride()
		}
		return tag(ctx, model, inputs)
	})
	readsInWindows(cmd, "the most tokens in a window (default the model's limit)")
	cmd.Flags().StringVar(&aggregation, "aggregation", "first", "first, average or max give each whole word one label; simple labels each token")
	complete(cmd, "aggregation", aggregations)
	cmd.RunE = job.runAfter(func() error {
		if !slices.Contains(aggregations, aggregation) {
			return usagef("--aggregation must be one of %s, not %q", strings.Join(aggregations, ", "), aggregation)
		}
		return nil
	})
	return cmd
}

func tag(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error) {
	taggings, err := model.Tag(ctx, inputs...)
	results := make([]result, len(taggings))
	for i, r := range taggings {
		results[i] = result{Entities: r.Entities, tokens: r.Tokens, logits: slices.Concat(r.Logits...)}
		if r.Logits == nil { // a text of several windows keeps none, so kernels must agree on its scores
			for _, entity := range r.Entities {
				results[i].logits = append(results[i].logits, entity.Score)
			}
		}
	}
	return results, err
}
