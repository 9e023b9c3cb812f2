package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
)

// promptFlags are the flags of the main job.
type promptFlags struct {
	computeFlags
	generateFlags
	model, prompt, promptFile string
}

func (f *promptFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	registerModel(cmd, &f.model, "tinyllama")
	flags.StringVar(&f.prompt, "prompt", "", "the text to answer; - reads standard input")
	flags.StringVar(&f.promptFile, "prompt-file", "", "read the prompt from this `file`")
	flags.BoolVar(&f.request.Raw, "raw", false, "continue the prompt, without the chat template")
	flags.IntVar(&f.request.Logprobs, "logprobs", 0, "report this many of the likeliest tokens at each step")
	f.generateFlags.register(cmd, fmt.Sprintf("(default %d; -1 with a schema or a thought)", defaultMaxTokens))
	f.computeFlags.register(cmd)
	flags.Lookup("kernel").Usage += "; a comma list compares them, and all the CPU's three"
}

// promptJob is the main job, as the command line describes it.
type promptJob struct {
	*promptFlags
	cmd     *cobra.Command
	request infer.Request
	// defaultLimit is true when the user did not choose the token limit.
	defaultLimit bool
	// task is set for a model that could generate, but is not asked to.
	task infer.Task
}

func runPrompt(ctx context.Context, cmd *cobra.Command, f *promptFlags) error {
	kernels, err := parseKernels(f.options.Kernel, f.options)
	if err != nil {
		return err
	}
	job := promptJob{promptFlags: f, cmd: cmd, defaultLimit: !cmd.Flags().Changed("max-tokens")}
	job.request, err = f.newRequest(cmd)
	if err != nil {
		return err
	}
	job.request.Prompt, err = f.readPrompt(cmd)
	if err != nil {
		return err
	}
	if f.prompt != standardInput {
		defer noteUnreadInput(f.promptFile, "--prompt - takes it as the prompt")
	}
	warnOfRandomWeights(f.model)
	if isRandom(f.model) && !cmd.Flags().Changed("speculate") && f.draft == "" {
		job.request.Speculate = 0 // random weights tend to repeat themselves, which would flatter the timing
	}
	info, err := infer.Describe(ctx, f.model, infer.ModelOptions{Progress: downloadReporter()})
	if err != nil {
		return err
	}
	if info.Can(infer.TaskGenerate) && !asksForText(cmd, info) {
		job.task = info.Tasks[0]
	}
	run := job.answer
	if !info.Can(infer.TaskGenerate) || job.task != "" {
		run = job.encodeOnEach
	} else if len(kernels) > 1 {
		run = job.compare
	}
	return withCPUProfile(f.cpuProfile, func() error { return run(ctx, kernels) })
}

// asksForText is false for a decoder that was trained to embed, unless a flag that shapes its text is given.
func asksForText(cmd *cobra.Command, info infer.ModelInfo) bool {
	return info.Tasks[0] == infer.TaskGenerate || slices.ContainsFunc(writingFlags, cmd.Flags().Changed)
}

func isRandom(model string) bool { return strings.HasPrefix(model, "random:") }

func warnOfRandomWeights(model string) {
	if isRandom(model) {
		console.Notef("warning: %s has random weights: its timings are real, and its output means nothing", model)
	}
}

func (f *promptFlags) readPrompt(cmd *cobra.Command) (string, error) {
	switch given := cmd.Flags().Changed("prompt"); {
	case given == (f.promptFile != ""):
		return "", usagef(`give one prompt: --prompt "some text", --prompt - for standard input, or --prompt-file F`)
	case !given:
		return readWhole(f.reader, f.promptFile)
	case f.prompt == standardInput:
		return readWhole(f.reader, standardInput)
	}
	return f.prompt, nil
}

// open loads the job's model, and times that, downloads apart.
func (j promptJob) open(ctx context.Context, engine *infer.Engine) (*infer.Model, time.Duration, error) {
	start, report := time.Now(), downloadReporter()
	model, err := openModel(ctx, engine, j.model, infer.ModelOptions{Task: j.task, Context: j.context, Draft: j.draft, Progress: func(d infer.Download) {
		report(d)
		start = time.Now()
	}})
	return model, time.Since(start), err
}

// answer is for a single kernel.
func (j promptJob) answer(ctx context.Context, kernels []string) error {
	return j.onEachKernel(ctx, kernels, func(_ int, engine *infer.Engine, model *infer.Model, load time.Duration) (err error) {
		noteIdleRules(j.cmd, model, j.request)
		j.request.MaxTokens, err = j.tokenLimit(ctx, model)
		if err != nil {
			return err
		}
		run, err := j.generate(ctx, engine, model, load, !j.json)
		if err != nil {
			return err
		}
		return j.report(run)
	})
}

// tokenLimit is by default none where a part would be of no use: under a schema, and where a thought comes first.
func (j promptJob) tokenLimit(ctx context.Context, model *infer.Model) (int, error) {
	if !j.defaultLimit || j.request.Schema != nil || j.think == "on" {
		return j.request.MaxTokens, nil
	}
	thinks, err := model.MayThink(ctx, j.request)
	if thinks {
		return 0, err
	}
	return defaultMaxTokens, err
}
