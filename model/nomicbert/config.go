// Package nomicbert is the nomic-bert encoder: BERT with RoPE and a gated feed-forward layer. Programs run it through
// package infer.
package nomicbert

import (
	"cmp"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
	"github.com/infer/infer/internal/load/modelfile"
)

// Family is the entry in the table of families.
func Family() family.Entry {
	return family.Entry{ModelTypes: []string{"nomic_bert"}, Configure: configure}
}

// configFile is config.json as transformers spells it.
type configFile struct {
	family.Sizes
	HeadDim    int     `json:"head_dim"`
	Activation string  `json:"hidden_act"`
	Segments   int     `json:"type_vocab_size"`
	Epsilon    float32 `json:"layer_norm_eps"`
	Tied       bool    `json:"tie_word_embeddings"`
	family.RoPEKeys
}

// settings are what the network is built from.
type settings struct {
	configFile
	heads      nn.Heads
	activation nn.Activation
	rotation   family.Rotation
}

func configure(config family.Config) (*family.Blueprint, error) {
	// These are what transformers assumes for the keys that are left out.
	s := settings{configFile: configFile{
		Sizes:      family.Sizes{Layers: 12, Hidden: 768, Heads: 12, FeedForward: 3072, Vocabulary: 30528, Positions: 2048},
		Activation: "silu", Segments: 2, Epsilon: 1e-12, Tied: true, RoPEKeys: family.RoPEKeys{Theta: 1000},
	}}
	original, err := readOriginal(config, &s.configFile)
	if err == nil {
		err = family.Decode(config, &s.configFile)
	}
	if err != nil {
		return nil, err
	}
	original.avoidDynamicRoPE(&s.configFile)

	var headsErr, activationErr, rotationErr error
	s.heads, headsErr = family.EqualHeads(s.Hidden, s.Heads)
	s.heads.Dim = cmp.Or(s.HeadDim, s.heads.Dim)
	s.activation, activationErr = nn.ParseActivation(s.Activation)
	s.rotation, rotationErr = s.Resolve(s.heads.Dim, s.Positions)
	b := s.blueprint()
	if original.alone() { // Nomic's own code has other heads than transformers
		b.Logits, b.Classifier, b.Tagger = nil, nil, nil
	}
	return b, cmp.Or(headsErr, activationErr, b.Check(), rotationErr,
		modelfile.CheckSize("type_vocab_size", s.Segments, 1<<10), family.CheckEpsilon("layer_norm_eps", s.Epsilon))
}

func (s settings) blueprint() *family.Blueprint {
	transform := family.Step{
		Dense: "cls.predictions.transform.dense", Biased: true, Activation: s.activation,
		Norm: "cls.predictions.transform.layer_norm", NormBiased: true, Epsilon: s.Epsilon,
	}
	summary := family.Step{Dense: "pooler.dense", InBody: true, Biased: true, Activation: nn.Tanh}
	return &family.Blueprint{
		Layers: s.Layers, Hidden: s.Hidden, FeedForward: s.FeedForward, Vocabulary: s.Vocabulary, Heads: s.heads,
		Positions: s.Positions, Segments: s.Segments, Gated: true, TableRows: s.Segments,
		Prefixes: []string{"", "nomic_bert", "bert"}, Landmark: "embeddings.token_type_embeddings.weight",
		Words: "embeddings.word_embeddings", Tied: s.Tied,
		Logits: &family.Head{
			Steps: []family.Step{transform}, Output: "cls.predictions.decoder", Biased: true, SharedBias: "cls.predictions.bias",
		},
		Classifier: &family.Head{Pooling: nn.PoolFirst, Steps: []family.Step{summary}, Output: "classifier", Biased: true},
		Tagger:     &family.Head{Output: "classifier", Biased: true},
		Build:      s.build,
	}
}
