// Command infer runs language models and encoders from the command line.
package main

import (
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
	err := newRootCommand().ExecuteContext(context.Background())
	if err == nil {
		return
	}
	if errors.Is(err, context.Canceled) {
		console.Notef("interrupted")
	} else {
		console.Notef("infer: %v", err)
	}
	os.Exit(exitStatus(err))
}

func exitStatus(err error) int {
	switch {
	case errors.Is(err, context.Canceled):
		return interruptedStatus()
	case errors.Is(err, infer.ErrTooLong):
		return exitFailed
	case errors.Is(err, infer.ErrInvalid):
		return exitUsage
	}
	return exitFailed
}

// usageError is a mistake in the command line.
type usageError struct{ error }

func (usageError) Is(target error) bool { return target == infer.ErrInvalid }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
