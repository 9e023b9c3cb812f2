package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
)

func newTagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tag [text...]",
		Short:   "Find the names of people, places and other entities in texts",
		Example: "  infer tag \"Ada Lovelace was born in London.\"\n  infer tag --input news.txt --json",
	}
	job := newBulkJob(cmd, infer.TaskTag, "ner", tag)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return job.run(interruptible(cmd.Context()), args) }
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
