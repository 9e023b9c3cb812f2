//go:build models

package tests

import (
	"slices"
	"testing"
	"time"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

const paragraphWithTypos = `The lighthouse keeper climbed the narrow stairs every evning to light the lamp. From the top he could see
the fishing boats returning to the harbour, their decks heavy with the day's catch. He had kept the light for thirty
years, and in all that time no ship had been lost on the rocks below. When the winter storms came, he would sit by the
window with a cup of tea and lissen to the wind, glad that the beam was sweeping steadily across the dark water.`

// BenchmarkSpeculation alternates decoding with and without speculation, and reports the median of the pairs' ratios.
func BenchmarkSpeculation(b *testing.B) {
	model := kit.Open(b, "smollm2", infer.Options{})
	for name, prompt := range map[string]string{
		"typos": "Fix the spelling mistakes in this text, and change nothing else:\n\n" + paragraphWithTypos,
		"story": story,
		"essay": "Explain why the sky is blue.",
	} {
		b.Run(name, func(b *testing.B) { compareSpeculation(b, model, prompt) })
	}
}

const story = "Write a short story about a robot that learns to paint."

// BenchmarkDraft is the same with a draft.
func BenchmarkDraft(b *testing.B) {
	for _, draft := range []string{"q4", "smollm2"} {
		model := kit.Succeeds(kit.NewEngine(b, infer.Options{}).Open(b.Context(), "smollm2-360m", infer.ModelOptions{Draft: draft}))(b)
		b.Run(draft+"/prose", func(b *testing.B) { compareSpeculation(b, model, story) })
		b.Run(draft+"/code", func(b *testing.B) {
			compareSpeculation(b, model, "Write a Python function that merges two sorted lists.")
		})
	}
}

func compareSpeculation(b *testing.B, model *infer.Model, prompt string) {
	var ratios []float64
	for b.Loop() {
		plain := kit.Complete(b, model, infer.Request{Prompt: prompt, MaxTokens: 100})
		drafted := kit.Complete(b, model, infer.Request{Prompt: prompt, MaxTokens: 100, Speculate: 8})
		if !slices.Equal(plain.Tokens, drafted.Tokens) {
			b.Fatalf("speculation changed %q to %q", plain.Text, drafted.Text)
		}
		ratios = append(ratios, float64(plain.Decode)/float64(max(drafted.Decode, time.Nanosecond)))
		b.ReportMetric(float64(drafted.Steps), "tokens")
		b.ReportMetric(float64(drafted.Drafted), "guessed")
		b.ReportMetric(float64(drafted.Accepted), "right")
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "speed-up")
}
