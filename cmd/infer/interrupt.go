package main

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/infer/infer/internal/cli/console"
)

var (
	// interruption is the number of the signal that has ended the work, if one has.
	interruption atomic.Int32
	// saveWork, if set, runs before an exit that does not wait for the work to return.
	saveWork atomic.Pointer[func()]
)

// interruptible returns a context that Ctrl-C, SIGTERM or a closed terminal cancels. Work that does not notice soon,
// such as a read from a terminal or a layer under emulation, is cut short.
func interruptible(parent context.Context) context.Context {
	const grace = time.Second
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(parent)
	go func() {
		number, _ := (<-signals).(syscall.Signal)
		interruption.Store(int32(number))
		cancel()
		time.Sleep(grace)
		save := saveWork.Load()
		if save != nil {
			(*save)()
		}
		console.Notef("\ninterrupted")
		os.Exit(interruptedStatus())
	}()
	return ctx
}

// interruptedStatus is what a shell reports for a process that the signal has killed.
func interruptedStatus() int {
	const signalBase = 128
	number := int(interruption.Load())
	if number == 0 { // chat and serve catch Ctrl-C themselves
		return exitInterrupted
	}
	return signalBase + number
}
