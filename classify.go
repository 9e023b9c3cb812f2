package infer

import (
	"cmp"
	"context"
	"slices"

	"github.com/infer/infer/internal/network"
)

// Classification is a text's labels.
type Classification struct {
	// Labels are all the model's, best first. Logits are in the model's own order.
	Labels []Label
	Logits []float32
	// Tokens and Truncated are as in an [Embedding].
	Tokens    int
	Truncated bool
}

// Label has a score that is raw for regression, a sigmoid for a multi-label or one-label model, and else a softmax.
type Label struct {
	Label string  `json:"label"`
	Score float32 `json:"score"`
}

// Classify scores the model's labels for each input.
func (m *Model) Classify(ctx context.Context, inputs ...Input) ([]Classification, error) {
	texts, err := m.encodeAll(ctx, TaskClassify, inputs, m.encode)
	if err != nil {
		return nil, err
	}
	c, results := m.plan, make([]Classification, len(texts))
	err = m.forward(ctx, network.TextLabels, texts, func(i int, logits []float32) {
		labels, score := make([]Label, len(logits)), c.LabelScoring.Scorer(logits)
		for id, logit := range logits {
			labels[id] = Label{c.Labels[id], score(logit)}
		}
		slices.SortStableFunc(labels, func(a, b Label) int { return cmp.Compare(b.Score, a.Score) })
		results[i] = Classification{labels, slices.Clone(logits), len(texts[i].Tokens), texts[i].truncated}
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// Ranked is a document's relevance to a query.
type Ranked struct {
	// Index is the document's place among those given.
	Index int
	// Score has been through the activation that the model's config names, by default a sigmoid.
	Score float32
	// Tokens and Truncated are as in an [Embedding], for the query and the document together.
	Tokens    int
	Truncated bool
}

// Rerank scores documents with a cross-encoder, and returns them best first. Equals keep their order.
func (m *Model) Rerank(ctx context.Context, query string, documents ...string) ([]Ranked, error) {
	pairs := make([]Input, len(documents))
	for i := range documents {
		pairs[i] = Input{Text: query, Pair: &documents[i]}
	}
	texts, err := m.encodeAll(ctx, TaskRerank, pairs, m.encode)
	if err != nil {
		return nil, err
	}
	results := make([]Ranked, len(texts))
	err = m.forward(ctx, network.TextLabels, texts, func(i int, logits []float32) {
		results[i] = Ranked{i, m.plan.RankScoring.Scorer(logits)(logits[0]), len(texts[i].Tokens), texts[i].truncated}
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(results, func(a, b Ranked) int { return cmp.Compare(b.Score, a.Score) })
	return results, nil
}
