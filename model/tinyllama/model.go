package tinyllama

import (
	"fmt"

	"github.com/infer/infer/internal/family"
	"github.com/infer/infer/internal/nn"
)

type body struct {
	heads   nn.Heads
	words   nn.Embedding
	rope    nn.RoPE
	layers  []layer
	norm    nn.Norm
	scratch nn.Activations
}

type layer struct {
	attentionNorm      nn.Norm
	qkv, output        nn.Linear
	queryNorm, keyNorm nn.Norm // Qwen3 only
	attention          nn.Attention
	feedForwardNorm    nn.Norm
	gateUp, down       nn.Linear
}

func (m *body) Forward(batch *nn.Batch) nn.Rows {
	x := m.scratch.Top(len(batch.Tokens))
	m.words.Lookup(x.Residual, batch.Tokens)
	m.rope.SetPositions(batch.Positions)
	for i := range m.layers {
		l := &m.layers[i]
		l.attentionNorm.Apply(x.Normed, x.Residual)
		l.qkv.Apply(x.QKV, x.Normed)
		if l.queryNorm != nil {
			queries, keys, _ := m.heads.Split(x.QKV)
			l.queryNorm.Apply(queries, queries)
			l.keyNorm.Apply(keys, keys)
		}
		m.rope.Apply(m.heads.QueriesAndKeys(x.QKV))
		l.attention.Apply(x.Mixed, x.QKV, batch)
		if i == len(m.layers)-1 {
			x = x.KeepWanted(batch)
		}
		l.output.AddTo(x.Residual, x.Mixed)

		l.feedForwardNorm.Apply(x.Normed, x.Residual)
		l.gateUp.Apply(x.Inner, x.Normed)
		l.down.AddTo(x.Residual, x.Inner)
	}
	m.norm.Apply(x.Normed, x.Residual)
	return x.Normed
}

func (s settings) build(load nn.Loader, parts family.Parts) family.Body {
	m := &body{heads: s.heads, words: parts.Words, rope: load.RoPE(s.rope.Spec(parts.Context))}
	for i := range parts.Layers {
		attention := nn.AttentionSpec{Heads: s.heads, Layer: i, Causal: true, Last: i == parts.Layers-1}
		m.layers = append(m.layers, s.buildLayer(load.At(fmt.Sprint("layers.", i)), attention))
	}
	m.norm = load.RMSNorm("norm", s.hidden, s.epsilon)
	m.scratch = load.Activations(s.hidden, s.heads, s.feedForward)
	return m
}

func (s settings) buildLayer(load nn.Loader, spec nn.AttentionSpec) layer {
	attention, mlp := load.At("self_attn"), load.At("mlp")
	queries, keys := s.heads.Heads*s.heads.Dim, s.heads.KVHeads*s.heads.Dim
	l := layer{
		attentionNorm: load.RMSNorm("input_layernorm", s.hidden, s.epsilon),
		qkv: load.Linear("qkv", nn.Identity,
			attention.Stored("q_proj", queries, s.hidden, s.qkvBias),
			attention.Stored("k_proj", keys, s.hidden, s.qkvBias),
			nn.Sensitive(attention.Stored("v_proj", keys, s.hidden, s.qkvBias))),
		attention:       load.Attention(spec),
		output:          load.Linear("attention output", nn.Identity, attention.Stored("o_proj", s.hidden, queries, s.outputBias)),
		feedForwardNorm: load.RMSNorm("post_attention_layernorm", s.hidden, s.epsilon),
		gateUp: load.Gated("gate and up", s.activation,
			mlp.Stored("gate_proj", s.feedForward, s.hidden, s.feedForwardBias),
			mlp.Stored("up_proj", s.feedForward, s.hidden, s.feedForwardBias)),
		down: load.Linear("down", nn.Identity, mlp.Stored("down_proj", s.hidden, s.feedForward, s.feedForwardBias)),
	}
	if s.headNorms {
		l.queryNorm = attention.RMSNorm("q_norm", s.heads.Dim, s.epsilon)
		l.keyNorm = attention.RMSNorm("k_norm", s.heads.Dim, s.epsilon)
	}
	return l
}
