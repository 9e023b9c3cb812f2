package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/cli/texts"
)

// result is what an encoder gives for one text, in the form of --json. Each task fills its own field.
type result struct {
	texts.Origin
	Embedding     []float32       `json:"embedding,omitzero"`
	Labels        []infer.Label   `json:"labels,omitzero"`
	Entities      []infer.Entity  `json:"entities,omitzero"`
	Masks         [][]infer.Guess `json:"masks,omitzero"`
	*infer.Answer                 // the best; its score is hidden by Score
	Answers       []infer.Answer  `json:"answers,omitzero"`
	Text          *string         `json:"text,omitempty"`
	Score         *float32        `json:"score,omitempty"`
	Truncated     bool            `json:"truncated"`

	tokens int
	logits []float32 // what kernels must agree on
}

// taskRunner runs a task, and returns a result for each input, in order.
type taskRunner func(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]result, error)

// readable is a result as lines for people.
func (r result) readable() (lines []string) {
	const shownValues = 6
	if r.Embedding != nil {
		shown := fmt.Sprintf("%.4f", r.Embedding[:min(shownValues, len(r.Embedding))])
		if len(r.Embedding) > shownValues {
			shown = fmt.Sprintf("%s …] %d values; --json has them all", strings.TrimSuffix(shown, "]"), len(r.Embedding))
		}
		lines = append(lines, shown)
	}
	for _, label := range r.Labels {
		lines = append(lines, fmt.Sprintf("%.4f  %s", label.Score, label.Label))
	}
	for _, e := range r.Entities {
		lines = append(lines, fmt.Sprintf("%.4f  %-4s  %s  [%d:%d]", e.Score, e.Label, e.Text, e.Start, e.End))
	}
	if r.Entities != nil && len(r.Entities) == 0 {
		lines = append(lines, "no entities")
	}
	lines = append(lines, r.readableAnswers()...)
	for i, guesses := range r.Masks {
		if len(r.Masks) > 1 {
			lines = append(lines, fmt.Sprintf("mask %d:", i+1))
		}
		for _, guess := range guesses {
			lines = append(lines, fmt.Sprintf("%.4f  %s", guess.Score, strings.TrimPrefix(guess.Token, " ")))
		}
	}
	for i, line := range lines {
		lines[i] = console.SafeLine(line)
	}
	return lines
}

// excerpt is the start of a text, safe for a terminal.
func excerpt(text string) string {
	start := fmt.Sprintf("%.100s", text)
	if len(start) < len(text) {
		start += "…"
	}
	return console.SafeLine(start)
}

func warnOfTruncation(cut int, model *infer.Model) {
	if cut > 0 {
		console.Notef("warning: cut %s to the model's limit of %d tokens", count(cut, "text"), model.Info().Context)
	}
}
