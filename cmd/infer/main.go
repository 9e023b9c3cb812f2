// Command infer runs language models and encoders from the command line.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/machine"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// Linux offers a signal to the main thread first. Where signals corrupt vector registers, that thread does nothing else,
// so that Ctrl-C or a resized window does not land in one of Go's own vector routines.
func init() {
	if machine.VectorsGuarded() {
		runtime.LockOSThread()
	}
}

func main() {
	var command sync.WaitGroup
	command.Go(execute)
	command.Wait()
}

func execute() {
	root := newRootCommand()
	root.SetOut(stdout)
	err := root.Execute()
	err = cmp.Or(err, stdout.err)
	if err == nil {
		return
	}
	if errors.Is(err, context.Canceled) {
		console.Notef("interrupted")
		os.Exit(interruptedStatus())
	}
	console.Notef("infer: %v", err)
	if errors.Is(err, infer.ErrInvalid) && !errors.Is(err, infer.ErrTooLong) {
		os.Exit(exitUsage)
	}
	os.Exit(exitFailed)
}

// usageError is a mistake in the command line.
type usageError struct{ error }

func (usageError) Is(target error) bool { return target == infer.ErrInvalid }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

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
