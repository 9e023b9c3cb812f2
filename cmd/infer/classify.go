package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
)

// entailmentModel is the default for --labels.
const entailmentModel = "cross-encoder/nli-deberta-v3-xsmall"

// classifier is the classify command.
type classifier struct {
	cmd        *cobra.Command
	job        *bulkJob
	topK       int
	pair       string
	labelList  string
	labels     []string
	hypothesis string
	multiLabel bool
}

func newClassifyCommand() *cobra.Command {
	c := &classifier{cmd: &cobra.Command{
		Use:   "classify [text...]",
		Short: "Score a model's labels, or your own, for texts, best first",
		Example: `  infer classify "I loved this film."
  infer classify --model bert-emotion --input reviews.txt --top-k 1 --json
  infer classify --labels travel,cooking,sport "One day I will see the world."`,
	}}
	flags := c.cmd.Flags()
	flags.StringVar(&c.pair, "pair", "", "a second `text`, for each text that has none of its own")
	flags.IntVar(&c.topK, "top-k", 0, "print this many labels (default all)")
	flags.StringVar(&c.labelList, "labels", "", "score this comma `list` of labels with an entailment model, by default "+entailmentModel)
	flags.StringVar(&c.hypothesis, "hypothesis", "", "with --labels, the `sentence` to test, with {} for the label (default \"This example is {}.\")")
	flags.BoolVar(&c.multiLabel, "multi-label", false, "with --labels, score each alone, so that any number of them can be true")
	c.job = newBulkJob(c.cmd, infer.TaskClassify, "sentiment", c.score)
	c.cmd.RunE = c.job.runAfter(func() error { return cmp.Or(checkTopK(c.topK, 0), c.readLabels()) })
	return c.cmd
}

// readLabels checks the flags that go with --labels, and picks a model for them.
func (c *classifier) readLabels() error {
	for label := range strings.SplitSeq(c.labelList, ",") {
		label = strings.TrimSpace(label)
		if label != "" {
			c.labels = append(c.labels, label)
		}
	}
	given := c.cmd.Flags().Changed
	switch {
	case !given("labels") && (given("hypothesis") || given("multi-label")):
		return usagef("--hypothesis and --multi-label go with --labels a,b,c")
	case !given("labels"):
		return nil
	case c.labels == nil:
		return usagef("--labels needs at least one label, as in --labels travel,cooking")
	case given("pair"):
		return usagef("--labels pairs each text with a hypothesis, so it cannot go with --pair: see --hypothesis")
	case given("hypothesis") && !strings.Contains(c.hypothesis, "{}"):
		return usagef(`--hypothesis needs {} where the label goes, as in "This text is about {}."`)
	case !given("model"):
		c.job.model = entailmentModel
	}
	return nil
}

func (c *classifier) score(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error) {
	for i := range inputs {
		input := &inputs[i]
		input.Labels, input.Hypothesis, input.MultiLabel = c.labels, c.hypothesis, c.multiLabel
		if c.cmd.Flags().Changed("pair") {
			input.Pair = cmp.Or(input.Pair, &c.pair)
		}
	}
	return classify(ctx, model, inputs, c.topK)
}

func classify(ctx context.Context, model *infer.Model, inputs []infer.Input, topK int) ([]result, error) {
	classifications, err := model.Classify(ctx, inputs...)
	results := make([]result, len(classifications))
	for i, r := range classifications {
		results[i] = result{Labels: firstOf(r.Labels, topK), Truncated: r.Truncated, tokens: r.Tokens, logits: r.Logits}
	}
	return results, err
}

// firstOf keeps up to k items, or for 0 all of them.
func firstOf[T any](items []T, k int) []T { return items[:min(cmp.Or(k, len(items)), len(items))] }
