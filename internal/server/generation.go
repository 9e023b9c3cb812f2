package server

import (
	"context"
	"crypto/rand"
	"math"
	"strconv"
	"time"

	"github.com/infer/infer"
)

const (
	maxChoices     = 32
	maxStops       = 64
	maxTopLogprobs = 20
)

// generation is what chat and completions share: n choices for each prompt, by the same rules.
type generation struct {
	model   Model
	rules   infer.Request
	prompts []infer.Request // the rules, each with a prompt
	n       int

	stream, streamUsage bool
	// top is how many rivals to report beside each token. The rules ask for at least one, to get the token's own score.
	top int
}

// newGeneration takes the parameters that both endpoints have.
func (s *Server) newGeneration(p *params, defaultMaxTokens int) *generation {
	g := &generation{model: s.model(p, infer.TaskGenerate), n: p.integer("n", 1, 1, maxChoices), stream: p.flag("stream", false)}
	g.streamUsage = value(p, "stream_options", `like {"include_usage": true}`, struct {
		IncludeUsage bool `json:"include_usage"`
	}{}).IncludeUsage
	g.rules = infer.Request{
		MaxTokens:     p.integer("max_completion_tokens", p.integer("max_tokens", defaultMaxTokens, 1, math.MaxInt32), 1, math.MaxInt32),
		RepeatPenalty: p.number("repeat_penalty", p.number("repetition_penalty", 1, 100), 100),
		Temperature:   p.number("temperature", 1, 100),
		TopK:          p.integer("top_k", 0, 0, math.MaxInt32),
		TopP:          p.number("top_p", 1, 1),
		MinP:          p.number("min_p", 0, 1),
		Seed:          value[*int64](p, "seed", "an integer", nil),
		Stop:          takeStops(p),
		Speculate:     s.config.Speculate,
		CacheSalt:     s.takeSalt(p),
	}
	if g.rules.TopP == 0 {
		g.rules.TopK = 1 // the smallest nucleus; to the library, 0 means none
	}
	return g
}

// takeSalt names the requests that this one may share prefixes with.
func (s *Server) takeSalt(p *params) string {
	salt := strconv.Quote(p.text("cache_salt", "")) + string(p.take("prompt_cache_key"))
	if s.config.NoPrefixCache {
		return rand.Text()
	}
	return salt
}

func takeStops(p *params) []string {
	if !p.has("stop") || isEmptyArray(p.values["stop"]) {
		p.take("stop")
		return nil
	}
	return list[string](p, "stop", "a string or a list of strings", maxStops)
}

func (g *generation) reportLogprobs(top int) { g.top, g.rules.Logprobs = top, max(top, 1) }

// part is a choice's whole text or, in a stream, its next piece.
type part struct {
	index int
	text  string
	// steps is nil unless log-probabilities were asked for.
	steps  []step
	first  bool
	finish *string
}

type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
	Details          struct {
		CachedTokens int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// run generates all choices at once, and passes their pieces to emit.
func (s *Server) run(ctx context.Context, g *generation, started time.Time, emit func(part) error) (used usage, _ error) {
	defer func() { s.metrics.countTokens(g.model.Name, used) }()
	requests := g.requests()
	begun, offsets := make([]bool, len(requests)), make([]int, len(requests))
	for chunk, err := range g.model.GenerateAll(ctx, requests...) {
		if err != nil {
			return used, err
		}
		piece := g.piece(chunk, offsets[chunk.Index])
		piece.first = !begun[chunk.Index]
		begun[chunk.Index] = true
		offsets[chunk.Index] += characterStarts(chunk.Token.Token)
		if piece.first {
			s.metrics.countFirstToken(g.model.Name, time.Since(started))
		}
		if chunk.Result != nil {
			used.add(chunk.Result, chunk.Index%g.n == 0)
		}
		err = emit(piece)
		if err != nil {
			return used, err
		}
	}
	return used, nil
}

// requests has one for each choice.
func (g *generation) requests() (requests []infer.Request) {
	for _, prompt := range g.prompts {
		for choice := range int64(g.n) {
			request := prompt
			if prompt.Seed != nil {
				request.Seed = new(*prompt.Seed + choice)
			}
			requests = append(requests, request)
		}
	}
	return requests
}

// piece takes a chunk whose token starts at an offset in its text.
func (g *generation) piece(chunk infer.Chunk, offset int) part {
	piece := part{index: chunk.Index, text: chunk.Text}
	if g.rules.Logprobs > 0 {
		piece.steps = []step{}
	}
	if chunk.Result != nil {
		piece.finish = &chunk.Result.FinishReason
	} else if g.rules.Logprobs > 0 {
		piece.steps = []step{{chosen: chunk.Token, top: chunk.Top[:min(g.top, len(chunk.Top))], offset: offset}}
	}
	return piece
}

func (u *usage) add(result *infer.Result, withPrompt bool) {
	if withPrompt {
		u.PromptTokens += len(result.PromptTokens)
		u.Details.CachedTokens += result.CachedTokens
	}
	u.CompletionTokens += len(result.Tokens)
	u.TotalTokens = u.PromptTokens + u.CompletionTokens
}
