package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/machine"
)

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
