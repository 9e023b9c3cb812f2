package server

import (
	"context"
	"crypto/rand"
	"strings"
)

// dialect is how an endpoint spells its answers. C is its type of choice.
type dialect[C any] struct {
	idPrefix, object, chunkObject string
	whole, piece                  func(part) C
}

type completion[C any] struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	Model   string `json:"model"`
	Choices []C    `json:"choices,omitzero"`
	Usage   *usage `json:"usage,omitempty"`
}

func (d dialect[C]) answer(ctx context.Context, s *Server, w *reply, g *generation) error {
	body := completion[C]{ID: d.idPrefix + rand.Text(), Object: d.object, Created: w.started.Unix(), Model: g.model.Name}
	if g.stream {
		body.Object = d.chunkObject
		return d.stream(ctx, s, w, g, body)
	}
	parts := make([]part, len(g.prompts)*g.n)
	texts := make([]strings.Builder, len(parts))
	used, err := s.run(ctx, g, w.started, func(piece part) error {
		texts[piece.Index].WriteString(piece.Text)
		if !piece.first {
			piece.steps = append(parts[piece.Index].steps, piece.steps...)
		}
		piece.Text = texts[piece.Index].String()
		parts[piece.Index] = piece
		return nil
	})
	if err != nil {
		return err
	}
	body.Usage = &used
	l := &longReply{w: w}
	writeList(l, body, "choices", parts, func(_ int, whole part) { writeValue(l, d.whole(whole)) })
	return l.finish()
}

func (d dialect[C]) stream(ctx context.Context, s *Server, w *reply, g *generation, chunk completion[C]) error {
	used, err := s.run(ctx, g, w.started, func(piece part) error {
		if piece.isEmpty() {
			return nil
		}
		chunk.Choices = []C{d.piece(piece)}
		return w.event(chunk)
	})
	if err == nil && g.streamUsage {
		chunk.Choices, chunk.Usage = []C{}, &used
		err = w.event(chunk)
	}
	if err != nil {
		return err
	}
	return w.endEvents()
}
