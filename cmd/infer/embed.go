package main

import (
	"cmp"
	"context"
	"fmt"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/cli/npy"
	"github.com/infer/infer/internal/cli/texts"
)

func newEmbedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "embed [text...]",
		Short: "Turn texts into vectors",
		Example: `  infer embed "A cat sits on the mat." --json
  infer embed --input texts.txt --output vectors.npy
  infer embed --input reviews.csv --field body --json
  infer embed --model intfloat/e5-small-v2 --prefix "query: " "how do tides work"
  infer embed --model Qwen/Qwen3-Embedding-0.6B --prompt-name query --dimensions 256 "how do tides work"`,
	}
	var f embedFlags
	flags := cmd.Flags()
	flags.StringVar(&f.prefix, "prefix", "", "put this before each text (default the model's own prompt, if it has one)")
	flags.StringVar(&f.promptName, "prompt-name", "", "put the model's prompt of this `name`, such as query, before each text")
	flags.IntVar(&f.dimensions, "dimensions", 0, "keep only the first `N` values of each vector, normalised if the model's are (default all)")
	flags.StringVar(&f.output, "output", "", "write a NumPy `file`, with a row for each line, item or row of the input, blank ones included")
	job := newBulkJob(cmd, infer.TaskEmbed, "minilm", func(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error) {
		for i := range inputs {
			inputs[i].PromptName, inputs[i].Dimensions = f.promptName, f.dimensions
			if cmd.Flags().Changed("prefix") {
				inputs[i].Prefix = &f.prefix
			}
		}
		return embed(ctx, model, inputs)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := interruptible(cmd.Context())
		err := f.resolve(ctx, cmd, job)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("output") {
			return f.embedToFile(ctx, job, args)
		}
		return job.run(ctx, args)
	}
	return cmd
}

type embedFlags struct {
	prefix, promptName, output string
	dimensions                 int
}

// resolve checks the flags before any weights are fetched. With --output, it leaves the dimensions known.
func (f *embedFlags) resolve(ctx context.Context, cmd *cobra.Command, job *bulkJob) error {
	given := cmd.Flags().Changed
	switch {
	case given("prefix") && given("prompt-name"):
		return usagef("give --prefix or --prompt-name, not both")
	case given("output") && !strings.EqualFold(filepath.Ext(f.output), ".npy"):
		return usagef("--output writes NumPy's format, so %q must end in .npy; for JSON, redirect the output of --json", f.output)
	case !given("output") && !given("prompt-name") && !given("dimensions"):
		return nil
	}
	info, err := infer.Describe(ctx, job.model, job.modelOptions)
	switch {
	case err != nil:
		return err
	case !info.Can(infer.TaskEmbed):
		return usagef("%s cannot do %q; it can do %q", info.Name, infer.TaskEmbed, info.Tasks)
	case given("prompt-name") && len(info.PromptNames) == 0:
		return usagef("%s has no prompts, so --prompt-name would do nothing: if its model card asks for one, give its text as --prefix", info.Name)
	case given("prompt-name") && !slices.Contains(info.PromptNames, f.promptName):
		return usagef("--prompt-name must be one of %q for this model, not %q", info.PromptNames, f.promptName)
	case given("dimensions") && (f.dimensions < 1 || f.dimensions > info.Dimensions):
		return usagef("--dimensions must be from 1 to %d for this model, not %d", info.Dimensions, f.dimensions)
	}
	f.dimensions = cmp.Or(f.dimensions, info.Dimensions)
	return nil
}

func embed(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error) {
	embeddings, err := model.Embed(ctx, inputs...)
	results := make([]result, len(embeddings))
	for i, r := range embeddings {
		results[i] = result{Embedding: r.Vector, Truncated: r.Truncated, tokens: r.Tokens, logits: r.Vector}
	}
	return results, err
}

func (f *embedFlags) embedToFile(ctx context.Context, job *bulkJob, args []string) error {
	file, err := npy.Create(f.output, f.dimensions)
	if err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	save := sync.OnceFunc(func() { keepUnfinished(file) })
	saveWork.Store(&save)
	defer save()
	signal.Ignore(syscall.SIGPIPE) // a reader of --json that leaves is then an error, and not sudden death
	job.reader.KeepBlank = true
	job.finish = func() error {
		if file.Rows() == 0 {
			return fmt.Errorf("the input has no texts, so %s was not written", f.output)
		}
		return file.Commit()
	}
	job.accept = func(text texts.Text, r result) error {
		err := file.Append(r.Embedding)
		if err != nil || !job.json {
			return err
		}
		return job.print(text, r)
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
