package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/bench"
	"github.com/infer/infer/internal/console"
)

const comparedTokens = 8

// trial is one kernel's part in a comparison.
type trial struct {
	*generation
	difference float64 // the largest, between its logits and the fastest kernel's
}

// compare lets the fastest kernel choose the tokens, then takes the others through the same ones.
// Only one copy of the model is in memory at a time.
func (j promptJob) compare(ctx context.Context, kernels []string) error {
	if j.defaultLimit {
		j.request.MaxTokens = comparedTokens
	}
	j.request.KeepLogits, j.request.Speculate = true, 0
	trials := make([]trial, len(kernels))
	leader := &trials[len(trials)-1]
	for i, kernel := range slices.Backward(kernels) {
		options := j.options
		options.Kernel = kernel
		err := useEngine(options, func(engine *infer.Engine) error {
			warnOfOneThread(engine)
			model, load, err := j.open(ctx, engine)
			if err == nil {
				trials[i].generation, err = j.generate(ctx, engine, model, load, !j.json && leader.generation == nil)
			}
			return err
		})
		if err != nil {
			return err
		}
		j.request.Force, j.request.MaxTokens = leader.Tokens, leader.result.Steps
		difference, agrees := bench.Agree(slices.Concat(trials[i].result.Logits...), slices.Concat(leader.result.Logits...), leader.Precision)
		trials[i].difference, trials[i].Agrees = difference, &agrees
	}
	return j.reportTrials(trials)
}

func warnOfOneThread(engine *infer.Engine) {
	if engine.Kernel() == "matmul_opt_omp" && engine.Threads() == 1 {
		console.Notef("warning: matmul_opt_omp has one thread, so it can be no faster than matmul_opt; see --threads")
	}
}

func (j promptJob) reportTrials(trials []trial) (err error) {
	if j.json {
		for _, t := range trials {
			err = errors.Join(err, console.WriteJSON(os.Stdout, t.generation))
		}
	} else {
		printLogprobs(trials[len(trials)-1].Logprobs)
		err = printTrials(trials)
	}
	noteEmulation()
	for _, t := range trials {
		if !*t.Agrees {
			err = errors.Join(err, fmt.Errorf("the logits of %s and %s differ by %.2g, which is over the tolerance",
				t.Kernel, trials[len(trials)-1].Kernel, t.difference))
		}
	}
	return err
}

func printTrials(trials []trial) error {
	var slowest timings
	for _, t := range trials {
		slowest.Prefill, slowest.Decode = max(slowest.Prefill, t.Timings.Prefill), max(slowest.Decode, t.Timings.Decode)
	}
	leader := trials[len(trials)-1]
	fmt.Printf("\nPrefill of %s, decode of %s:\n", count(len(leader.PromptTokens), "token"), count(leader.result.Steps-1, "token"))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "kernel\tisa\tthreads\tprefill ms\tspeed-up\tdecode ms\tspeed-up\tlogits")
	for _, t := range trials {
		verdict, decode := "agree", "-\t-"
		if !*t.Agrees {
			verdict = "DIFFER"
		}
		if leader.result.Steps > 1 {
			decode = fmt.Sprintf("%.1f\t%.2fx", t.Timings.Decode, slowest.Decode/t.Timings.Decode)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%.1f\t%.2fx\t%s\t%s (%.1e)\n",
			t.Kernel, t.ISA, t.Threads, t.Timings.Prefill, slowest.Prefill/t.Timings.Prefill, decode, verdict, t.difference)
	}
	return table.Flush()
}
