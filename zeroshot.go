package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/infer/infer/internal/text/tokenizer"
)

const (
	labelPlace        = "{}"
	defaultHypothesis = "This example is {}."
)

// entailment is the id of the label which says that a hypothesis follows from a text, or -1.
func (m *Model) entailment() int {
	return slices.IndexFunc(m.plan.Labels, func(label string) bool { return strings.HasPrefix(strings.ToLower(label), "entail") })
}

func (m *Model) checkZeroShot(input Input) error {
	switch {
	case m.entailment() < 0 || len(m.plan.Labels) < 2:
		// Transformers would take the last label, whatever it means.
		return fmt.Errorf("labels of your own need an entailment model, and those of %s are %.20q: use a model trained for NLI, "+
			`or if this is one, name its "entailment" and its other labels in id2label in config.json`,
			m.info.Name, m.plan.Labels[:min(len(m.plan.Labels), 5)])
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
func (m *Model) encodeZeroShot(ctx context.Context, input Input) (encoded, error) {
	err := m.checkZeroShot(input)
	if err != nil {
		return encoded{}, invalid(err)
	}
	premise, err := m.readEnough(ctx, input.Text)
	if err != nil {
		return encoded{}, err
	}
	text := encoded{parts: func(yield func(encoded, error) bool) {
		for _, label := range input.Labels {
			if !yield(m.encodeHypothesis(ctx, input, premise, label)) {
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

func (m *Model) encodeHypothesis(ctx context.Context, input Input, premise tokenizer.Passage, label string) (encoded, error) {
	hypothesis, err := m.readEnough(ctx, strings.ReplaceAll(cmp.Or(input.Hypothesis, defaultHypothesis), labelPlace, label))
	if err != nil {
		return encoded{}, err
	}
	frame := m.tokenizer.inner.Before(hypothesis, m.info.Context)
	if frame.Room < 1 {
		return encoded{}, tooLong(fmt.Errorf("the hypothesis for %.40q leaves no room for the text in the %d tokens that %s takes: shorten it",
			label, m.info.Context, m.info.Name))
	}
	encoding, truncated := frame.Cut(premise)
	if truncated && input.NoTruncate {
		return encoded{}, tooLong(fmt.Errorf("the text and the hypothesis for %.40q have over %d tokens, which %s takes: shorten or split the text",
			label, m.info.Context, m.info.Name))
	}
	part := m.newEncoded(encoding)
	part.truncated = truncated
	return part, m.checkEncoded(part)
}

// zeroShotScores takes the model's logits for one hypothesis after another.
func (m *Model) zeroShotScores(logits []float32, multiLabel bool) []float32 {
	rows, entailment := slices.Collect(slices.Chunk(logits, len(m.plan.Labels))), m.entailment()
	if !multiLabel && len(rows) > 1 {
		return softmax(column(rows, entailment))
	}
	// Transformers finds the opposite label by its place, whatever its name.
	contradiction := 0
	if entailment == 0 {
		contradiction = len(m.plan.Labels) - 1
	}
	scores := make([]float32, len(rows))
	for i, row := range rows {
		scores[i] = softmax([]float32{row[entailment], row[contradiction]})[0]
	}
	return scores
}
