// Package tinyllama is the Llama decoder: TinyLlama, SmolLM2, Llama 3, Mistral, Qwen2 and Qwen3.
// Programs run it through package infer.
package tinyllama

import (
	"cmp"
	"errors"

	"github.com/infer/infer/internal/family"
	"github.com/infer/infer/internal/nn"
)

// Family is the entry in the table of families.
func Family() family.Entry {
	return family.Entry{ModelTypes: []string{"llama", "mistral", "qwen2", "qwen3"}, Configure: configure}
}

type configFile struct {
	Layers           int              `json:"num_hidden_layers"`
	Hidden           int              `json:"hidden_size"`
	FeedForward      int              `json:"intermediate_size"`
	Vocabulary       int              `json:"vocab_size"`
	Heads            int              `json:"num_attention_heads"`
	KVHeads          *int             `json:"num_key_value_heads"`
	HeadDim          int              `json:"head_dim"`
	Positions        int              `json:"max_position_embeddings"`
	SlidingWindow    *int             `json:"sliding_window"`
	UseSlidingWindow bool             `json:"use_sliding_window"`
	Epsilon          float32          `json:"rms_norm_eps"`
	Activation       string           `json:"hidden_act"`
	Tied             bool             `json:"tie_word_embeddings"`
	AttentionBias    bool             `json:"attention_bias"`
	MLPBias          bool             `json:"mlp_bias"`
	EndTokens        family.TokenList `json:"eos_token_id"`
	family.RoPEKeys
}

// defaults are what transformers assumes for the keys that a config.json leaves out.
func defaults(modelType string) configFile {
	f := configFile{
		Layers: 32, Hidden: 4096, FeedForward: 11008, Vocabulary: 32000, Heads: 32, Positions: 2048,
		Epsilon: 1e-6, Activation: "silu", EndTokens: family.TokenList{2}, RoPEKeys: family.RoPEKeys{Theta: 10000},
	}
	switch modelType {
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

// settings are what the network is built from.
type settings struct {
	hidden, feedForward                  int
	heads                                nn.Heads
	epsilon                              float32
	activation                           nn.Activation
	rope                                 family.Rotation
	headNorms                            bool
	qkvBias, outputBias, feedForwardBias bool
}

func configure(config family.Config) (*family.Blueprint, error) {
	f := defaults(config.ModelType)
	err := family.Decode(config, &f)
	if err != nil {
		return nil, err
	}
	s := settings{
		hidden: f.Hidden, feedForward: f.FeedForward, epsilon: f.Epsilon,
		heads: nn.Heads{Heads: f.Heads, KVHeads: *cmp.Or(f.KVHeads, &f.Heads), Dim: cmp.Or(f.HeadDim, f.Hidden/max(f.Heads, 1))},
	}
	switch config.ModelType {
	case "llama":
		s.qkvBias, s.outputBias, s.feedForwardBias = f.AttentionBias, f.AttentionBias, f.MLPBias
	case "qwen2":
		s.qkvBias = true
	case "qwen3":
		s.qkvBias, s.outputBias, s.headNorms = f.AttentionBias, f.AttentionBias, true
	}
	var activationErr, ropeErr error
	s.activation, activationErr = nn.ParseActivation(f.Activation)
	s.rope, ropeErr = f.Resolve(s.heads.Dim, f.Positions)

	b := &family.Blueprint{
		Layers: f.Layers, Hidden: f.Hidden, FeedForward: f.FeedForward, Vocabulary: f.Vocabulary, Heads: s.heads,
		Positions: min(f.Positions, nn.MaxPosition), Causal: true, EndTokens: f.EndTokens, Gated: true,
		Prefixes: []string{"model", ""}, Landmark: "norm.weight", Words: "embed_tokens", Tied: f.Tied,
		Logits: &family.Head{Output: "lm_head"}, Build: s.build,
	}
	// Within its window, sliding attention is full attention.
	if f.UseSlidingWindow && f.SlidingWindow != nil {
		b.Positions = min(b.Positions, *f.SlidingWindow)
	}
	return b, cmp.Or(b.Check(), errors.Join(activationErr, ropeErr, family.CheckEpsilon("rms_norm_eps", f.Epsilon)))
}
