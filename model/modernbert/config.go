// Package modernbert is the ModernBERT encoder. Programs run it through package infer.
package modernbert

import (
	"cmp"
	"fmt"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
	"github.com/infer/infer/internal/load/modelfile"
)

// Family is the entry in the table of families.
func Family() family.Entry {
	return family.Entry{ModelTypes: []string{"modernbert"}, Configure: configure}
}

type configFile struct {
	family.Sizes
	Activation      string  `json:"hidden_activation"`
	Epsilon         float32 `json:"norm_eps"`
	NormBias        bool    `json:"norm_bias"`
	AttentionBias   bool    `json:"attention_bias"`
	FeedForwardBias bool    `json:"mlp_bias"`

	LayerTypes  family.LayerTypes `json:"layer_types"`
	GlobalEvery int               `json:"global_attn_every_n_layers"`
	// A local layer sees LocalSpan tokens besides its own, which is Reach to each side.
	LocalSpan int  `json:"local_attention"`
	Reach     *int `json:"sliding_window"`

	family.RoPEKeys
	GlobalTheta float64 `json:"global_rope_theta"`
	LocalTheta  float64 `json:"local_rope_theta"`

	Tied           bool       `json:"tie_word_embeddings"`
	DecoderBias    bool       `json:"decoder_bias"`
	HeadBias       bool       `json:"classifier_bias"`
	HeadActivation string     `json:"classifier_activation"`
	Pooling        nn.Pooling `json:"classifier_pooling"`
}

// settings are what the network is built from.
type settings struct {
	configFile
	heads                      nn.Heads
	activation, headActivation nn.Activation
	windows                    []int
	global, local              family.Rotation
}

func configure(config family.Config) (*family.Blueprint, error) {
	// These are what transformers assumes for the keys that are left out.
	s := settings{configFile: configFile{
		Sizes:      family.Sizes{Layers: 22, Hidden: 768, Heads: 12, FeedForward: 1152, Vocabulary: 50368, Positions: 8192},
		Activation: "gelu", Epsilon: 1e-5, GlobalEvery: 3, LocalSpan: 128, GlobalTheta: 160_000, LocalTheta: 10_000,
		Tied: true, DecoderBias: true, HeadActivation: "gelu", Pooling: nn.PoolFirst,
	}}
	err := family.Decode(config, &s.configFile)
	if err != nil {
		return nil, err
	}
	if s.Reach != nil {
		s.LocalSpan = 2 * min(*s.Reach, nn.MaxPosition)
	}
	err = s.check()
	if err != nil {
		return nil, err
	}
	var headsErr, activationErr, headActivationErr, windowsErr, globalErr, localErr error
	s.heads, headsErr = family.EqualHeads(s.Hidden, s.Heads)
	s.activation, activationErr = nn.ParseActivation(s.Activation)
	s.headActivation, headActivationErr = nn.ParseActivation(s.HeadActivation)
	s.windows, windowsErr = s.LayerTypes.Windows(s.Layers, s.LocalSpan/2+1, func(layer int) bool { return layer%s.GlobalEvery != 0 })
	s.global, globalErr = s.Of(family.FullAttention, s.GlobalTheta).Resolve(s.heads.Dim, s.Positions)
	s.local, localErr = s.Of(family.SlidingAttention, s.LocalTheta).Resolve(s.heads.Dim, s.Positions)
	b := s.blueprint()
	return b, cmp.Or(headsErr, activationErr, headActivationErr, windowsErr, b.Check(), globalErr, localErr)
}

func (s settings) check() error {
	switch {
	case s.Pooling != nn.PoolFirst && s.Pooling != nn.PoolMean:
		return fmt.Errorf("classifier_pooling is %q, and must be \"cls\" or \"mean\"", s.Pooling)
	case s.LocalSpan < 0:
		return fmt.Errorf("local_attention is %d, and cannot be negative", s.LocalSpan)
	}
	return cmp.Or(modelfile.CheckSize("global_attn_every_n_layers", s.GlobalEvery, 1<<20), family.CheckEpsilon("norm_eps", s.Epsilon))
}

func (s settings) blueprint() *family.Blueprint {
	steps := []family.Step{{
		Dense: "head.dense", Biased: s.HeadBias, Activation: s.headActivation, Norm: "head.norm", NormBiased: s.NormBias, Epsilon: s.Epsilon,
	}}
	return &family.Blueprint{
		Layers: s.Layers, Hidden: s.Hidden, FeedForward: s.FeedForward, Vocabulary: s.Vocabulary, Heads: s.heads,
		Positions: s.Positions, Gated: true,
		Prefixes: []string{"model", ""}, Landmark: "final_norm.weight",
		Words: "embeddings.tok_embeddings", Tied: s.Tied,
		Logits:     &family.Head{Steps: steps, Output: "decoder", Biased: s.DecoderBias},
		Classifier: &family.Head{Pooling: s.Pooling, Steps: steps, Output: "classifier", Biased: true},
		Tagger:     &family.Head{Steps: steps, Output: "classifier", Biased: true},
		Build:      s.build,
	}
}
