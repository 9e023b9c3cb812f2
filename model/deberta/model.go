package deberta

import (
	"fmt"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
)

type body struct {
	words               nn.Embedding
	positions, segments nn.Rows // with no rows, in a model that lacks them
	embeddingNorm       nn.Norm
	layers              []layer
	// Version 2 adds a convolution of the embeddings to what the first layer gives.
	convolution     *nn.Convolution
	convolutionNorm nn.Norm
	scratch         nn.Activations
}

type layer struct {
	qkv, output, up, down          nn.Linear
	attention                      nn.Attention
	attentionNorm, feedForwardNorm nn.Norm
}

func (m *body) Forward(batch *nn.Batch) nn.Rows {
	x := m.scratch.Top(len(batch.Tokens))
	m.embed(x.Residual, batch)
	var windows nn.Rows
	if m.convolution != nil {
		windows = m.convolution.Windows(x.Residual, batch)
	}
	for i := range m.layers {
		l := &m.layers[i]
		l.qkv.Apply(x.QKV, x.Residual)
		l.attention.Apply(x.Mixed, x.QKV, batch)
		if i == len(m.layers)-1 {
			x = x.KeepWanted(batch)
		}
		l.output.AddTo(x.Residual, x.Mixed)
		l.attentionNorm.Apply(x.Residual, x.Residual)

		l.up.Apply(x.Inner, x.Residual)
		l.down.AddTo(x.Residual, x.Inner)
		l.feedForwardNorm.Apply(x.Residual, x.Residual)

		if i == 0 && m.convolution != nil {
			if len(m.layers) == 1 {
				windows = windows.Keep(batch.Wanted)
			}
			m.convolution.AddTo(x.Residual, windows)
			m.convolutionNorm.Apply(x.Residual, x.Residual)
		}
	}
	return x.Residual
}

func (m *body) embed(out nn.Rows, batch *nn.Batch) {
	m.words.Lookup(out, batch.Tokens)
	if m.positions.Rows > 0 {
		out.AddFrom(m.positions, batch.Positions)
	}
	if m.segments.Rows > 0 {
		out.AddFrom(m.segments, batch.Segments)
	}
	m.embeddingNorm.Apply(out, out)
}

func (s settings) build(load nn.Loader, parts family.Parts) family.Body {
	embeddings, encoder := load.At("embeddings"), load.At("encoder")
	m := &body{
		words: parts.Words, embeddingNorm: s.norm(embeddings, "LayerNorm"),
		scratch: load.Activations(s.Hidden, s.heads, s.FeedForward),
	}
	if s.AddsPositions {
		m.positions = embeddings.Table("position_embeddings", s.Positions, s.Hidden)
	}
	if s.Segments > 0 {
		m.segments = embeddings.Table("token_type_embeddings", s.Segments, s.Hidden)
	}
	if s.Taps > 0 {
		m.convolution = encoder.Convolution("conv.conv", s.Hidden, s.Taps, s.convolutionActivation)
		m.convolutionNorm = s.norm(encoder, "conv.LayerNorm")
	}
	relative := s.loadRelative(encoder, parts.Context)
	for i := range parts.Layers {
		attention := nn.AttentionSpec{Heads: s.heads, Layer: i, Scale: s.scale(), Last: i == parts.Layers-1}
		m.layers = append(m.layers, s.buildLayer(encoder.At(fmt.Sprint("layer.", i)), attention, relative))
	}
	return m
}

func (s settings) buildLayer(load nn.Loader, attention nn.AttentionSpec, shared *nn.Relative) layer {
	self := load.At("attention.self")
	qkv := load.Linear("qkv", nn.Identity, s.square(self, "query_proj"), s.square(self, "key_proj"), nn.Sensitive(s.square(self, "value_proj")))
	attention.Relative = s.layerRelative(self, shared, qkv)
	return layer{
		qkv:             qkv,
		attention:       load.Attention(attention),
		output:          load.Linear("attention output", nn.Identity, s.square(load, "attention.output.dense")),
		attentionNorm:   s.norm(load, "attention.output.LayerNorm"),
		up:              load.Linear("up", s.activation, load.Stored("intermediate.dense", s.FeedForward, s.Hidden, true)),
		down:            load.Linear("down", nn.Identity, load.Stored("output.dense", s.Hidden, s.FeedForward, true)),
		feedForwardNorm: s.norm(load, "output.LayerNorm"),
	}
}

func (s settings) square(load nn.Loader, name string) nn.Stored {
	return load.Stored(name, s.Hidden, s.Hidden, true)
}

func (s settings) norm(load nn.Loader, name string) nn.Norm {
	return load.LayerNorm(name, s.Hidden, s.Epsilon, true)
}
