package bert

import (
	"context"

	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/tensor"
)

// Text is one sequence of a batch.
type Text struct {
	// Tokens has at least one id. Segments is nil, for all 0, or has an id for each token.
	Tokens, Segments []int
	// Masks are the places, in order, that the MaskedLM head predicts.
	Masks []int
	// Unpooled counts the tokens at the start, a prompt's, that the Pooler head does not average.
	Unpooled int
}

// Emit receives a row of a head's output, for the text with this index. The row is valid only during the call.
type Emit func(text int, row []float32)

// Forward runs a batch through the encoder and a head that the model has, and emits the rows of output in order.
// If ctx ends, it gives up before the next layer.
func (m *Model) Forward(ctx context.Context, texts []Text, which Head, emit Emit) error {
	head := m.heads[which]
	return m.runtime.Pass(ctx, func() error {
		if m.closed {
			return nn.ErrClosed
		}
		x := m.embed(texts)
		for i := range m.layers {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			l := &m.layers[i]
			l.qkv.Apply(x.qkv, x.hidden)
			m.attention.Bidirectional(m.attention.Split(x.mixed, x.qkv), m.lengths)
			if i == len(m.layers)-1 {
				x = m.keepNeeded(x, texts, head) // the other tokens have given their last keys and values
			}
			l.output.AddTo(x.hidden, x.mixed)
			l.attentionNorm.Apply(x.hidden, x.hidden)

			l.up.Apply(x.inner, x.hidden)
			l.down.AddTo(x.hidden, x.inner)
			l.feedForwardNorm.Apply(x.hidden, x.hidden)
		}
		head.apply(x, texts, emit)
		return nil
	})
}

func (m *Model) embed(texts []Text) activations {
	m.tokens, m.lengths = m.tokens[:0], m.lengths[:0]
	for _, text := range texts {
		m.tokens, m.lengths = append(m.tokens, text.Tokens...), append(m.lengths, len(text.Tokens))
	}
	x := m.scratch.top(len(m.tokens))
	m.words.Apply(x.hidden, m.tokens)
	row := 0
	for _, text := range texts {
		m.addPlaces(x.hidden.SliceRows(row, row+len(text.Tokens)), text)
		row += len(text.Tokens)
	}
	m.embeddingNorm.Apply(x.hidden, x.hidden)
	return x
}

// addPlaces adds each token's segment and position to its word's vector.
func (m *Model) addPlaces(words tensor.Matrix, text Text) {
	c, add := &m.config, m.runtime.Table.Add
	position := c.firstPosition()
	for i, token := range text.Tokens {
		row, segment := words.Row(i), 0
		if text.Segments != nil {
			segment = text.Segments[i]
		}
		if c.Segments > 0 {
			add(row, row, m.segments.Row(segment))
		}
		if c.family.skipsPadding && token == c.padding {
			add(row, row, m.positions.Row(c.padding))
		} else {
			add(row, row, m.positions.Row(position))
			position++
		}
	}
}

// keepNeeded moves the rows that the head reads to the top, and drops the rest.
func (m *Model) keepNeeded(x activations, texts []Text, head head) activations {
	kept, start := 0, 0
	for _, text := range texts {
		m.kept = head.needs(m.kept[:0], text)
		for _, place := range m.kept {
			if row := start + place; row != kept {
				copy(x.hidden.Row(kept), x.hidden.Row(row))
				copy(x.mixed.Row(kept), x.mixed.Row(row))
			}
			kept++
		}
		start += len(text.Tokens)
	}
	return x.top(kept)
}
