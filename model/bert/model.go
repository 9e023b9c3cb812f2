// Package bert is the BERT encoder and its heads: BERT, DistilBERT, RoBERTa and XLM-RoBERTa.
// Programs run it through package infer, which supplies the runtime that it works with.
package bert

import (
	"context"
	"errors"
	"fmt"

	"github.com/infer/infer/internal/attention"
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
	"github.com/infer/infer/weights"
)

// Model is a loaded encoder.
type Model struct {
	config  Config
	runtime *nn.Runtime
	memory  []*nn.Memory
	closed  bool

	words               *nn.Embedding
	positions, segments tensor.Matrix
	embeddingNorm       *nn.Norm
	layers              []layer
	attention           *nn.Attention
	heads               map[Head]head

	scratch               activations
	tokens, lengths, kept []int
}

type layer struct {
	qkv, output, up, down          *nn.Linear
	attentionNorm, feedForwardNorm *nn.Norm
}

// activations have a row for each token of a batch.
type activations struct{ hidden, qkv, mixed, inner tensor.Matrix }

func (a activations) top(rows int) activations {
	top := func(m tensor.Matrix) tensor.Matrix { return m.SliceRows(0, rows) }
	return activations{top(a.hidden), top(a.qkv), top(a.mixed), top(a.inner)}
}

// Load packs a checkpoint's weights, for batches of up to maxTokens tokens.
func Load(ctx context.Context, runtime *nn.Runtime, c Config, source weights.Source, maxTokens int) (*Model, error) {
	load := runtime.NewLoader(ctx, source)
	encoder := load
	if prefixed := load.At(c.family.prefix); prefixed.Has("embeddings.position_embeddings.weight") {
		encoder = prefixed
	}
	m := &Model{config: c, runtime: runtime, heads: map[Head]head{}}
	for i := range c.Layers {
		m.layers = append(m.layers, loadLayer(encoder.At(fmt.Sprint(c.family.layers, ".", i)), c))
	}
	m.attention = load.Attention(attention.Shape{Heads: c.Heads, KVHeads: c.Heads, Dim: c.Hidden / c.Heads})
	m.scratch = activations{
		hidden: load.Scratch(maxTokens, c.Hidden),
		qkv:    load.Scratch(maxTokens, 3*c.Hidden),
		mixed:  load.Scratch(maxTokens, c.Hidden),
		inner:  load.Scratch(maxTokens, c.FeedForward),
	}
	m.loadEmbeddings(load, encoder.At("embeddings"))
	m.loadLabelHeads(load, encoder, maxTokens)
	err := m.keep(load)
	if err == nil && c.Offers(Pooler) {
		err = m.loadPooler(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// keep finishes a loader, and takes over its memory.
func (m *Model) keep(load nn.Loader) error {
	memory, err := load.Finish()
	if err == nil {
		m.memory = append(m.memory, memory)
	}
	return err
}

func loadLayer(load nn.Loader, c Config) layer {
	f := &c.family
	square := func(name string) kernels.Linear { return load.Stored(name, c.Hidden, c.Hidden, true) }
	return layer{
		qkv:             load.Linear("qkv", kernels.Identity, square(f.query), square(f.key), nn.Sensitive(square(f.value))),
		output:          load.Linear("attention output", kernels.Identity, square(f.output)),
		attentionNorm:   load.LayerNorm(f.attentionNorm, c.Hidden, c.epsilon),
		up:              load.Linear("up", c.activation, load.Stored(f.up, c.FeedForward, c.Hidden, true)),
		down:            load.Linear("down", kernels.Identity, load.Stored(f.down, c.Hidden, c.FeedForward, true)),
		feedForwardNorm: load.LayerNorm(f.feedForwardNorm, c.Hidden, c.epsilon),
	}
}

// loadEmbeddings also loads the masked-LM head, whose decoder is usually the table of words.
func (m *Model) loadEmbeddings(load, embeddings nn.Loader) {
	c, f := &m.config, &m.config.family
	table := func(name string, rows int) tensor.Matrix {
		return tensor.Matrix{Data: embeddings.Values(name+".weight", rows, c.Hidden), Rows: rows, Cols: c.Hidden, Stride: c.Hidden}
	}
	m.positions = table("position_embeddings", c.firstPosition()+c.Positions)
	if c.Segments > 0 {
		m.segments = table(f.segments, c.Segments)
	}
	m.embeddingNorm = embeddings.LayerNorm("LayerNorm", c.Hidden, c.epsilon)

	home, name := embeddings, "word_embeddings"
	if c.tied && !home.Has(name+".weight") && load.Has(f.decoder+".weight") {
		home, name = load, f.decoder
	}
	stored := home.Stored(name, c.Vocabulary, c.Hidden, false)
	// Many sentence-transformers models keep the architecture of the model that they began as, but not its head.
	fills := c.Offers(MaskedLM) && load.Has(f.transform+".weight")
	if fills && c.tied {
		stored.Bias = m.decoderBias(load)
	}
	words := load.Linear("logits", kernels.Identity, nn.Sensitive(stored))
	if m.words = words.Embedding(); fills {
		m.loadMaskedLM(load, words)
	}
}

// Has reports whether the checkpoint really has a head that its config offers.
func (m *Model) Has(head Head) bool { return m.heads[head] != nil }

// Close waits for the running pass, and frees the weights.
func (m *Model) Close() (err error) {
	return m.runtime.Pass(context.Background(), func() error {
		m.closed = true
		for _, memory := range m.memory {
			err = errors.Join(err, memory.Close())
		}
		return err
	})
}
