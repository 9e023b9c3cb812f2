package infer

import (
	"context"
	"slices"

	"github.com/infer/infer/internal/generate/loop"
)

// Logprob is a token with its log-probability.
type Logprob struct {
	ID int `json:"id"`
	// Token is the token's text, which can be part of a character.
	Token   string  `json:"token"`
	Logprob float32 `json:"logprob"`
}

// Prediction is a token, and the likeliest ones in its place.
type Prediction struct {
	Token Logprob
	Top   []Logprob
}

// Predictions scores each token of a text after those before it, with so many rivals. The first has nothing before it,
// and so no score.
func (m *Model) Predictions(ctx context.Context, tokens []int, top int) ([]Prediction, error) {
	sequence, err := m.NewSequence()
	if err == nil {
		err = m.checkTokens(tokens)
	}
	if err == nil {
		err = invalid(within("the number of log-probabilities", top, 0, maxLogprobs))
	}
	if err != nil || len(tokens) == 0 {
		return nil, err
	}
	defer sequence.Truncate(0)
	predictions := []Prediction{m.prediction(loop.Candidate{ID: tokens[0]}, nil)}
	scorer, logits := loop.NewScorer(&m.engine.host.Table.Math), make([]float32, min(predictedAtOnce, len(tokens))*m.info.Vocabulary)
	for part := range slices.Chunk(tokens[:len(tokens)-1], predictedAtOnce) {
		rows := logits[:len(part)*m.info.Vocabulary]
		err = sequence.Append(ctx, part, rows)
		if err != nil {
			return nil, err
		}
		for row := range slices.Chunk(rows, m.info.Vocabulary) {
			predictions = append(predictions, m.prediction(scorer.Score(tokens[len(predictions)], row, top)))
		}
	}
	return predictions, nil
}

func (m *Model) prediction(token loop.Candidate, top []loop.Candidate) Prediction {
	p := Prediction{Token: m.logprob(token)}
	for _, candidate := range top {
		p.Top = append(p.Top, m.logprob(candidate))
	}
	return p
}

func (m *Model) logprob(c loop.Candidate) Logprob {
	return Logprob{ID: c.ID, Token: m.tokenizer.inner.Piece(c.ID), Logprob: c.Score}
}
