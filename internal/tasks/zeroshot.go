package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/infer/infer/internal/mistake"
	"github.com/infer/infer/internal/text/tokenizer"
)

const (
	labelPlace        = "{}"
	defaultHypothesis = "This example is {}."
)

// entailment is the id of the label which says that a hypothesis follows from a text, or -1.
func (r *Reader) entailment() int {
	return slices.IndexFunc(r.Plan.Labels, func(label string) bool { return strings.HasPrefix(strings.ToLower(label), "entail") })
}

func (r *Reader) checkZeroShot(input Input) error {
	switch {
	case r.entailment() < 0 || len(r.Plan.Labels) < 2:
		// Transformers would take the last label, whatever it means.
		return fmt.Errorf("labels of your own need an entailment model, and those of %s are %.20q: use a model trained for NLI, "+
			`or if this is one, name its "entailment" and its other labels in id2label in config.json`,
			r.Name, r.Plan.Labels[:min(len(r.Plan.Labels), 5)])
	case input.Pair != nil || input.Tokens != nil:
		return errors.New("a text is paired with each label's hypothesis, so it takes no pair and no token ids")
	case len(input.Labels) == 0 || slices.Contains(input.Labels, ""):
		return errors.New("give at least one label, and no empty one")
	case input.Hypothesis != "" && !strings.Contains(input.Hypothesis, labelPlace):
		return fmt.Errorf("the hypothesis needs %s where the label goes, as in %q", labelPlace, defaultHypothesis)
	}
	return nil
}

// encodeZeroShot gives a part for each label.
func (r *Reader) encodeZeroShot(ctx context.Context, input Input) (encoded, error) {
	err := r.checkZeroShot(input)
	if err != nil {
		return encoded{}, mistake.Invalid(err)
	}
	premise, err := read(ctx, input.Text, r.readEnough)
	if err != nil {
		return encoded{}, err
	}
	text := encoded{parts: func(yield func(encoded, error) bool) {
		for _, label := range input.Labels {
			if !yield(r.encodeHypothesis(ctx, input, premise, label)) {
				return
			}
		}
	}}
	for _, err := range text.parts {
		if err != nil {
			return encoded{}, err
		}
	}
	return text, nil
}

func (r *Reader) encodeHypothesis(ctx context.Context, input Input, premise tokenizer.Passage, label string) (encoded, error) {
	hypothesis, err := read(ctx, strings.ReplaceAll(cmp.Or(input.Hypothesis, defaultHypothesis), labelPlace, label), r.readEnough)
	if err != nil {
		return encoded{}, err
	}
	frame := r.Tokenizer.Before(hypothesis, r.Limit)
	if frame.Room < 1 {
		return encoded{}, mistake.TooLongf("the hypothesis for %.40q leaves no room for the text in the %d tokens that %s takes: shorten it",
			label, r.Limit, r.Name)
	}
	encoding, truncated := frame.Cut(premise)
	if truncated && input.NoTruncate {
		return encoded{}, mistake.TooLongf("the text and the hypothesis for %.40q have over %d tokens, which %s takes: shorten or split the text",
			label, r.Limit, r.Name)
	}
	part := r.newEncoded(encoding)
	part.truncated = truncated
	return part, r.checkEncoded(part)
}

// zeroShotScores takes the model's logits for one hypothesis after another.
func (r *Reader) zeroShotScores(logits []float32, multiLabel bool) []float32 {
	rows, entailment := slices.Collect(slices.Chunk(logits, len(r.Plan.Labels))), r.entailment()
	if !multiLabel && len(rows) > 1 {
		return softmax(column(rows, entailment))
	}
	// Transformers finds the opposite label by its place, whatever its name.
	contradiction := 0
	if entailment == 0 {
		contradiction = len(r.Plan.Labels) - 1
	}
	scores := make([]float32, len(rows))
	for i, row := range rows {
		scores[i] = softmax([]float32{row[entailment], row[contradiction]})[0]
	}
	return scores
}
