// Package bert is the BERT encoder: BERT, DistilBERT, RoBERTa and XLM-RoBERTa. Programs run it through package infer.
package bert

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/infer/infer/internal/family"
	"github.com/infer/infer/internal/modelfile"
	"github.com/infer/infer/internal/nn"
)

// Family is the entry in the table of families.
func Family() family.Entry {
	return family.Entry{ModelTypes: []string{"bert", "distilbert", "roberta", "xlm-roberta"}, Configure: configure}
}

type configFile struct {
	Layers       int     `json:"num_hidden_layers"`
	Hidden       int     `json:"hidden_size"`
	Heads        int     `json:"num_attention_heads"`
	FeedForward  int     `json:"intermediate_size"`
	Activation   string  `json:"hidden_act"`
	Vocabulary   int     `json:"vocab_size"`
	Positions    int     `json:"max_position_embeddings"`
	PositionType string  `json:"position_embedding_type"`
	Segments     int     `json:"type_vocab_size"`
	Epsilon      float32 `json:"layer_norm_eps"`
	Padding      int     `json:"pad_token_id"`
	Tied         bool    `json:"tie_word_embeddings"`
	IsDecoder    bool    `json:"is_decoder"`

	DistilLayers      int    `json:"n_layers"`
	DistilHidden      int    `json:"dim"`
	DistilHeads       int    `json:"n_heads"`
	DistilFeedForward int    `json:"hidden_dim"`
	DistilActivation  string `json:"activation"`
}

// settings are what the network is built from.
type settings struct {
	configFile
	twin
	heads      nn.Heads
	activation nn.Activation
}

func configure(config family.Config) (*family.Blueprint, error) {
	// These are what transformers assumes for the keys that are left out.
	s := settings{configFile: configFile{
		Layers: 12, Hidden: 768, Heads: 12, FeedForward: 3072, Activation: "gelu", Positions: 512,
		PositionType: "absolute", Segments: 2, Epsilon: 1e-12, Padding: 1, Tied: true,
		DistilLayers: 6, DistilHidden: 768, DistilHeads: 12, DistilFeedForward: 3072, DistilActivation: "gelu",
	}}
	err := family.Decode(config, &s.configFile)
	if err != nil {
		return nil, err
	}
	switch config.ModelType {
	case "bert":
		s.twin = bertTwin()
	case "distilbert":
		s.twin, s.Activation = distilTwin(), s.DistilActivation
		s.Layers, s.Hidden, s.Heads, s.FeedForward = s.DistilLayers, s.DistilHidden, s.DistilHeads, s.DistilFeedForward
		s.Segments, s.Epsilon = 0, 1e-12
	case "roberta":
		s.twin, s.Vocabulary = robertaTwin(), cmp.Or(s.Vocabulary, 50265)
	case "xlm-roberta":
		s.twin = robertaTwin()
	}
	s.Vocabulary = cmp.Or(s.Vocabulary, 30522)
	var headsErr, activationErr error
	s.heads, headsErr = family.EqualHeads(s.Hidden, s.Heads)
	s.activation, activationErr = nn.ParseActivation(s.Activation)
	b := s.blueprint()
	return b, cmp.Or(s.check(), headsErr, activationErr, b.Check())
}

func (s settings) blueprint() *family.Blueprint {
	positions := s.Positions - s.firstPosition()
	transform := family.Step{
		Dense: s.transform, Biased: true, Activation: s.activation, Norm: s.transformNorm, NormBiased: true, Epsilon: s.Epsilon,
	}
	if s.transformsWithGELU {
		transform.Activation = nn.GELU
	}
	return &family.Blueprint{
		Layers: s.Layers, Hidden: s.Hidden, FeedForward: s.FeedForward, Vocabulary: s.Vocabulary, Heads: s.heads,
		Positions: positions, Segments: s.Segments, TableRows: positions + s.Segments,
		Prefixes: []string{s.prefix, ""}, Landmark: "embeddings.position_embeddings.weight",
		Words: "embeddings.word_embeddings", Tied: s.Tied,
		Logits:     &family.Head{Steps: []family.Step{transform}, Output: s.decoder, Biased: true, SharedBias: s.tiedBias},
		Classifier: &family.Head{Pooling: nn.PoolFirst, Steps: []family.Step{s.summary}, Output: s.classifier, Biased: true},
		Tagger:     &family.Head{Output: "classifier", Biased: true},
		Build:      s.build,
	}
}

// firstPosition is the row of the position table that a text starts at.
func (s settings) firstPosition() int {
	if s.skipsPadding {
		return s.Padding + 1
	}
	return 0
}

func (s settings) check() error {
	switch {
	case s.PositionType != "absolute":
		return fmt.Errorf("position_embedding_type is %q, and only \"absolute\" is supported", s.PositionType)
	case s.IsDecoder:
		return errors.New("is_decoder is true, and a BERT that sees only earlier tokens is not supported")
	case s.skipsPadding && (s.Padding < 0 || s.Padding >= s.Vocabulary):
		return fmt.Errorf("pad_token_id is %d, which is outside the vocabulary", s.Padding)
	case s.segments != "" && (s.Segments < 1 || s.Segments > 1<<10):
		return modelfile.CheckSize("type_vocab_size", s.Segments, 1<<10)
	}
	return family.CheckEpsilon("layer_norm_eps", s.Epsilon)
}
