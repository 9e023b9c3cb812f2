package bert

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infer/infer/internal/modelfile"
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/kernels"
)

// Head is what turns the encoder's hidden states into an answer.
type Head int

// The heads, and the rows of output that each gives.
const (
	Pooler     Head = iota // a sentence vector for each text
	Classifier             // the labels' logits for each text
	Tagger                 // the labels' logits for each token
	MaskedLM               // the vocabulary's logits for each mask
)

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

	family     family
	epsilon    float32
	activation kernels.Activation
	padding    int
	tied       bool
}

// Base is the shape of BERT-base, with a head for six labels and one for masks.
func Base() Config {
	return Config{
		Layers: 12, Hidden: 768, Heads: 12, FeedForward: 3072, Vocabulary: 30522, Positions: 512, Segments: 2,
		Offered: []Head{Classifier, MaskedLM, Pooler}, Labels: numberedLabels(6), LabelScoring: Softmax,
		Sentence: meanPooling(), family: bertFamily(), epsilon: 1e-12, activation: kernels.GELU, tied: true,
	}
}

// Offers reports whether the model has a head.
func (c Config) Offers(head Head) bool { return slices.Contains(c.Offered, head) }

// Parameters is the number of weights in the encoder's matrices, without its heads.
func (c Config) Parameters() int64 {
	return int64(c.Hidden) * int64(c.Layers*(4*c.Hidden+2*c.FeedForward)+c.Vocabulary+c.Positions+c.Segments)
}

// configFile is config.json. A null leaves a field at its default.
type configFile struct {
	ModelType     string   `json:"model_type"`
	Architectures []string `json:"architectures"`
	Layers        int      `json:"num_hidden_layers"`
	Hidden        int      `json:"hidden_size"`
	Heads         int      `json:"num_attention_heads"`
	FeedForward   int      `json:"intermediate_size"`
	Activation    string   `json:"hidden_act"`
	Vocabulary    int      `json:"vocab_size"`
	Positions     int      `json:"max_position_embeddings"`
	PositionType  string   `json:"position_embedding_type"`
	Segments      int      `json:"type_vocab_size"`
	Epsilon       float32  `json:"layer_norm_eps"`
	Padding       int      `json:"pad_token_id"`
	Tied          bool     `json:"tie_word_embeddings"`
	IsDecoder     bool     `json:"is_decoder"`

	DistilLayers      int    `json:"n_layers"`
	DistilHidden      int    `json:"dim"`
	DistilHeads       int    `json:"n_heads"`
	DistilFeedForward int    `json:"hidden_dim"`
	DistilActivation  string `json:"activation"`

	Labels       map[int]string `json:"id2label"`
	LabelCount   int            `json:"num_labels"`
	Problem      string         `json:"problem_type"`
	CrossEncoder struct {
		Activation string `json:"activation_fn"`
	} `json:"sentence_transformers"`
	OlderCrossActivation string `json:"sbert_ce_default_activation_function"`
}

// Families lists the values of model_type that this package runs.
func Families() []string { return []string{"bert", "distilbert", "roberta", "xlm-roberta"} }

