package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/machine"
)

func newPullCommand() *cobra.Command {
	var model, dir string
	cmd := &cobra.Command{
		Use:     "pull [MODEL]",
		Short:   "Download a model, or bring it up to date, and print its folder or GGUF file",
		Example: "  infer pull smollm2 --dir board/smollm2\n  infer pull TheBloke/TinyLlama-1.1B-Chat-v1.0-GGUF:Q4_K_M",
		Args:    modelArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, err := infer.Pull(interruptible(cmd.Context()), model, dir, downloadReporter())
			if err == nil {
				_, err = fmt.Fprintln(stdout, console.SafeLine(path))
			}
			return err
		},
	}
	registerModel(cmd, &model, "tinyllama")
	cmd.Flags().StringVar(&dir, "dir", "", "also write the model to this `folder` as plain files, to copy elsewhere")
	return cmd
}

func newListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Show the models in the cache, with their sizes and tasks",
		Example: "  infer list\n  infer list --json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			models, err := infer.ListCached(interruptible(cmd.Context()))
			switch {
			case err != nil:
				return err
			case asJSON:
				return console.WriteJSON(stdout, models)
			case len(models) == 0:
				console.Notef("the cache has no models: `infer pull smollm2` fetches a small one")
				return nil
			}
			return printCached(models)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print them as JSON, with their paths and why any cannot run")
	return cmd
}

func printCached(models []infer.CachedModel) error {
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tSIZE\tTASKS")
	for _, model := range models {
		var tasks []string
		for _, task := range model.Tasks {
			tasks = append(tasks, string(task))
		}
		if model.Problem != "" {
			tasks = []string{"none: incomplete or not supported"}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", console.SafeLine(model.Name), machine.FormatBytes(model.Bytes), strings.Join(tasks, ", "))
	}
	return table.Flush()
}

var removeSynonyms = []string{"remove", "delete"}

func newRemoveCommand() *cobra.Command {
	var agreed bool
	cmd := &cobra.Command{
		Use:        "rm MODEL",
		SuggestFor: removeSynonyms,
		Short:      "Delete a model from the cache, which Python shares",
		Long: "Delete a model from the cache, which Python shares. With a tag, that is one GGUF file.\n" +
			"Without, it is every file and revision of the repository.",
		Example: "  infer rm smollm2\n  infer rm TheBloke/TinyLlama-1.1B-Chat-v1.0-GGUF:Q8_0 --yes",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("%q takes one model: `infer list` shows those in the cache", cmd.CommandPath())
			}
			return remove(interruptible(cmd.Context()), args[0], agreed)
		},
	}
	cmd.Flags().BoolVarP(&agreed, "yes", "y", false, "delete without asking")
	return cmd
}

func remove(ctx context.Context, name string, agreed bool) error {
	model, err := infer.FindCached(ctx, name)
	if err != nil {
		return err
	}
	console.Notef("%s takes %s. This deletes, for Python too:", model.Name, machine.FormatBytes(model.Bytes))
	for _, path := range model.Paths {
		console.Notef("  %s", console.SafeLine(path))
	}
	if model.SharedBytes > 0 {
		console.Notef("%s of it lies in Python's shared store, and stays until `hf cache prune`.", machine.FormatBytes(model.SharedBytes))
	}
	if !agreed && !confirm() {
		return errors.New("nothing was deleted: answer y, or pass --yes")
	}
	err = ctx.Err()
	if err == nil {
		err = infer.RemoveCached(name)
	}
	if err == nil {
		_, err = fmt.Fprintln(stdout, "deleted", console.SafeLine(model.Name))
	}
	return err
}

// confirm takes anything but a yes, the end of the input too, for a no.
func confirm() bool {
	fmt.Fprint(os.Stderr, "Delete it? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if !strings.HasSuffix(answer, "\n") || !console.IsTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
