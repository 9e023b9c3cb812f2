// Package deberta is the DeBERTa encoder, versions 2 and 3. Programs run it through package infer.
package deberta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
	"github.com/infer/infer/internal/load/modelfile"
)

// Family is the entry in the table of families. Version 3 has the model_type of version 2.
func Family() family.Entry {
	return family.Entry{ModelTypes: []string{"deberta-v2"}, Configure: configure}
}

type configFile struct {
	family.Sizes
	WordSize      int     `json:"embedding_size"`
	HeadDim       int     `json:"attention_head_size"`
	Activation    string  `json:"hidden_act"`
	AddsPositions bool    `json:"position_biased_input"`
	Segments      int     `json:"type_vocab_size"`
	Epsilon       float32 `json:"layer_norm_eps"`

	Relative         bool     `json:"relative_attention"`
	Terms            nameList `json:"pos_att_type"`
	Buckets          int      `json:"position_buckets"`
	Farthest         int      `json:"max_relative_positions"`
	BucketNorms      nameList `json:"norm_rel_ebd"`
	SharesProjection bool     `json:"share_att_key"`

	Taps                  int    `json:"conv_kernel_size"`
	ConvolutionGroups     int    `json:"conv_groups"`
	ConvolutionActivation string `json:"conv_act"`

	PoolerActivation string `json:"pooler_hidden_act"`
	LegacyHead       bool   `json:"legacy"`
	Tied             bool   `json:"tie_word_embeddings"`
}

// nameList is a list of names, or one string with bars between them.
type nameList []string

func (l *nameList) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*[]string)(l))
	}
	var joined string
	err := json.Unmarshal(text, &joined)
	for name := range strings.SplitSeq(strings.ToLower(joined), "|") {
		*l = append(*l, strings.TrimSpace(name))
	}
	return err
}

// settings are what the network is built from.
type settings struct {
	configFile
	heads                                               nn.Heads
	activation, convolutionActivation, poolerActivation nn.Activation
	// These are the terms of a score: content to position, and position to content.
	meetQueries, meetKeys bool
}

func configure(config family.Config) (*family.Blueprint, error) {
	s, err := readSettings(config)
	if err != nil {
		return nil, err
	}
	b := s.blueprint()
	return b, cmp.Or(b.Check(), s.check())
}

func readSettings(config family.Config) (settings, error) {
	// These are what transformers assumes for the keys that are left out.
	s := settings{configFile: configFile{
		Sizes:      family.Sizes{Layers: 24, Hidden: 1536, Heads: 24, FeedForward: 6144, Vocabulary: 128100, Positions: 512},
		Activation: "gelu", AddsPositions: true, Epsilon: 1e-7, ConvolutionGroups: 1, ConvolutionActivation: "tanh",
		PoolerActivation: "gelu", LegacyHead: true, Tied: true,
	}}
	err := family.Decode(config, &s.configFile)
	if err != nil {
		return s, err
	}
	if s.Farthest < 1 {
		s.Farthest = s.Positions
	}
	s.meetQueries, s.meetKeys = slices.Contains(s.Terms, "c2p"), slices.Contains(s.Terms, "p2c")
	var headsErr, activationErr, convolutionErr, poolerErr error
	s.heads, headsErr = family.EqualHeads(s.Hidden, s.Heads)
	s.activation, activationErr = nn.ParseActivation(s.Activation)
	s.convolutionActivation, convolutionErr = nn.ParseActivation(s.ConvolutionActivation)
	s.poolerActivation, poolerErr = nn.ParseActivation(s.PoolerActivation)
	return s, cmp.Or(headsErr, activationErr, convolutionErr, poolerErr)
}

func (s settings) check() error {
	switch {
	case s.WordSize != 0 && s.WordSize != s.Hidden:
		return fmt.Errorf("embedding_size is %d, and only hidden_size (%d) is supported", s.WordSize, s.Hidden)
	case s.HeadDim != 0 && s.HeadDim != s.heads.Dim:
		return fmt.Errorf("attention_head_size is %d, and the heads must share out hidden_size (%d)", s.HeadDim, s.Hidden)
	case s.Segments < 0 || s.Segments > 1<<10:
		return fmt.Errorf("type_vocab_size is %d, and must be from 0 to %d", s.Segments, 1<<10)
	case s.Taps > 0 && (s.Taps%2 == 0 || s.Taps > 63):
		return fmt.Errorf("conv_kernel_size is %d, and must be odd and below 64", s.Taps)
	case s.Taps > 0 && s.ConvolutionGroups != 1:
		return fmt.Errorf("conv_groups is %d, and only 1 is supported", s.ConvolutionGroups)
	case s.Relative && s.Buckets > 0 && (s.Buckets < 2 || s.Buckets/2 >= s.Farthest-1 || s.Buckets > nn.MaxPosition):
		return fmt.Errorf("position_buckets is %d, and half of it must be from 1 to max_relative_positions (%d) less 2", s.Buckets, s.Farthest)
	}
	return cmp.Or(modelfile.CheckSize("max_relative_positions", s.Farthest, nn.MaxPosition), family.CheckEpsilon("layer_norm_eps", s.Epsilon))
}

func (s settings) blueprint() *family.Blueprint {
	summary := family.Step{Dense: "pooler.dense", Biased: true, Activation: s.poolerActivation}
	b := &family.Blueprint{
		Layers: s.Layers, Hidden: s.Hidden, FeedForward: s.FeedForward, Vocabulary: s.Vocabulary, Heads: s.heads,
		Positions: s.Positions, Segments: s.Segments, TableRows: s.Segments,
		Prefixes: []string{"deberta", ""}, Landmark: "encoder.layer.0.attention.self.query_proj.weight",
		Words: "embeddings.word_embeddings", Tied: s.Tied || !s.LegacyHead,
		Logits:     s.maskHead(),
		Classifier: &family.Head{Pooling: nn.PoolFirst, Steps: []family.Step{summary}, Output: "classifier", Biased: true},
		Tagger:     &family.Head{Output: "classifier", Biased: true},
		Build:      s.build,
	}
	if s.AddsPositions {
		b.TableRows += s.Positions
	}
	if s.Relative {
		b.TableRows += 2 * s.bucketsEachWay()
	}
	return b
}

func (s settings) maskHead() *family.Head {
	transform, output, sharedBias := "lm_predictions.lm_head", "lm_predictions.lm_head", ""
	if s.LegacyHead {
		transform, output, sharedBias = "cls.predictions.transform", "cls.predictions.decoder", "cls.predictions.bias"
	}
	step := family.Step{
		Dense: transform + ".dense", Biased: true, Activation: s.activation,
		Norm: transform + ".LayerNorm", NormBiased: true, Epsilon: s.Epsilon,
	}
	return &family.Head{Steps: []family.Step{step}, Output: output, Biased: true, SharedBias: sharedBias}
}
