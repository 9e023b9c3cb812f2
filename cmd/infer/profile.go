package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/machine"
)

// printProfile lists the operations, the costliest first.
func printProfile(title string, operations []infer.Operation) {
	if len(operations) == 0 {
		return
	}
	total, passes := infer.Operation{Name: "total"}, 0
	for _, op := range operations {
		total.Calls, total.Time = total.Calls+op.Calls, total.Time+op.Time
		total.Flops, total.Bytes = total.Flops+op.Flops, total.Bytes+op.Bytes
		total.Forks, total.Alone = total.Forks+op.Forks, total.Alone+op.Alone
		if op.Name == "embedding" {
			passes = op.Calls
		}
	}
	slices.SortStableFunc(operations, func(a, b infer.Operation) int { return cmp.Compare(b.Time, a.Time) })
	fmt.Fprintf(os.Stderr, "\nProfile of %s:\n%-18s %8s %11s %7s %9s %8s %9s\n", title,
		"operation", "calls", "ms", "share", "GFLOP/s", "GB/s", "ms alone")
	for _, op := range append(operations, total) {
		fmt.Fprintf(os.Stderr, "%-18s %8d %11.2f", op.Name, op.Calls, milliseconds(op.Time))
		if op.Time > 0 { // a coarse clock gives no rates
			nanoseconds := float64(op.Time)
			fmt.Fprintf(os.Stderr, " %6.1f%% %9.2f %8.2f %9.2f",
				100*nanoseconds/float64(total.Time), float64(op.Flops)/nanoseconds, float64(op.Bytes)/nanoseconds, milliseconds(op.Alone))
		}
		fmt.Fprintln(os.Stderr)
	}
	if total.Forks > 0 && passes > 0 && total.Time > 0 {
		fmt.Fprintf(os.Stderr, "One thread worked alone for %.1f%% of the time. A pass, as for each token written, took %.0f forks.\n",
			100*float64(total.Alone)/float64(total.Time), float64(total.Forks)/float64(passes))
	}
}

func withCPUProfile(path string, work func() error) error {
	if path == "" {
		return work()
	}
	if machine.VectorsGuarded() {
		return usagef("--cpuprofile samples with signals, which can corrupt vector registers before Linux 6.8.5: " +
			"use --profile, or a newer kernel")
	}
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("--cpuprofile: %w", err)
	}
	checked := bufio.NewWriter(file) // it keeps the errors that pprof drops
	err = pprof.StartCPUProfile(checked)
	if err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, checked.Flush(), file.Close())
}
