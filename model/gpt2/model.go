package gpt2

import (
	"fmt"
	"math"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
)

type body struct {
	words     nn.Embedding
	positions nn.Rows
	layers    []layer
	norm      nn.Norm
	scratch   nn.Activations
}

type layer struct {
	attentionNorm, feedForwardNorm nn.Norm
	qkv, output, up, down          nn.Linear
	attention                      nn.Attention
}

func (m *body) Forward(batch *nn.Batch) nn.Rows {
	x := m.scratch.Top(len(batch.Tokens))
	m.words.Lookup(x.Residual, batch.Tokens)
	x.Residual.AddFrom(m.positions, batch.Positions)
	for i := range m.layers {
		l := &m.layers[i]
		l.attentionNorm.Apply(x.Normed, x.Residual)
		l.qkv.Apply(x.QKV, x.Normed)
		l.attention.Apply(x.Mixed, x.QKV, batch)
		if i == len(m.layers)-1 {
			x = x.KeepWanted(batch)
		}
		l.output.AddTo(x.Residual, x.Mixed)

		l.feedForwardNorm.Apply(x.Normed, x.Residual)
		l.up.Apply(x.Inner, x.Normed)
		l.down.AddTo(x.Residual, x.Inner)
	}
	m.norm.Apply(x.Normed, x.Residual)
	return x.Normed
}

func (s *settings) build(load nn.Loader, parts family.Parts) family.Body {
	m := &body{
		words:     parts.Words,
		positions: load.Table("wpe", s.Positions, s.Hidden),
		norm:      load.LayerNorm("ln_f", s.Hidden, s.Epsilon, true),
		scratch:   load.Activations(s.Hidden, s.heads, s.FeedForward),
	}
	for i := range parts.Layers {
		attention := nn.AttentionSpec{Heads: s.heads, Layer: i, Causal: true, Scale: s.scoreScale(i), Last: i == parts.Layers-1}
		m.layers = append(m.layers, s.buildLayer(load.At(fmt.Sprint("h.", i)), attention))
	}
	return m
}

func (s *settings) scoreScale(layer int) float32 {
	scale := 1.0
	if s.ScaleByHeadDim {
		scale /= math.Sqrt(float64(s.heads.Dim))
	}
	if s.ScaleByLayer {
		scale /= float64(layer + 1)
	}
	return float32(scale)
}

func (s *settings) buildLayer(load nn.Loader, attention nn.AttentionSpec) layer {
	fused := load.Transposed("attn.c_attn", 3*s.Hidden, s.Hidden)
	queriesAndKeys, values := nn.Outputs(fused, 0, 2*s.Hidden), nn.Outputs(fused, 2*s.Hidden, 3*s.Hidden)
	return layer{
		attentionNorm:   load.LayerNorm("ln_1", s.Hidden, s.Epsilon, true),
		qkv:             load.Linear("qkv", nn.Identity, queriesAndKeys, nn.Sensitive(values)),
		attention:       load.Attention(attention),
		output:          load.Linear("attention output", nn.Identity, load.Transposed("attn.c_proj", s.Hidden, s.Hidden)),
		feedForwardNorm: load.LayerNorm("ln_2", s.Hidden, s.Epsilon, true),
		up:              load.Linear("up", s.activation, load.Transposed("mlp.c_fc", s.FeedForward, s.Hidden)),
		down:            load.Linear("down", nn.Identity, load.Transposed("mlp.c_proj", s.Hidden, s.FeedForward)),
	}
}
