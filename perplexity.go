package infer

import (
	"cmp"
	"context"

	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/internal/mistake"
	"github.com/infer/infer/internal/tasks"
)

// Perplexity is how well a model predicts a text.
type Perplexity struct {
	// Tokens counts those predicted: all but the first of each window.
	Tokens     int
	Perplexity float64
	// With a reference, KL is the mean divergence of the model's predictions from the reference's, in nats, and Top1
	// is the share of tokens at which the two agree on the likeliest.
	KL, Top1 float64
}

// PerplexityOptions adjust Model.Perplexity.
type PerplexityOptions struct {
	// Against is a reference with the same vocabulary: usually the same model, on an engine of exact precision.
	Against *Model
	// Progress, if set, hears the result so far, every few tokens.
	Progress func(Perplexity)
}

// Perplexity cuts tokens into consecutive windows as long as the model's context, and predicts each from its start.
func (m *Model) Perplexity(ctx context.Context, tokens []int, options PerplexityOptions) (Perplexity, error) {
	against := cmp.Or(options.Against, m)
	err := cmp.Or(m.info.require(TaskGenerate), against.info.require(TaskGenerate))
	if err != nil {
		return Perplexity{}, err
	}
	if against.info.Vocabulary != m.info.Vocabulary {
		return Perplexity{}, mistake.Invalidf("%s and %s have different vocabularies", m.info.Name, against.info.Name)
	}
	var reference *loop.Model
	if options.Against != nil {
		reference = against.writer.Model
	}
	result, err := tasks.MeasurePerplexity(ctx, m.writer.Model, reference, tokens, func(soFar tasks.Perplexity) {
		if options.Progress != nil {
			options.Progress(Perplexity(soFar))
		}
	})
	return Perplexity(result), err
}
