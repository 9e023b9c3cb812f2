package server

import (
	"context"
	"crypto/rand"
	"math"
	"strings"

	"github.com/infer/infer"
)

const (
	maxChoices     = 32
	maxStops       = 64
	maxTopLogprobs = 20
)

// newGeneration takes the parameters that those routes all have.
func (s *Server) newGeneration(p *params, defaultMaxTokens int) *generation {
	g := &generation{model: s.model(p, infer.TaskGenerate), n: p.integer("n", 1, 1, maxChoices), stream: p.flag("stream", false)}
	g.endBodyTurn = p.endBodyTurn
	streamOptions := p.object("stream_options", `like {"include_usage": true}`)
	g.streamUsage = streamOptions.flag("include_usage", false)
	streamOptions.refuseRest("continuous_usage_stats")
	g.rules = infer.Request{
		MaxTokens:        p.limit("max_completion_tokens", p.limit("max_tokens", defaultMaxTokens)),
		LogitBias:        value[map[int]float64](p, "logit_bias", "an object of token ids and numbers", nil),
		PresencePenalty:  bounded(p, "presence_penalty", "a number", 0.0, -2, 2),
		FrequencyPenalty: bounded(p, "frequency_penalty", "a number", 0.0, -2, 2),
		RepeatPenalty:    p.number("repeat_penalty", p.number("repetition_penalty", 1, 100), 100),
		Temperature:      p.number("temperature", 1, 100),
		TopK:             max(p.integer("top_k", 0, -1, math.MaxInt32), 0),
		TopP:             p.number("top_p", 1, 1),
		MinP:             p.number("min_p", 0, 1),
		Seed:             value[*int64](p, "seed", "an integer", nil),
		Stop:             optionalList[string](p, "stop", "a string or a list of strings", maxStops),
		Speculate:        s.config.Speculate,
	}
	g.rules.CacheSalt, g.rules.Client = s.takeSharing(p)
	if g.rules.TopP == 0 {
		g.rules.TopK = 1 // the smallest nucleus; to the library, 0 means none
	}
	return g
}

// finishReason is nil for all but the last.
func (p part) finishReason() *string {
	switch {
	case p.Result == nil:
		return nil
	case p.Result.FinishReason == infer.FinishStop && len(p.Result.ToolCalls) > 0:
		return new("tool_calls")
	}
	return &p.Result.FinishReason
}

// choiceForm is how chat or completions spells its answers. C is its type of choice.
type choiceForm[C any] struct {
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

// answer admits a request, and runs it.
func (d choiceForm[C]) answer(ctx context.Context, s *Server, w *reply, p *params, g *generation) error {
	err := s.admit(ctx, p, g.resultBytes())
	if err != nil {
		return err
	}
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
	return sendList(w, body, "choices", parts, func(l *longReply, _ int, whole part) { writeValue(l, d.whole(whole)) })
}

func (d choiceForm[C]) stream(ctx context.Context, s *Server, w *reply, g *generation, chunk completion[C]) error {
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
	return w.send([]byte("data: [DONE]\n\n"))
}
