package infer

import (
	"context"

	"github.com/infer/infer/internal/tasks"
)

// Embedding is a text's vector.
type Embedding struct {
	Vector []float32
	// Tokens counts what the model read, special tokens included. Truncated says that the text had more.
	Tokens    int
	Truncated bool
}

// Embed returns a vector for each input, with the prompt, pooling and normalising that the model's
// sentence-transformers files ask for. A model without them gives the mean of its last hidden states.
func (m *Model) Embed(ctx context.Context, inputs ...Input) ([]Embedding, error) {
	read := func(inputs []tasks.Input) ([]tasks.Embedding, error) { return m.reader.Embed(ctx, inputs) }
	return perform(m, TaskEmbed, inputs, read, func(e tasks.Embedding) Embedding { return Embedding(e) })
}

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
	read := func(inputs []tasks.Input) ([]tasks.Classification, error) { return m.reader.Classify(ctx, inputs) }
	return perform(m, TaskClassify, inputs, read, func(c tasks.Classification) Classification {
		return Classification{convert(c.Labels, func(l tasks.Label) Label { return Label(l) }), c.Logits, c.Tokens, c.Truncated}
	})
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
	read := func([]tasks.Input) ([]tasks.Ranked, error) { return m.reader.Rerank(ctx, query, documents) }
	return perform(m, TaskRerank, nil, read, func(r tasks.Ranked) Ranked { return Ranked(r) })
}

// Filling is the likeliest tokens for a text's masks.
type Filling struct {
	// Masks has a list for each mask, best first.
	Masks [][]Guess
	// Tokens and Truncated are as in an [Embedding].
	Tokens    int
	Truncated bool
}

// Guess is a token that could stand at a mask. Its Score is a probability.
type Guess struct {
	ID    int     `json:"id"`
	Token string  `json:"token"`
	Score float32 `json:"score"`
	Logit float32 `json:"logit"`
}

// FillMask returns the topK likeliest tokens for each mask, which is written [MASK] or as the model's own mask token.
// Each input needs a mask, and one beyond the model's context is an ErrTooLong.
func (m *Model) FillMask(ctx context.Context, topK int, inputs ...Input) ([]Filling, error) {
	read := func(inputs []tasks.Input) ([]tasks.Filling, error) { return m.reader.FillMask(ctx, topK, inputs) }
	return perform(m, TaskFillMask, inputs, read, func(f tasks.Filling) Filling {
		guesses := func(mask []tasks.Guess) []Guess { return convert(mask, func(g tasks.Guess) Guess { return Guess(g) }) }
		return Filling{convert(f.Masks, guesses), f.Tokens, f.Truncated}
	})
}

// Tagging is the entities in a text.
type Tagging struct {
	Entities []Entity
	// Logits has a row for each token, special tokens included. It is nil if the text took more than one window.
	Logits [][]float32
	// Tokens counts what the model read in all windows, special tokens included.
	Tokens int
	// Truncated is always false, since windows cover the text.
	Truncated bool
}

// Entity is a run of tokens, or of words, with one label.
type Entity struct {
	Label string `json:"label"`
	// Text is the input from Start up to End, which count code points.
	Text  string `json:"text"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// ByteStart and ByteEnd are the same places in bytes, for slicing the input.
	ByteStart int `json:"-"`
	ByteEnd   int `json:"-"`
	// Score is the mean probability of the tokens' or words' labels.
	Score float32 `json:"score"`
}

// Tag finds the entities in each input, which must be a single text. It groups tokens as transformers does under the
// input's Aggregation, and leaves out those labelled "O". Nothing is cut: a long text is read in overlapping windows.
func (m *Model) Tag(ctx context.Context, inputs ...Input) ([]Tagging, error) {
	read := func(inputs []tasks.Input) ([]tasks.Tagging, error) { return m.reader.Tag(ctx, inputs) }
	return perform(m, TaskTag, inputs, read, func(t tasks.Tagging) Tagging {
		return Tagging{Entities: convert(t.Entities, func(e tasks.Entity) Entity { return Entity(e) }), Logits: t.Logits, Tokens: t.Tokens}
	})
}

// Answering is the answers that a text has to a question.
type Answering struct {
	// Answers come best first. There is at least one.
	Answers []Answer
	// Tokens counts what the model read in all windows, the question and special tokens included.
	Tokens int
}

// Answer is a slice of a text. An empty one says that the text has no answer.
type Answer struct {
	// Text is the input from Start up to End, which count code points.
	Text  string `json:"answer"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// ByteStart and ByteEnd are the same places in bytes, for slicing the input.
	ByteStart int `json:"-"`
	ByteEnd   int `json:"-"`
	// Score is a probability within one window. Those of the same words, in any letter case, place or window, are
	// added up, so it can be over 1.
	Score float32 `json:"score"`
}

// Answer finds up to topK answers to each input's Question in its Text, as transformers' question-answering pipeline
// does. Nothing is cut: a long text is read in overlapping windows of 384 tokens, or of the context if that is less.
func (m *Model) Answer(ctx context.Context, topK int, inputs ...Input) ([]Answering, error) {
	read := func(inputs []tasks.Input) ([]tasks.Answering, error) { return m.reader.Answer(ctx, topK, inputs) }
	return perform(m, TaskAnswer, inputs, read, func(a tasks.Answering) Answering {
		return Answering{convert(a.Answers, func(one tasks.Answer) Answer { return Answer(one) }), a.Tokens}
	})
}
