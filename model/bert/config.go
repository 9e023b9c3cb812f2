// Package bert is the BERT encoder and its near twins, such as DistilBERT, RoBERTa, MPNet and ELECTRA. Programs run it
// through package infer.
package bert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
	"github.com/infer/infer/internal/load/modelfile"
)

// Family is the entry in the table of families.
func Family() family.Entry {
	return family.Entry{ModelTypes: slices.Sorted(maps.Keys(twins)), Configure: configure}
}

type configFile struct {
	family.Sizes
	Activation   string   `json:"hidden_act"`
	PositionType string   `json:"position_embedding_type"`
	Segments     int      `json:"type_vocab_size"`
	Epsilon      float32  `json:"layer_norm_eps"`
	Padding      int      `json:"pad_token_id"`
	Tied         bool     `json:"tie_word_embeddings"`
	Classes      []string `json:"architectures"`
	IsDecoder    bool     `json:"is_decoder"`

	DistilLayers      int    `json:"n_layers"`
	DistilHidden      int    `json:"dim"`
	DistilHeads       int    `json:"n_heads"`
	DistilFeedForward int    `json:"hidden_dim"`
	DistilActivation  string `json:"activation"`

	ElectraWordSize  int  `json:"embedding_size"`
	RemWordSize      int  `json:"input_embedding_size"`
	RemTransformSize int  `json:"output_embedding_size"`
	Buckets          int  `json:"relative_attention_num_buckets"` // MPNet's
	UsesTasks        bool `json:"use_task_id"`                    // ERNIE's
	Tasks            int  `json:"task_type_vocab_size"`
	IntegerOnly      bool `json:"quant_mode"` // I-BERT's
}

// settings are what the network is built from.
type settings struct {
	configFile
	twin
	heads      nn.Heads
	activation nn.Activation
	// These are the lengths of a word's vector, and of what the masked-LM head makes of a hidden state.
	wordSize, transformSize int
}

func configure(config family.Config) (*family.Blueprint, error) {
	s := bertSettings()
	twins[config.ModelType](&s)
	err := family.Decode(config, &s.configFile)
	if err != nil {
		return nil, err
	}
	s.adjust(&s)
	s.wordSize, s.transformSize = cmp.Or(s.wordSize, s.Hidden), cmp.Or(s.transformSize, s.Hidden)
	if s.segments == "" {
		s.Segments = 0
	}
	var headsErr, activationErr error
	s.heads, headsErr = family.EqualHeads(s.Hidden, s.Heads)
	s.activation, activationErr = nn.ParseActivation(s.Activation)
	b := s.blueprint()
	return b, cmp.Or(s.check(), headsErr, activationErr, b.Check(),
		modelfile.CheckSize("embedding_size", s.wordSize, 1<<17), modelfile.CheckSize("output_embedding_size", s.transformSize, 1<<17))
}

func (s settings) blueprint() *family.Blueprint {
	positions := s.Positions - s.firstPosition()
	transform := family.Step{
		Dense: s.transform, Outputs: s.transformSize, Biased: true, Activation: s.activation,
		Norm: s.transformNorm, NormBiased: true, Epsilon: s.Epsilon,
	}
	if s.transformsWithGELU {
		transform.Activation = nn.GELU
	}
	b := &family.Blueprint{
		Layers: s.Layers, Hidden: s.Hidden, FeedForward: s.FeedForward, Vocabulary: s.Vocabulary, Heads: s.heads,
		Positions: positions, Segments: s.Segments, TableRows: positions + s.Segments,
		Prefixes: []string{s.prefix, ""}, Landmark: "embeddings.position_embeddings.weight",
		Words: "embeddings.word_embeddings", WordSize: s.wordSize, Tied: s.Tied,
		Logits:     &family.Head{Steps: []family.Step{transform}, Output: s.decoder, Biased: true, SharedBias: s.tiedBias},
		Classifier: &family.Head{Pooling: nn.PoolFirst, Steps: []family.Step{s.summary}, Output: s.classifier, Biased: true},
		Tagger:     &family.Head{Output: "classifier", Biased: true},
		Build:      s.build,
	}
	if slices.Contains(s.Classes, "ElectraForPreTraining") { // a discriminator, which predicts no tokens
		b.Logits = nil
	}
	return b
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
	case s.IntegerOnly:
		return errors.New("quant_mode is true, and I-BERT's integer arithmetic is not supported")
	case s.offsetBiases != "" && s.Buckets < usedBuckets:
		return fmt.Errorf("relative_attention_num_buckets is %d, and must be at least %d", s.Buckets, usedBuckets)
	case s.tasks != "" && s.UsesTasks && s.Tasks < 1:
		return modelfile.CheckSize("task_type_vocab_size", s.Tasks, 1<<10)
	case s.skipsPadding && (s.Padding < 0 || s.Padding >= s.Vocabulary):
		return fmt.Errorf("pad_token_id is %d, which is outside the vocabulary", s.Padding)
	case s.segments != "" && (s.Segments < 1 || s.Segments > 1<<10):
		return modelfile.CheckSize("type_vocab_size", s.Segments, 1<<10)
	}
	return family.CheckEpsilon("layer_norm_eps", s.Epsilon)
}
