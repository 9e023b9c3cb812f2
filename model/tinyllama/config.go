package tinyllama

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/infer/infer/internal/attention"
	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/modelfile"
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/kernels"
)

// Config is a checked description of a decoder.
type Config struct {
	Layers, Hidden, FeedForward, Vocabulary int
	Heads, KVHeads, HeadDim                 int
	// Context is the most positions that the model was built for, or its sliding window if that is less.
	Context   int
	EndTokens []int

	epsilon                              float32
	activation                           kernels.Activation
	rope                                 rope
	tied, headNorms                      bool
	qkvBias, outputBias, feedForwardBias bool
}

// TinyLlama is the shape of TinyLlama-1.1B, without its end token.
func TinyLlama() Config {
	return Config{
		Layers: 22, Hidden: 2048, FeedForward: 5632, Vocabulary: 32000, Heads: 32, KVHeads: 4, HeadDim: 64,
		Context: 2048, epsilon: 1e-5, activation: kernels.SiLU, rope: rope{Theta: 10000},
	}
}

// Parameters is the number of weights in the model's matrices.
func (c Config) Parameters() int64 {
	layer := int64(c.Hidden) * int64(2*(c.Heads+c.KVHeads)*c.HeadDim+3*c.FeedForward)
	embedding := int64(c.Hidden) * int64(c.Vocabulary)
	if !c.tied {
		embedding *= 2
	}
	return int64(c.Layers)*layer + embedding
}

func (c Config) heads() attention.Shape {
	return attention.Shape{Heads: c.Heads, KVHeads: c.KVHeads, Dim: c.HeadDim}
}

// CacheShape describes the model's pages of keys and values.
func (c Config) CacheShape() kv.Shape {
	return kv.Shape{Layers: c.Layers, Heads: c.KVHeads, BlockLen: c.heads().BlockLen()}
}

// configFile is config.json. A null leaves a plain field at its default, and clears a pointer.
type configFile struct {
	ModelType        string    `json:"model_type"`
	Layers           int       `json:"num_hidden_layers"`
	Hidden           int       `json:"hidden_size"`
	FeedForward      int       `json:"intermediate_size"`
	Vocabulary       int       `json:"vocab_size"`
	Heads            int       `json:"num_attention_heads"`
	KVHeads          *int      `json:"num_key_value_heads"`
	HeadDim          int       `json:"head_dim"`
	Positions        int       `json:"max_position_embeddings"`
	SlidingWindow    *int      `json:"sliding_window"`
	UseSlidingWindow bool      `json:"use_sliding_window"`
	Epsilon          float32   `json:"rms_norm_eps"`
	Activation       string    `json:"hidden_act"`
	Tied             bool      `json:"tie_word_embeddings"`
	AttentionBias    bool      `json:"attention_bias"`
	MLPBias          bool      `json:"mlp_bias"`
	EndTokens        tokenList `json:"eos_token_id"`
	RopeTheta        float64   `json:"rope_theta"`
	RopeScaling      rope      `json:"rope_scaling"`
	RopeParameters   rope      `json:"rope_parameters"`
	RotaryShare      float64   `json:"partial_rotary_factor"`
}

// Families lists the values of model_type that this package runs.
func Families() []string { return []string{"llama", "mistral", "qwen2", "qwen3"} }

// defaults are what transformers assumes for the keys that a family's config.json leaves out.
func defaults(family string) configFile {
	f := configFile{
		Layers: 32, Hidden: 4096, FeedForward: 11008, Vocabulary: 32000, Heads: 32, Positions: 2048,
		Epsilon: 1e-6, Activation: "silu", EndTokens: tokenList{2}, RopeTheta: 10000, RotaryShare: 1,
	}
	switch family {
	case "mistral":
		f.FeedForward, f.KVHeads, f.Positions, f.SlidingWindow, f.UseSlidingWindow = 14336, new(8), 131072, new(4096), true
	case "qwen3":
		f.HeadDim = 128
		fallthrough
	case "qwen2":
		f.FeedForward, f.Vocabulary, f.KVHeads, f.Positions, f.SlidingWindow = 22016, 151936, new(32), 32768, new(4096)
		f.EndTokens = nil
	}
	return f
}

