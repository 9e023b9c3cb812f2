package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/machine"
)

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
