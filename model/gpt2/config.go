// Package gpt2 is the GPT-2 decoder. Programs run it through package infer.
package gpt2

import (
	"cmp"
	"errors"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
)

// Family is the entry in the table of families.
func Family() family.Entry {
	return family.Entry{ModelTypes: []string{"gpt2"}, Configure: configure}
}

type configFile struct {
	Layers         int              `json:"n_layer"`
	Hidden         int              `json:"n_embd"`
	Heads          int              `json:"n_head"`
	Positions      int              `json:"n_positions"`
	FeedForward    int              `json:"n_inner"`
	Vocabulary     int              `json:"vocab_size"`
	Activation     string           `json:"activation_function"`
	Epsilon        float32          `json:"layer_norm_epsilon"`
	ScaleByHeadDim bool             `json:"scale_attn_weights"`
	ScaleByLayer   bool             `json:"scale_attn_by_inverse_layer_idx"`
	CrossAttention bool             `json:"add_cross_attention"`
	Tied           bool             `json:"tie_word_embeddings"`
	EndTokens      family.TokenList `json:"eos_token_id"`
	family.CausalKey

	// The other families' names for the sizes overrule GPT-2's own.
	UsualLayers    int `json:"num_hidden_layers"`
	UsualHidden    int `json:"hidden_size"`
	UsualHeads     int `json:"num_attention_heads"`
	UsualPositions int `json:"max_position_embeddings"`
}

// settings are what the network is built from.
type settings struct {
	configFile
	heads      nn.Heads
	activation nn.Activation
}

func configure(config family.Config) (*family.Blueprint, error) {
	// These are what transformers assumes for the keys that are left out.
	s := &settings{configFile: configFile{
		Layers: 12, Hidden: 768, Heads: 12, Positions: 1024, Vocabulary: 50257, Activation: "gelu_new", Epsilon: 1e-5,
		ScaleByHeadDim: true, Tied: true, EndTokens: family.TokenList{50256},
	}}
	err := family.Decode(config, &s.configFile)
	if err != nil {
		return nil, err
	}
	if s.CrossAttention {
		return nil, errors.New("add_cross_attention is true, and a decoder that reads an encoder's states is not supported")
	}
	s.Layers, s.Hidden = cmp.Or(s.UsualLayers, s.Layers), cmp.Or(s.UsualHidden, s.Hidden)
	s.Heads, s.Positions = cmp.Or(s.UsualHeads, s.Heads), cmp.Or(s.UsualPositions, s.Positions)
	s.FeedForward = cmp.Or(s.FeedForward, 4*s.Hidden)
	var headsErr, activationErr error
	s.heads, headsErr = family.EqualHeads(s.Hidden, s.Heads)
	s.activation, activationErr = nn.ParseActivation(s.Activation)

	b := &family.Blueprint{
		Layers: s.Layers, Hidden: s.Hidden, FeedForward: s.FeedForward, Vocabulary: s.Vocabulary, Heads: s.heads,
		Positions: s.Positions, Causal: true, EndTokens: s.EndTokens, State: family.AttentionStates(s.heads, nil), TableRows: s.Positions,
		Prefixes: []string{"transformer", ""}, Landmark: "wpe.weight", Words: "wte", Tied: s.Tied,
		Logits: &family.Head{Output: "lm_head"}, Build: s.build,
	}
	return b, cmp.Or(headsErr, activationErr, b.Check(), s.CheckCausal(), family.CheckEpsilon("layer_norm_epsilon", s.Epsilon))
}
