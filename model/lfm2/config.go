// Package lfm2 is Liquid AI's LFM2, in which most layers mix tokens with a short convolution in place of attention.
// Programs run it through package infer.
package lfm2

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
	"github.com/infer/infer/internal/load/modelfile"
)

// Family is the entry in the table of families.
func Family() family.Entry {
	return family.Entry{ModelTypes: []string{"lfm2"}, Configure: configure}
}

const convolutionLayer family.LayerType = "conv"

type configFile struct {
	Layers          int               `json:"num_hidden_layers"`
	Hidden          int               `json:"hidden_size"`
	Vocabulary      int               `json:"vocab_size"`
	Heads           int               `json:"num_attention_heads"`
	KVHeads         int               `json:"num_key_value_heads"`
	HeadDim         int               `json:"head_dim"`
	Positions       int               `json:"max_position_embeddings"`
	Epsilon         float32           `json:"norm_eps"`
	Tied            bool              `json:"tie_word_embeddings"`
	EndTokens       family.TokenList  `json:"eos_token_id"`
	Taps            int               `json:"conv_L_cache"`
	ConvolutionBias bool              `json:"conv_bias"`
	LayerTypes      family.LayerTypes `json:"layer_types"`

	// The width of the feed-forward is worked out from these.
	StatedWidth   int      `json:"intermediate_size"`
	AdjustsWidth  bool     `json:"block_auto_adjust_ff_dim"`
	WidthFactor   *float64 `json:"block_ffn_dim_multiplier"`
	WidthMultiple int      `json:"block_multiple_of"`

	// The first checkpoints have these keys, which overrule the usual ones, and list their layers of attention.
	OriginalWidth   int   `json:"block_ff_dim"`
	OriginalTied    *bool `json:"tie_embedding"`
	AttentionLayers []int `json:"full_attn_idxs"`

	family.RoPEKeys
	family.CausalKey
}

// settings are what the network is built from.
type settings struct {
	configFile
	heads       nn.Heads
	feedForward int
	rotation    family.Rotation
}

func configure(config family.Config) (*family.Blueprint, error) {
	// These are what transformers assumes for the keys that are left out.
	s := &settings{configFile: configFile{
		Layers: 32, Hidden: 2560, Vocabulary: 65536, Heads: 32, KVHeads: 8, Positions: 128_000, Epsilon: 1e-5, Tied: true,
		EndTokens: family.TokenList{2}, Taps: 3, StatedWidth: 12288, AdjustsWidth: true, WidthFactor: new(1.0), WidthMultiple: 256,
		RoPEKeys: family.RoPEKeys{Theta: 1e6},
	}}
	err := family.Decode(config, &s.configFile)
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, err
	}
	var headsErr error
	s.heads, headsErr = family.EqualHeads(s.Hidden, s.Heads)
	s.heads.KVHeads = s.KVHeads
	s.feedForward = s.width()
	s.rotation, err = s.Resolve(s.heads.Dim, s.Positions)
	b := &family.Blueprint{
		Layers: s.Layers, Hidden: s.Hidden, FeedForward: s.feedForward, Vocabulary: s.Vocabulary, Heads: s.heads,
		Positions: s.rotation.Reach(s.Positions), Causal: true, EndTokens: s.EndTokens, State: s.state,
		Gated: true, MixerWeights: s.mixerWeights,
		Prefixes: []string{"model", ""}, Landmark: "embedding_norm.weight", Words: "embed_tokens", Tied: *cmp.Or(s.OriginalTied, &s.Tied),
		Logits: &family.Head{Output: "lm_head"}, Build: s.build,
	}
	return b, cmp.Or(headsErr, b.Check(), err)
}

func (f *configFile) check() error {
	if f.LayerTypes != nil && len(f.LayerTypes) != f.Layers {
		return fmt.Errorf("layer_types has %d entries, and num_hidden_layers is %d", len(f.LayerTypes), f.Layers)
	}
	for _, kind := range f.LayerTypes {
		if kind != family.FullAttention && kind != convolutionLayer {
			return fmt.Errorf("layer_types has %q, and only %s and %s are supported", kind, family.FullAttention, convolutionLayer)
		}
	}
	if f.HeadDim != 0 && f.HeadDim*f.Heads != f.Hidden {
		return fmt.Errorf("head_dim is %d, and only heads that add up to hidden_size are supported", f.HeadDim)
	}
	if f.Taps < 2 || f.Taps > nn.MaxTaps {
		return fmt.Errorf("conv_L_cache is %d, and must be from 2 to %d", f.Taps, nn.MaxTaps)
	}
	return cmp.Or(modelfile.CheckSize("block_multiple_of", f.WidthMultiple, 1<<20), f.CheckCausal(), family.CheckEpsilon("norm_eps", f.Epsilon))
}

func (f *configFile) width() int {
	width := cmp.Or(f.OriginalWidth, f.StatedWidth)
	if !f.AdjustsWidth {
		return width
	}
	width = 2 * width / 3
	if f.WidthFactor == nil {
		return width
	}
	width = int(*f.WidthFactor * float64(width))
	return (width + f.WidthMultiple - 1) / f.WidthMultiple * f.WidthMultiple
}

func (f *configFile) attends(layer int) bool {
	if f.LayerTypes != nil {
		return f.LayerTypes[layer] == family.FullAttention
	}
	return f.AttentionLayers == nil || slices.Contains(f.AttentionLayers, layer)
}

func (s *settings) state(layer int) nn.State {
	if s.attends(layer) {
		return s.heads.State(0)
	}
	return nn.ConvolutionState(s.Hidden, s.Taps)
}

func (s *settings) mixerWeights(layer int) int {
	if s.attends(layer) {
		return s.heads.Weights(s.Hidden)
	}
	return 4 * s.Hidden * s.Hidden
}