// ReadConfig reads a folder's config.json, and the end tokens of its generation_config.json.
func ReadConfig(dir string) (Config, error) {
	path := filepath.Join(dir, "config.json")
	var file configFile
	if err := modelfile.ReadJSON(path, modelfile.MaxConfigBytes, &file); err != nil {
		return Config{}, err
	}
	file = defaults(file.ModelType)
	if err := modelfile.ReadJSON(path, modelfile.MaxConfigBytes, &file); err != nil {
		return Config{}, err
	}
	generation := struct {
		EndTokens tokenList `json:"eos_token_id"`
	}{file.EndTokens}
	err := modelfile.ReadJSON(filepath.Join(dir, "generation_config.json"), modelfile.MaxConfigBytes, &generation)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Config{}, err
	}
	file.EndTokens = generation.EndTokens
	config, err := file.resolve()
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func (f configFile) resolve() (c Config, err error) {
	if !slices.Contains(Families(), f.ModelType) {
		return c, fmt.Errorf("model_type is %q, which is none of %q", f.ModelType, Families())
	}
	c = Config{
		Layers: f.Layers, Hidden: f.Hidden, FeedForward: f.FeedForward, Vocabulary: f.Vocabulary,
		Heads: f.Heads, KVHeads: *cmp.Or(f.KVHeads, &f.Heads), HeadDim: cmp.Or(f.HeadDim, f.Hidden/max(f.Heads, 1)),
		Context: min(f.Positions, nn.MaxPosition), EndTokens: f.EndTokens, epsilon: f.Epsilon, tied: f.Tied,
	}
	switch f.ModelType {
	case "llama":
		c.qkvBias, c.outputBias, c.feedForwardBias = f.AttentionBias, f.AttentionBias, f.MLPBias
	case "qwen2":
		c.qkvBias = true
	case "qwen3":
		c.qkvBias, c.outputBias, c.headNorms = f.AttentionBias, f.AttentionBias, true
	}
	// Within its window, sliding attention is full attention.
	if f.UseSlidingWindow && f.SlidingWindow != nil {
		c.Context = min(c.Context, *f.SlidingWindow)
	}
	if c.activation, err = nn.ParseActivation(f.Activation); err != nil {
		return c, err
	}
	if c.rope, err = f.resolveRope(); err != nil {
		return c, err
	}
	return c, c.check()
}

func (c Config) check() error {
	err := errors.Join(
		modelfile.CheckSize("num_hidden_layers", c.Layers, 1<<10),
		modelfile.CheckSize("hidden_size", c.Hidden, 1<<17),
		modelfile.CheckSize("intermediate_size", c.FeedForward, 1<<20),
		modelfile.CheckSize("vocab_size", c.Vocabulary, 1<<22),
		modelfile.CheckSize("num_attention_heads", c.Heads, 1<<10),
		modelfile.CheckSize("num_key_value_heads", c.KVHeads, 1<<10),
		modelfile.CheckSize("head_dim", c.HeadDim, 1<<10),
		modelfile.CheckSize("max_position_embeddings (or sliding_window)", c.Context, nn.MaxPosition),
	)
	switch {
	case err != nil:
		return err
	case c.Heads%c.KVHeads != 0:
		return fmt.Errorf("num_attention_heads (%d) must be a multiple of num_key_value_heads (%d)", c.Heads, c.KVHeads)
	case c.HeadDim%2 != 0:
		return fmt.Errorf("head_dim is %d, and RoPE needs it even", c.HeadDim)
	case c.epsilon < 0:
		return fmt.Errorf("rms_norm_eps is %v, and cannot be negative", c.epsilon)
	}
	return nil
}

// tokenList is one id or a list of them.
type tokenList []int

func (l *tokenList) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	*l = make([]int, 1)
	if text[0] == '[' {
		return json.Unmarshal(text, (*[]int)(l))
	}
	return json.Unmarshal(text, &(*l)[0])
}
