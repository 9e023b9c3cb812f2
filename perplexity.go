package infer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/infer/infer/internal/generate/loop"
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
	if len(tokens) < 2 || m.info.Context < 2 {
		return Perplexity{}, invalid(errors.New("perplexity needs a text and a context of at least two tokens"))
	}
	models := []*Model{m}
	if against := options.Against; against != nil {
		if against.info.Vocabulary != m.info.Vocabulary {
			return Perplexity{}, invalid(fmt.Errorf("%s and %s have different vocabularies", m.info.Name, against.info.Name))
		}
		models = append(models, against)
	}
	p := predictor{score: loop.Score{Math: &m.engine.host.Table.Math}, progress: options.Progress}
	for _, model := range models {
		sequence, err := model.NewSequence()
		if err = errors.Join(err, model.checkTokens(tokens)); err != nil {
			return Perplexity{}, err
		}
		defer sequence.Truncate(0)
		p.sequences, p.logits = append(p.sequences, sequence), append(p.logits, make([]float32, predictedAtOnce*m.info.Vocabulary))
	}
	for window := range slices.Chunk(tokens, m.info.Context) {
		if err := p.predict(ctx, window); err != nil {
			return Perplexity{}, err
		}
	}
	return p.result(), nil
}

// predictedAtOnce keeps the products efficient and the logits small.
const predictedAtOnce = 128

// predictor feeds a model, and its reference if it has one, the same tokens.
type predictor struct {
	sequences []*Sequence
	logits    [][]float32
	score     loop.Score
	progress  func(Perplexity)
}

func (p *predictor) predict(ctx context.Context, window []int) error {
	vocabulary := len(p.logits[0]) / predictedAtOnce
	for start := 0; start < len(window)-1; start += predictedAtOnce {
		tokens := window[start:min(start+predictedAtOnce, len(window)-1)]
		for i, sequence := range p.sequences {
			sequence.Truncate(start)
			if err := sequence.Append(ctx, tokens, p.logits[i][:len(tokens)*vocabulary]); err != nil {
				return err
			}
		}
		for row := range tokens {
			var reference []float32
			if len(p.logits) > 1 {
				reference = p.logits[1][row*vocabulary:][:vocabulary]
			}
			p.score.Add(window[start+row+1], p.logits[0][row*vocabulary:][:vocabulary], reference)
		}
		if p.progress != nil {
			p.progress(p.result())
		}
	}
	return nil
}

func (p *predictor) result() Perplexity {
	s, n := &p.score, float64(p.score.Tokens)
	return Perplexity{Tokens: s.Tokens, Perplexity: math.Exp(s.Surprise / n), KL: max(s.Divergence/n, 0), Top1: float64(s.Agreed) / n}
}
