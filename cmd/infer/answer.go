package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
	"github.com/infer/infer/internal/texts"
)

// answer is an encoder's result for one text, in the form of --json. Each task fills its own field.
type answer struct {
	texts.Origin
	Embedding []float32       `json:"embedding,omitzero"`
	Labels    []infer.Label   `json:"labels,omitzero"`
	Entities  []infer.Entity  `json:"entities,omitzero"`
	Masks     [][]infer.Guess `json:"masks,omitzero"`
	Text      *string         `json:"text,omitempty"`
	Score     *float32        `json:"score,omitempty"`
	Truncated bool            `json:"truncated"`

	tokens int
	logits []float32 // what kernels must agree on
}

// answerer runs a task, and returns an answer for each input, in order.
type answerer func(ctx context.Context, model *infer.Model, inputs []infer.Input) ([]answer, error)

// readable is an answer as lines for people.
func (a answer) readable() (lines []string) {
	const shownValues = 6
	if a.Embedding != nil {
		shown := fmt.Sprintf("%.4f", a.Embedding[:min(shownValues, len(a.Embedding))])
		if len(a.Embedding) > shownValues {
			shown = fmt.Sprintf("%s …] %d values; --json has them all", strings.TrimSuffix(shown, "]"), len(a.Embedding))
		}
		lines = append(lines, shown)
	}
	for _, label := range a.Labels {
		lines = append(lines, fmt.Sprintf("%.4f  %s", label.Score, label.Label))
	}
	for _, e := range a.Entities {
		lines = append(lines, fmt.Sprintf("%.4f  %-4s  %s  [%d:%d]", e.Score, e.Label, e.Text, e.Start, e.End))
	}
	if a.Entities != nil && len(a.Entities) == 0 {
		lines = append(lines, "no entities")
	}
	for i, guesses := range a.Masks {
		if len(a.Masks) > 1 {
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
