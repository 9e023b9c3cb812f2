package tinyllama

import (
	"context"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/tensor"
)

// Forward extends each span's sequence by its tokens, and fills a row of logits for each output, span after span.
// If ctx ends, it gives up before the next layer and leaves the sequences as they were.
func (m *Model) Forward(ctx context.Context, spans []kv.Span, logits tensor.Matrix) error {
	return m.runtime.Pass(ctx, func() error {
		x := m.embed(spans)
		for i := range m.layers {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			x = m.runLayer(i, x, spans)
		}
		m.norm.Apply(x.normed, x.residual)
		m.head.Apply(logits, x.normed)
		for _, span := range spans {
			span.Cache.Advance(len(span.Tokens))
		}
		return nil
	})
}

func (m *Model) embed(spans []kv.Span) activations {
	m.tokens = m.tokens[:0]
	for _, span := range spans {
		for i, token := range span.Tokens {
			m.rope.SetPosition(len(m.tokens), span.Cache.Len()+i)
			m.tokens = append(m.tokens, token)
		}
	}
	x := m.scratch.top(len(m.tokens))
	m.embedding.Apply(x.residual, m.tokens)
	return x
}

func (m *Model) runLayer(i int, x activations, spans []kv.Span) activations {
	l, last := &m.layers[i], i == len(m.layers)-1

	l.attentionNorm.Apply(x.normed, x.residual)
	l.qkv.Apply(x.qkv, x.normed)
	heads := m.attention.Split(x.mixed, x.qkv)
	if l.queryNorm != nil {
		l.queryNorm.Apply(heads.Q, heads.Q)
		l.keyNorm.Apply(heads.K, heads.K)
	}
	m.rope.Apply(x.qkv.SliceCols(0, heads.Q.Cols+heads.K.Cols))
	m.attention.Causal(heads, spans, i, last)
	if last {
		x = keepOutputs(x, spans) // the other tokens have stored their last keys and values
	}
	l.output.AddTo(x.residual, x.mixed)

	l.feedForwardNorm.Apply(x.normed, x.residual)
	l.gateUp.Apply(x.inner, x.normed)
	l.down.AddTo(x.residual, x.inner)
	return x
}

// keepOutputs moves the rows that need logits to the top of the residual stream, and drops the rest.
func keepOutputs(x activations, spans []kv.Span) activations {
	kept, end := 0, 0
	for _, span := range spans {
		end += len(span.Tokens)
		for row := end - span.Outputs; row < end; row++ {
			copy(x.residual.Row(kept), x.residual.Row(row))
			kept++
		}
	}
	return x.top(kept)
}
