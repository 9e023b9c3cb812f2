package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
	"github.com/infer/infer/internal/npy"
	"github.com/infer/infer/internal/texts"
)

func newEmbedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "embed [text...]",
		Short: "Turn texts into vectors",
		Example: `  infer embed "A cat sits on the mat." --json
  infer embed --input texts.txt --output vectors.npy
  infer embed --input reviews.csv --field body --json
  infer embed --model intfloat/e5-small-v2 --prefix "query: " "how do tides work"`,
	}
	prefix := cmd.Flags().String("prefix", "", "put this before each text (default the model's own prompt, if it has one)")
	output := cmd.Flags().String("output", "", "write a NumPy `file`, with a row for each line, item or row of the input, blank ones included")
	job := newBulkJob(cmd, infer.TaskEmbed, "minilm", func(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]answer, error) {
		if cmd.Flags().Changed("prefix") {
			for i := range inputs {
				inputs[i].Prefix = prefix
			}
		}
		return embed(ctx, model, inputs)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := interruptible(cmd.Context())
		if cmd.Flags().Changed("output") {
			return embedToFile(ctx, job, args, *output)
		}
		return job.run(ctx, args)
	}
	return cmd
}

func embed(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]answer, error) {
	results, err := model.Embed(ctx, inputs...)
	answers := make([]answer, len(results))
	for i, r := range results {
		answers[i] = answer{Embedding: r.Vector, Truncated: r.Truncated, tokens: r.Tokens, logits: r.Vector}
	}
	return answers, err
}

func embedToFile(ctx context.Context, job *bulkJob, args []string, path string) error {
	if !strings.EqualFold(filepath.Ext(path), ".npy") {
		return usagef("--output writes NumPy's format, so %q must end in .npy; for JSON, redirect the output of --json", path)
	}
	info, err := infer.Describe(ctx, job.model, job.modelOptions)
	if err != nil {
		return err
	}
	file, err := npy.Create(path, info.Dimensions)
	if err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	defer keepUnfinished(file)
	job.reader.KeepBlank, job.finish = true, file.Commit
	job.accept = func(text texts.Text, a answer) error {
		err := file.Append(a.Embedding)
		if err != nil || !job.json {
			return err
		}
		return job.print(text, a)
	}
	return job.run(ctx, args)
}

// keepUnfinished saves the work of a run that failed or was interrupted.
func keepUnfinished(file *npy.Writer) {
	path, rows, err := file.Salvage()
	if err != nil {
		console.Notef("warning: could not keep the rows so far: %v", err)
	} else if rows > 0 {
		console.Notef("note: kept the first %s in %s", count(rows, "row"), path)
	}
}
