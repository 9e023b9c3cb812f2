package server

import (
	"context"
	"math"
	"sync"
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
	}
	if g.rules.TopP == 0 {
		g.rules.TopK = 1 // the smallest nucleus; to the library, 0 means none
	}
	return g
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

// run generates all choices at once, and passes their pieces to emit, one at a time.
func (s *Server) run(ctx context.Context, g *generation, started time.Time, emit func(part) error) (usage, error) {
	for _, prompt := range g.prompts {
		if _, err := g.model.PromptTokens(prompt); err != nil {
			return usage{}, err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		mu      sync.Mutex
		used    usage
		choices sync.WaitGroup
	)
	for index := range len(g.prompts) * g.n {
		choices.Go(func() {
			result, err := g.choose(ctx, index, func(piece part) error {
				if piece.first {
					s.metrics.countFirstToken(g.model.Name, time.Since(started))
				}
				mu.Lock()
				defer mu.Unlock()
				return emit(piece)
			})
			if err != nil {
				cancel(err)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			used.add(result, index%g.n == 0)
		})
	}
	choices.Wait()
	s.metrics.countTokens(g.model.Name, used)
	return used, context.Cause(ctx)
}

func (u *usage) add(result *infer.Result, withPrompt bool) {
	if withPrompt {
		u.PromptTokens += len(result.PromptTokens)
		u.Details.CachedTokens += result.CachedTokens
	}
	u.CompletionTokens += len(result.Tokens)
	u.TotalTokens = u.PromptTokens + u.CompletionTokens
}

// choose generates one choice.
func (g *generation) choose(ctx context.Context, index int, emit func(part) error) (result *infer.Result, _ error) {
	request := g.prompts[index/g.n]
	if request.Seed != nil {
		request.Seed = new(*request.Seed + int64(index%g.n))
	}
	first, offset := true, 0
	for chunk, err := range g.model.Generate(ctx, request) {
		if err != nil {
			return nil, err
		}
		piece := part{index: index, text: chunk.Text, first: first}
		if request.Logprobs > 0 {
			piece.steps = []step{}
		}
		if result = chunk.Result; result != nil {
			piece.finish = &result.FinishReason
		} else if request.Logprobs > 0 {
			piece.steps = []step{{chosen: chunk.Token, top: chunk.Top[:min(g.top, len(chunk.Top))], offset: offset}}
			offset += characterStarts(chunk.Token.Token)
		}
		if err := emit(piece); err != nil {
			return nil, err
		}
		first = false
	}
	return result, nil
}
