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
	total := infer.Operation{Name: "total"}
	for _, op := range operations {
		total.Calls, total.Time = total.Calls+op.Calls, total.Time+op.Time
		total.Flops, total.Bytes = total.Flops+op.Flops, total.Bytes+op.Bytes
	}
	slices.SortStableFunc(operations, func(a, b infer.Operation) int { return cmp.Compare(b.Time, a.Time) })
	fmt.Fprintf(os.Stderr, "\nProfile of %s:\n%-18s %8s %11s %7s %9s %8s\n", title, "operation", "calls", "ms", "share", "GFLOP/s", "GB/s")
	for _, op := range append(operations, total) {
		fmt.Fprintf(os.Stderr, "%-18s %8d %11.2f", op.Name, op.Calls, milliseconds(op.Time))
		if op.Time > 0 { // a coarse clock gives no rates
			nanoseconds := float64(op.Time)
			fmt.Fprintf(os.Stderr, " %6.1f%% %9.2f %8.2f",
				100*nanoseconds/float64(total.Time), float64(op.Flops)/nanoseconds, float64(op.Bytes)/nanoseconds)
		}
		fmt.Fprintln(os.Stderr)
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