// ReadConfig reads a folder's config.json, and its sentence-transformers files if it has them.
func ReadConfig(dir string) (Config, error) {
	path := filepath.Join(dir, "config.json")
	// These are what transformers assumes for the keys that are left out.
	file := configFile{
		Layers: 12, Hidden: 768, Heads: 12, FeedForward: 3072, Activation: "gelu", Positions: 512,
		PositionType: "absolute", Segments: 2, Epsilon: 1e-12, Padding: 1, Tied: true, LabelCount: 2,
		DistilLayers: 6, DistilHidden: 768, DistilHeads: 12, DistilFeedForward: 3072, DistilActivation: "gelu",
	}
	if err := modelfile.ReadJSON(path, modelfile.MaxConfigBytes, &file); err != nil {
		return Config{}, err
	}
	sentence, err := readSentence(dir)
	if err != nil {
		return Config{}, err
	}
	config, err := file.resolve(sentence)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func (f configFile) resolve(sentence Sentence) (c Config, err error) {
	c = Config{
		Layers: f.Layers, Hidden: f.Hidden, Heads: f.Heads, FeedForward: f.FeedForward, Vocabulary: cmp.Or(f.Vocabulary, 30522),
		Positions: f.Positions, Segments: f.Segments, Sentence: sentence, epsilon: f.Epsilon, tied: f.Tied,
	}
	activation := f.Activation
	switch f.ModelType {
	case "bert":
		c.family = bertFamily()
	case "distilbert":
		c.family, activation = distilFamily(), f.DistilActivation
		c.Layers, c.Hidden, c.Heads, c.FeedForward = f.DistilLayers, f.DistilHidden, f.DistilHeads, f.DistilFeedForward
		c.Segments, c.epsilon = 0, 1e-12
	case "roberta":
		c.Vocabulary = cmp.Or(f.Vocabulary, 50265)
		fallthrough
	case "xlm-roberta":
		c.family, c.padding = robertaFamily(), f.Padding
		c.Positions -= c.firstPosition()
	default:
		return c, fmt.Errorf("model_type is %q, which is none of %q", f.ModelType, Families())
	}
	if f.PositionType != "absolute" {
		return c, fmt.Errorf("position_embedding_type is %q, and only \"absolute\" is supported", f.PositionType)
	}
	if f.IsDecoder {
		return c, errors.New("is_decoder is true, and a BERT that sees only earlier tokens is not supported")
	}
	if c.activation, err = nn.ParseActivation(activation); err != nil {
		return c, err
	}
	if err := f.resolveHeads(&c); err != nil {
		return c, err
	}
	return c, c.check()
}

// firstPosition is the row of the position table that a text starts at.
func (c Config) firstPosition() int {
	if c.family.skipsPadding {
		return c.padding + 1
	}
	return 0
}

func (f configFile) resolveHeads(c *Config) (err error) {
	savedAs := func(suffix string) bool {
		return slices.ContainsFunc(f.Architectures, func(class string) bool { return strings.HasSuffix(class, suffix) })
	}
	switch {
	case savedAs("ForSequenceClassification"):
		c.Offered = []Head{Classifier}
		if c.Labels, err = f.labels(); err == nil {
			c.LabelScoring = labelScoring(f.Problem, len(c.Labels))
		}
		if len(c.Labels) == 1 {
			c.RankScoring, err = rankScoring(cmp.Or(c.Sentence.rankActivation, f.CrossEncoder.Activation, f.OlderCrossActivation))
		}
	case savedAs("ForTokenClassification"):
		c.Offered = []Head{Tagger}
		c.Labels, err = f.labels()
	case savedAs("ForMaskedLM") || savedAs("ForPreTraining"):
		c.Offered = []Head{MaskedLM}
	}
	switch pools := len(c.Sentence.modes) > 0; {
	case pools && c.Sentence.Declared:
		c.Offered = slices.Insert(c.Offered, 0, Pooler)
	case pools:
		c.Offered = append(c.Offered, Pooler)
	case len(c.Offered) == 0:
		return errors.New("architectures names no head, and modules.json has no Pooling module: the model has no output")
	}
	return err
}

func (f configFile) labels() ([]string, error) {
	count := cmp.Or(len(f.Labels), f.LabelCount)
	if err := modelfile.CheckSize("num_labels", count, 1<<20); err != nil {
		return nil, err
	}
	labels := numberedLabels(count)
	for id, label := range f.Labels {
		if id < 0 || id >= count {
			return nil, fmt.Errorf("id2label has %d labels, so its ids must be from 0 to %d, not %d", count, count-1, id)
		}
		labels[id] = label
	}
	return labels, nil
}

func numberedLabels(count int) []string {
	labels := make([]string, count)
	for i := range labels {
		labels[i] = fmt.Sprint("LABEL_", i)
	}
	return labels
}

func (c Config) check() error {
	err := errors.Join(
		modelfile.CheckSize("num_hidden_layers", c.Layers, 1<<10),
		modelfile.CheckSize("hidden_size", c.Hidden, 1<<14),
		modelfile.CheckSize("num_attention_heads", c.Heads, 1<<10),
		modelfile.CheckSize("intermediate_size", c.FeedForward, 1<<17),
		modelfile.CheckSize("vocab_size", c.Vocabulary, 1<<22),
		modelfile.CheckSize("max_position_embeddings", c.Positions, 1<<17),
	)
	if c.family.segments != "" {
		err = errors.Join(err, modelfile.CheckSize("type_vocab_size", c.Segments, 1<<10))
	}
	switch {
	case err != nil:
		return err
	case c.Hidden%c.Heads != 0:
		return fmt.Errorf("hidden_size (%d) must be a multiple of num_attention_heads (%d)", c.Hidden, c.Heads)
	case c.padding < 0 || c.padding >= c.Vocabulary:
		return fmt.Errorf("pad_token_id is %d, which is outside the vocabulary", c.padding)
	case c.epsilon < 0:
		return fmt.Errorf("layer_norm_eps is %v, and cannot be negative", c.epsilon)
	}
	return c.Sentence.check(c.Hidden)
}
