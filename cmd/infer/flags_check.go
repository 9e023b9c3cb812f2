package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/cli/texts"
)

// textValuedFlags hold text that a model reads, as opposed to paths, which may be any bytes.
var textValuedFlags = []string{"prompt", "system", "query", "question", "pair", "prefix", "labels", "hypothesis", "field"}

// checkFlags does what is the same for every command that has the flags in question.
func checkFlags(cmd *cobra.Command, _ []string) error {
	flags := cmd.Flags()
	if flags.Changed("device") && !strings.Contains(flags.Lookup("kernel").Value.String(), "gpu") {
		return usagef("--device picks a GPU, but this would run on the CPU: add --kernel gpu")
	}
	for _, name := range textValuedFlags {
		if !flags.Changed(name) {
			continue
		}
		encoding, _ := flags.Lookup("encoding").Value.(*texts.Encoding) // every command that takes text has one
		value := flags.Lookup(name).Value
		decoded, err := encoding.Argument("--"+name, value.String())
		if err == nil {
			err = value.Set(decoded)
		}
		if err != nil {
			return usageError{err}
		}
	}
	return nil
}

// noteUnused names those of the flags that were given. It is for flags without which the result is still what was asked for.
func noteUnused(cmd *cobra.Command, reason string, flags ...string) {
	for _, flag := range flags {
		if cmd.Flags().Changed(flag) {
			console.Notef("note: --%s does nothing here, since %s", flag, reason)
		}
	}
}
