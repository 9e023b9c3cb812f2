package main

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"
)

// stdout takes every result, and the help. A write that nobody checks still fails the program.
var stdout = &checkedOutput{}

// checkedOutput is standard output, which remembers its first error and writes nothing after that gap.
type checkedOutput struct{ err error }

func (o *checkedOutput) Write(p []byte) (n int, err error) {
	if o.err == nil {
		n, o.err = os.Stdout.Write(p)
	}
	return n, o.err
}

// program is the root command, which fails if any of its output was lost.
type program struct{ *cobra.Command }

func (p program) ExecuteContext(ctx context.Context) error {
	p.SetOut(stdout)
	err := p.Command.ExecuteContext(ctx)
	return cmp.Or(err, stdout.err)
}
