package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
)

// bulkJob is a command that takes many texts through an encoder.
type bulkJob struct {
	computeFlags
	textFlags
	model        string
	modelOptions infer.ModelOptions
	noTruncate   bool

	answer answerer
	// accept, if set, takes the answers in place of print. Then finish is called after the last.
	accept func(inputText, answer) error
	finish func() error
	stdout *bufio.Writer
}

func newBulkJob(cmd *cobra.Command, task infer.Task, defaultModel string, answer answerer) *bulkJob {
	j := &bulkJob{modelOptions: infer.ModelOptions{Task: task, Progress: downloadReporter()}, answer: answer, stdout: bufio.NewWriter(os.Stdout)}
	registerModel(cmd, &j.model, defaultModel)
	j.textFlags.register(cmd)
	cmd.Flags().IntVar(&j.modelOptions.Context, "context", 0, "the most tokens in a text (default the model's limit)")
	cmd.Flags().BoolVar(&j.noTruncate, "no-truncate", false, "fail on a text that is too long, and do not cut it")
	j.computeFlags.register(cmd)
	return j
}

func (j *bulkJob) run(ctx context.Context, args []string) error {
	texts, err := j.texts(args)
	if err != nil {
		return err
	}
	warnOfRandomWeights(j.model)
	return j.withEngine(func(engine *infer.Engine) error {
		model, err := engine.Open(ctx, j.model, j.modelOptions)
		if err != nil {
			return err
		}
		start := time.Now()
		// Results on a terminal are their own sign of life.
		progress := newBulkProgress(j.countLines(args), engine, j.accept != nil || !console.IsTerminal(os.Stdout))
		err = j.answerAll(ctx, model, texts, progress)
		progress.stop()
		if err == nil && j.finish != nil {
			err = j.finish()
		}
		err = errors.Join(err, j.stdout.Flush())
		warnOfTruncation(progress.truncated, model)
		if err != nil {
			return err
		}
		elapsed := time.Since(start)
		console.Notef("%s: %s in %.3f s, %s", describeEngine(engine), count(int(progress.texts.Load()), "text"),
			elapsed.Seconds(), speed(progress.tokens, progress.tokens, elapsed))
		noteEmulation()
		return nil
	})
}

func describeEngine(engine *infer.Engine) string {
	return strings.Join([]string{engine.Kernel(), engine.ISA(), count(engine.Threads(), "thread"), engine.Precision()}, ", ")
}

func (j *bulkJob) answerAll(ctx context.Context, model *infer.Model, texts iter.Seq2[inputText, error], progress *bulkProgress) error {
	for group, err := range groups(ctx, texts) {
		if err == nil {
			err = j.answerGroup(ctx, model, group, progress)
		}
		if err == nil {
			err = j.stdout.Flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *bulkJob) answerGroup(ctx context.Context, model *infer.Model, group []inputText, progress *bulkProgress) error {
	inputs := make([]infer.Input, len(group))
	for i, text := range group {
		inputs[i] = infer.Input{Text: text.text, Pair: text.pair, NoTruncate: j.noTruncate}
	}
	answers, err := j.answer(ctx, model, inputs)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil && len(group) == 1:
		return fmt.Errorf("line %d: %w", group[0].Line, err)
	case err != nil:
		// Halving finds the text at fault, and answers those before it.
		if err := j.answerGroup(ctx, model, group[:len(group)/2], progress); err != nil {
			return err
		}
		return j.answerGroup(ctx, model, group[len(group)/2:], progress)
	}
	accept := j.accept
	if accept == nil {
		accept = j.print
	}
	for i, a := range answers {
		a.origin = group[i].origin
		if err := accept(group[i], a); err != nil {
			return err
		}
	}
	progress.add(answers, group[len(group)-1].Line)
	return nil
}

func (j *bulkJob) print(text inputText, a answer) error {
	if j.json {
		return console.WriteJSON(j.stdout, a)
	}
	_, err := fmt.Fprintf(j.stdout, "%d: %s\n   %s\n", text.Line, excerpt(text.text), strings.Join(a.readable(), "\n   "))
	return err
}

func checkTopK(topK, least int) error {
	if topK < least {
		return usagef("--top-k must be at least %d, not %d", least, topK)
	}
	return nil
}
