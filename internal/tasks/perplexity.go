package tasks

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/internal/mistake"
)

// Perplexity is how well a model predicts a text.
type Perplexity struct {
	Tokens     int
	Perplexity float64
	KL, Top1   float64
}

// MeasurePerplexity cuts tokens into windows as long as the model's context, and predicts each from its start. The
// reference may be nil.
func MeasurePerplexity(ctx context.Context, model, reference *loop.Model, tokens []int, progress func(Perplexity)) (Perplexity, error) {
	if len(tokens) < 2 || model.Context < 2 {
		return Perplexity{}, mistake.Invalidf("perplexity needs a text and a context of at least two tokens")
	}
	err := mistake.InTokens(tokens, model.Vocabulary)
	if err != nil {
		return Perplexity{}, err
	}
	own, other := newPredictor(model), newPredictor(reference)
	defer own.close()
	defer other.close()
	score := loop.Score{Math: model.Loop.Math()}
	for window := range slices.Chunk(tokens, model.Context) {
		for start := 0; start < len(window)-1; start += predictedAtOnce {
			end := min(start+predictedAtOnce, len(window)-1)
			err = cmp.Or(own.read(ctx, window, start, end), other.read(ctx, window, start, end))
			if err != nil {
				return Perplexity{}, err
			}
			for row, token := range window[start+1 : end+1] {
				score.Add(token, own.row(row), other.row(row))
			}
			progress(perplexityOf(&score))
		}
	}
	return perplexityOf(&score), nil
}

func perplexityOf(s *loop.Score) Perplexity {
	n := float64(s.Tokens)
	return Perplexity{Tokens: s.Tokens, Perplexity: math.Exp(s.Surprise / n), KL: max(s.Divergence/n, 0), Top1: float64(s.Agreed) / n}
}

// Predict scores each token of a text after those before it, with so many rivals. The first has no score.
func Predict(ctx context.Context, model *loop.Model, tokens []int, rivals int) ([]loop.Event, error) {
	err := mistake.InTokens(tokens, model.Vocabulary)
	if err != nil || len(tokens) == 0 {
		return nil, err
	}
	p, scorer := newPredictor(model), loop.NewScorer(model.Loop.Math())
	defer p.close()
	predictions := []loop.Event{{Token: loop.Candidate{ID: tokens[0]}}}
	for start := 0; start < len(tokens)-1; start += predictedAtOnce {
		end := min(start+predictedAtOnce, len(tokens)-1)
		err = p.read(ctx, tokens, start, end)
		if err != nil {
			return nil, err
		}
		for row, token := range tokens[start+1 : end+1] {
			scored, top := scorer.Score(token, p.row(row), rivals)
			predictions = append(predictions, loop.Event{Token: scored, Top: slices.Clone(top)})
		}
	}
	return predictions, nil
}

// predictedAtOnce keeps the products efficient and the logits small.
const predictedAtOnce = 128

// predictor gives the logits of a text, a part at a time. The zero value, for no model, gives none.
type predictor struct {
	sequence   *loop.Sequence
	vocabulary int
	logits     []float32
}

func newPredictor(model *loop.Model) *predictor {
	if model == nil {
		return &predictor{}
	}
	return &predictor{sequence: model.NewSequence(), vocabulary: model.Vocabulary}
}

// read takes a text's tokens from start up to end, after those before them.
func (p *predictor) read(ctx context.Context, text []int, start, end int) error {
	if p.sequence == nil {
		return nil
	}
	size := (end - start) * p.vocabulary
	p.logits = slices.Grow(p.logits[:0], size)[:size]
	p.sequence.Truncate(start)
	return p.sequence.Append(ctx, text[start:end], p.logits)
}

func (p *predictor) row(i int) []float32 { return p.logits[i*p.vocabulary:][:p.vocabulary] }

func (p *predictor) close() {
	if p.sequence != nil {
		p.sequence.Truncate(0)
	}
}
