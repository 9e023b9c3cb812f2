package bert

import (
	"slices"

	"github.com/infer/infer/internal/network"
	"github.com/infer/infer/internal/source"
	"github.com/infer/infer/internal/tokenizer"
)

// The names in this file stay for the programs that use them. The engine does not.

// Model has no use outside package infer, whose own Model runs an encoder.
type Model struct{}

// Head is what turns the encoder's hidden states into an answer.
type Head int

// The heads, and the rows of output that each gives.
const (
	Pooler     Head = iota // a sentence vector for each text
	Classifier             // the labels' logits for each text
	Tagger                 // the labels' logits for each token
	MaskedLM               // the vocabulary's logits for each mask
)

// Text is one sequence of a batch.
type Text struct {
	// Tokens has at least one id. Segments is nil, for all 0, or has an id for each token.
	Tokens, Segments []int
	// Masks are the places, in order, that the MaskedLM head predicts.
	Masks []int
	// Unpooled counts the tokens at the start, a prompt's, that the Pooler head does not average.
	Unpooled int
}

// Emit receives a row of a head's output, for the text with this index.
type Emit func(text int, row []float32)

// Scoring is a way from logits to scores.
type Scoring int

// The scorings.
const (
	Raw Scoring = iota
	Sigmoid
	Softmax
	Tanh
)

// Scorer returns the function that gives the score of any one of these logits.
func (s Scoring) Scorer(logits []float32) func(logit float32) float32 {
	return network.Scoring(s).Scorer(logits)
}

// Sentence is how a model turns a text into one vector, as its sentence-transformers files say.
type Sentence struct {
	// Declared is false for a model without modules.json, which gets plain mean pooling.
	Declared bool
	// MaxTokens is where texts are cut, or 0 if that is left to the tokenizer.
	MaxTokens int
	// Prompt goes before a text by default. Its tokens count in the pooling if PoolsPrompt is set.
	Prompt      string
	PoolsPrompt bool

	whole network.Sentence
}

func newSentence(s network.Sentence) Sentence {
	return Sentence{Declared: s.Declared, MaxTokens: s.MaxTokens, Prompt: s.Prompt, PoolsPrompt: s.PoolsPrompt, whole: s}
}

// Prepare does to a text what sentence-transformers does before it tokenizes.
func (s Sentence) Prepare(text string) string { return s.whole.Prepare(text) }

// Config is a checked description of an encoder.
type Config struct {
	Layers, Hidden, Heads, FeedForward, Vocabulary int
	// Positions is the most tokens that a text can have, and Segments the number of segment ids, 0 for none.
	Positions, Segments int
	// Offered lists the model's heads, the one that it was trained for first.
	Offered []Head
	Labels  []string
	// LabelScoring is how a classifier's logits become scores, and RankScoring how a cross-encoder's one logit does.
	LabelScoring, RankScoring Scoring
	Sentence                  Sentence
}

// Families lists the values of model_type that this package runs.
func Families() []string { return Family().ModelTypes }

// Base is the shape of BERT-base, with a head for six labels and one for masks.
func Base() Config {
	return Config{
		Layers: 12, Hidden: 768, Heads: 12, FeedForward: 3072, Vocabulary: 30522, Positions: 512, Segments: 2,
		Offered: []Head{Classifier, MaskedLM, Pooler}, Labels: network.NumberedLabels(6), LabelScoring: Softmax,
		Sentence: newSentence(network.MeanPooling()),
	}
}

// ReadConfig reads a folder's config.json, and its sentence-transformers files if it has them.
func ReadConfig(dir string) (Config, error) {
	p, err := network.Read(source.Dir(dir), Family())
	if err != nil {
		return Config{}, err
	}
	c := Config{
		Layers: p.Layers, Hidden: p.Hidden, Heads: p.Heads.Heads, FeedForward: p.FeedForward, Vocabulary: p.Vocabulary,
		Positions: p.Positions, Segments: p.Segments, Labels: p.Labels,
		LabelScoring: Scoring(p.LabelScoring), RankScoring: Scoring(p.RankScoring), Sentence: newSentence(p.Sentence),
	}
	for _, output := range p.Offered {
		head := slices.Index([]network.Output{network.Vectors, network.TextLabels, network.TokenLabels, network.MaskLogits}, output)
		if head >= 0 {
			c.Offered = append(c.Offered, Head(head))
		}
	}
	return c, nil
}

// Offers reports whether the model has a head.
func (c Config) Offers(head Head) bool { return slices.Contains(c.Offered, head) }

// Parameters is the number of weights in the encoder's matrices, without its heads.
func (c Config) Parameters() int64 {
	return int64(c.Hidden) * int64(c.Layers*(4*c.Hidden+2*c.FeedForward)+c.Vocabulary+c.Positions+c.Segments)
}

// Dimensions is the length of a sentence vector.
func (c Config) Dimensions() int { return c.Sentence.whole.Dimensions(c.Hidden) }

// TokenizerSettings are what an encoder needs of the tokenizer's settings files.
type TokenizerSettings struct {
	// MaxTokens is where transformers cuts a text.
	MaxTokens int
	// Mask is the mask token's spelling, or "" if the files name none.
	Mask string
}

// ReadTokenizerSettings reads a folder's tokenizer_config.json and special_tokens_map.json, if it has them.
func ReadTokenizerSettings(dir string) (TokenizerSettings, error) {
	settings, err := tokenizer.ReadSettings(dir)
	if err != nil {
		return TokenizerSettings{}, err
	}
	return TokenizerSettings{MaxTokens: settings.MaxTokens(), Mask: settings.NamedTokens()["mask_token"]}, nil
}
