package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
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
