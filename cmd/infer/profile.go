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
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/machine"
)

// reportProfile writes to stderr what no result has taken of an engine's profile.
func reportProfile(engine *infer.Engine, asJSON bool) {
	operations := engine.TakeProfile()
	if !asJSON {
		printProfile(engine.Kernel(), operations)
	} else if len(operations) > 0 {
		_ = console.WriteJSON(os.Stderr, struct { // there is nowhere to report a failure of stderr
			Kernel  string            `json:"kernel"`
			Profile []infer.Operation `json:"profile"`
		}{engine.Kernel(), operations})
	}
}

// profileForJSON takes an engine's profile for a result that is printed as JSON.
func (f *computeFlags) profileForJSON(engine *infer.Engine) []infer.Operation {
	if !f.json {
		return nil
	}
	return engine.TakeProfile()
}

// printProfile gives each phase a table.
func printProfile(title string, operations []infer.Operation) {
	var phases []string
	byPhase := map[string][]infer.Operation{}
	for _, op := range operations {
		if byPhase[op.Phase] == nil {
			phases = append(phases, op.Phase)
		}
		byPhase[op.Phase] = append(byPhase[op.Phase], op)
	}
	for _, phase := range phases {
		heading := title
		if phase != "" { // an operator suite has none
			heading += ", " + phase
		}
		printOperations(heading, byPhase[phase])
	}
}

// printOperations lists the costliest first.
func printOperations(title string, operations []infer.Operation) {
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
		fmt.Fprintf(os.Stderr, "One thread worked alone for %.1f%% of the time. A pass took %.0f forks.\n",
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
