package infer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/infer/infer/internal/load/network"
)

// Classification is a text's labels.
type Classification struct {
	// Labels are all the model's, or all the input's, best first.
	Labels []Label
	// Logits are in the model's own order. For an input's labels, they are those for one hypothesis after another.
	Logits []float32
	// Tokens and Truncated are as in an [Embedding], for all hypotheses together.
	Tokens    int
	Truncated bool
}

// Label has a score that is raw for regression, a sigmoid for a multi-label or one-label model, and else a softmax.
type Label struct {
	Label string  `json:"label"`
	Score float32 `json:"score"`
}

// Classify scores the model's labels for each input, or the input's own Labels as transformers' zero-shot pipeline does.
func (m *Model) Classify(ctx context.Context, inputs ...Input) ([]Classification, error) {
	texts, err := m.encodeAll(ctx, TaskClassify, inputs, m.encodeForLabels)
	if err != nil {
		return nil, err
	}
	results := make([]Classification, len(texts))
	err = m.forwardParts(ctx, network.TextLabels, texts, func(i int, part encoded, logits [][]float32) {
		r := &results[i]
		r.Logits = append(r.Logits, logits[0]...)
		r.Tokens += len(part.Tokens)
		r.Truncated = r.Truncated || part.truncated
	})
	if err != nil {
		return nil, err
	}
	for i, input := range inputs {
		results[i].Labels = m.scoreLabels(input, results[i].Logits)
	}
	return results, nil
}

func (m *Model) encodeForLabels(ctx context.Context, input Input) (encoded, error) {
	sentence := &m.plan.Sentence
	isCrossEncoder := sentence.Declared && !m.info.Can(TaskEmbed)
	switch {
	case input.Labels != nil && isCrossEncoder && (sentence.Prompt != "" || m.chatForm != nil):
		return encoded{}, invalid(errors.New("labels of your own are not supported in a model with a prompt or a chat template: give each hypothesis as a pair"))
	case input.Labels != nil:
		return m.encodeZeroShot(ctx, input)
	case isCrossEncoder:
		return m.encodeAfter(ctx, sentence.Prompt, input)
	}
	return m.encode(ctx, input)
}

func (m *Model) encodeForRank(ctx context.Context, input Input) (encoded, error) {
	if m.plan.SentenceErr != nil {
		return encoded{}, m.plan.SentenceErr
	}
	return m.encodeForLabels(ctx, input)
}

func (m *Model) scoreLabels(input Input, logits []float32) []Label {
	if input.Labels != nil {
		return bestFirst(input.Labels, m.zeroShotScores(logits, input.MultiLabel))
	}
	return bestFirst(m.plan.Labels, scoresOf(logits, m.plan.LabelScoring))
}

func bestFirst(names []string, scores []float32) []Label {
	labels := make([]Label, len(names))
	for i, name := range names {
		labels[i] = Label{name, scores[i]}
	}
	slices.SortStableFunc(labels, func(a, b Label) int { return cmp.Compare(b.Score, a.Score) })
	return labels
}

func scoresOf(logits []float32, scoring network.Scoring) []float32 {
	scores, score := make([]float32, len(logits)), scoring.Scorer(logits)
	for i, logit := range logits {
		scores[i] = score(logit)
	}
	return scores
}

func softmax(logits []float32) []float32 { return scoresOf(logits, network.Softmax) }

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
	texts, err := m.encodeAll(ctx, TaskRerank, pairs, m.encodeForRank)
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
