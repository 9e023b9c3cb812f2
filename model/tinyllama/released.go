package tinyllama

import (
	"github.com/infer/infer/internal/family"
	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/network"
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/internal/source"
)

// The names in this file stay for the programs that use them. The engine does not.

// Model has no use outside package infer, whose own Model runs a decoder.
type Model struct{}

// Config is a checked description of a decoder.
type Config struct {
	Layers, Hidden, FeedForward, Vocabulary int
	Heads, KVHeads, HeadDim                 int
	// Context is the most positions that the model was built for.
	Context   int
	EndTokens []int

	tied bool
}

// Families lists the values of model_type that this package runs.
func Families() []string { return Family().ModelTypes }

// TinyLlama is the shape of TinyLlama-1.1B, without its end token.
func TinyLlama() Config {
	return Config{Layers: 22, Hidden: 2048, FeedForward: 5632, Vocabulary: 32000, Heads: 32, KVHeads: 4, HeadDim: 64, Context: 2048}
}

// ReadConfig reads a folder's config.json, and the end tokens of its generation_config.json.
func ReadConfig(dir string) (Config, error) {
	p, err := network.Read(source.Dir(dir), Family())
	if err != nil {
		return Config{}, err
	}
	return Config{
		Layers: p.Layers, Hidden: p.Hidden, FeedForward: p.FeedForward, Vocabulary: p.Vocabulary,
		Heads: p.Heads.Heads, KVHeads: p.Heads.KVHeads, HeadDim: p.Heads.Dim, Context: p.Positions, EndTokens: p.EndTokens, tied: p.Tied,
	}, nil
}

func (c Config) plan() *network.Plan {
	return &network.Plan{Blueprint: family.Blueprint{
		Layers: c.Layers, Hidden: c.Hidden, FeedForward: c.FeedForward, Vocabulary: c.Vocabulary,
		Heads: nn.Heads{Heads: c.Heads, KVHeads: c.KVHeads, Dim: c.HeadDim}, Causal: true, Gated: true, Tied: c.tied,
	}}
}

// Parameters is the number of weights in the model's matrices.
func (c Config) Parameters() int64 { return c.plan().Parameters() }

// CacheShape describes the model's pages of keys and values.
func (c Config) CacheShape() kv.Shape { return c.plan().CacheShape(c.Layers) }
