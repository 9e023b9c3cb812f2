// Package tinyllama is the Llama decoder: TinyLlama, SmolLM2, Llama 3, Mistral, Qwen2 and Qwen3.
// Programs run it through package infer, which supplies the runtime and the caches that it works with.
package tinyllama

import (
	"context"
	"fmt"

	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
	"github.com/infer/infer/weights"
)

// Model is a loaded decoder.
type Model struct {
	runtime *nn.Runtime
	memory  *nn.Memory

	embedding *nn.Embedding
	layers    []layer
	rope      *nn.RoPE
	attention *nn.Attention
	norm      *nn.Norm
	head      *nn.Linear

	scratch activations
	tokens  []int
}

type layer struct {
	attentionNorm      *nn.Norm
	qkv, output        *nn.Linear
	queryNorm, keyNorm *nn.Norm // Qwen3 only
	feedForwardNorm    *nn.Norm
	gateUp, down       *nn.Linear
}

// activations have a row for each token of a batch.
type activations struct{ residual, normed, qkv, mixed, inner tensor.Matrix }

func (a activations) top(rows int) activations {
	top := func(m tensor.Matrix) tensor.Matrix { return m.SliceRows(0, rows) }
	return activations{top(a.residual), top(a.normed), top(a.qkv), top(a.mixed), top(a.inner)}
}

// Load packs a checkpoint's weights, for batches of up to maxTokens tokens.
func Load(ctx context.Context, runtime *nn.Runtime, c Config, source weights.Source, maxTokens int) (*Model, error) {
	load := runtime.NewLoader(ctx, source)
	m := &Model{runtime: runtime, tokens: make([]int, 0, maxTokens)}
	for i := range c.Layers {
		m.layers = append(m.layers, loadLayer(load.At(fmt.Sprint("model.layers.", i)), c))
	}
	m.norm = load.RMSNorm("model.norm", c.Hidden, c.epsilon)
	m.embedding, m.head = loadVocabulary(load, c)
	m.rope = load.RoPE(c.rope.frequencies(c.HeadDim), maxTokens)
	m.attention = load.Attention(c.heads())
	m.scratch = activations{
		residual: load.Scratch(maxTokens, c.Hidden),
		normed:   load.Scratch(maxTokens, c.Hidden),
		qkv:      load.Scratch(maxTokens, (c.Heads+2*c.KVHeads)*c.HeadDim),
		mixed:    load.Scratch(maxTokens, c.Heads*c.HeadDim),
		inner:    load.Scratch(maxTokens, c.FeedForward),
	}
	var err error
	if m.memory, err = load.Finish(); err != nil {
		return nil, err
	}
	return m, nil
}

func loadLayer(load nn.Loader, c Config) layer {
	attention, mlp := load.At("self_attn"), load.At("mlp")
	l := layer{
		attentionNorm: load.RMSNorm("input_layernorm", c.Hidden, c.epsilon),
		qkv: load.Linear("qkv", kernels.Identity,
			attention.Stored("q_proj", c.Heads*c.HeadDim, c.Hidden, c.qkvBias),
			attention.Stored("k_proj", c.KVHeads*c.HeadDim, c.Hidden, c.qkvBias),
			nn.Sensitive(attention.Stored("v_proj", c.KVHeads*c.HeadDim, c.Hidden, c.qkvBias))),
		output: load.Linear("attention output", kernels.Identity,
			attention.Stored("o_proj", c.Hidden, c.Heads*c.HeadDim, c.outputBias)),
		feedForwardNorm: load.RMSNorm("post_attention_layernorm", c.Hidden, c.epsilon),
		gateUp: load.Gated("gate and up", c.activation,
			mlp.Stored("gate_proj", c.FeedForward, c.Hidden, c.feedForwardBias),
			mlp.Stored("up_proj", c.FeedForward, c.Hidden, c.feedForwardBias)),
		down: load.Linear("down", kernels.Identity, mlp.Stored("down_proj", c.Hidden, c.FeedForward, c.feedForwardBias)),
	}
	if c.headNorms {
		l.queryNorm = attention.RMSNorm("q_norm", c.HeadDim, c.epsilon)
		l.keyNorm = attention.RMSNorm("k_norm", c.HeadDim, c.epsilon)
	}
	return l
}

// loadVocabulary follows transformers: tied weights are stored once, under either name, and two copies are both used.
func loadVocabulary(load nn.Loader, c Config) (*nn.Embedding, *nn.Linear) {
	const input, output = "model.embed_tokens", "lm_head"
	stored := func(name string) kernels.Linear { return load.Stored(name, c.Vocabulary, c.Hidden, false) }
	head := func(name string) *nn.Linear {
		return load.Linear("logits", kernels.Identity, nn.Sensitive(stored(name)))
	}
	for _, names := range [][2]string{{input, output}, {output, input}} {
		if c.tied && !load.Has(names[1]+".weight") {
			shared := head(names[0])
			return shared.Embedding(), shared
		}
	}
	return load.Linear("embedding", kernels.Identity, stored(input)).Embedding(), head(output)
}

// Close frees the weights. No forward pass may be running, or follow.
func (m *Model) Close() error { return m.memory.Close() }
