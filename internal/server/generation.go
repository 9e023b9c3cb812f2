package server

import (
	"context"
	"iter"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/infer/infer"
)

// generation is what the routes that write have in common: n choices for each prompt, by the same rules.
type generation struct {
	model   Model
	rules   infer.Request
	prompts []infer.Request // the rules, each with a prompt
	n       int

	stream, streamUsage bool
	// echo puts the prompt before each choice, which is empty if the request writesNothing.
	echo, writesNothing bool
	// top is how many rivals to report beside each token. The rules ask for at least one, to get the token's own score.
	top int
	// endBodyTurn is for when the prompts are known to fit the context, so that a long answer holds up no other body.
	endBodyTurn func()
}

func (g *generation) reportLogprobs(top int) { g.top, g.rules.Logprobs = top, max(top, 1) }

// part is a choice's next piece or, with all its text and steps, its last.
type part struct {
	infer.Chunk
	// steps is nil unless log-probabilities were asked for.
	steps []step
	first bool
}

func (p part) isEmpty() bool {
	return p.Text+p.Reasoning+p.Answer == "" && len(p.ToolCalls)+len(p.steps) == 0 && !p.first && p.Result == nil
}

type usage struct {
	PromptTokens     int           `json:"prompt_tokens"`
	CompletionTokens int           `json:"completion_tokens"`
	TotalTokens      int           `json:"total_tokens"`
	Details          promptDetails `json:"prompt_tokens_details"`
}

type promptDetails struct {
	CachedTokens int `json:"cached_tokens"`
	// WrittenTokens are those that were computed, and so are kept for later prompts.
	WrittenTokens int `json:"cache_write_tokens"`
}

// run generates all choices at once, and passes their pieces to emit.
func (s *Server) run(ctx context.Context, g *generation, started time.Time, emit func(part) error) (used usage, _ error) {
	defer func() { s.metrics.countTokens(g.model.Name, used) }()
	requests := g.requests()
	begun, offsets, echoes := make([]bool, len(requests)), make([]int, len(requests)), make([]part, len(g.prompts))
	for i := 0; g.echo && i < len(echoes); i++ {
		echo, characters, err := s.echoOf(ctx, g, g.prompts[i])
		if err != nil {
			return used, err
		}
		echoes[i] = echo
		copy(offsets[i*g.n:], slices.Repeat([]int{characters}, g.n))
	}
	for chunk, err := range g.chunks(ctx, requests) {
		if err != nil {
			return used, err
		}
		piece := g.piece(chunk, offsets[chunk.Index])
		piece.first = !begun[chunk.Index]
		begun[chunk.Index] = true
		offsets[chunk.Index] += characterStarts(chunk.Token.Token)
		if piece.first {
			g.endBodyTurn()
			s.metrics.countFirstToken(g.model.Name, time.Since(started))
			echo := echoes[chunk.Index/g.n]
			piece.Text, piece.steps = echo.Text+piece.Text, slices.Insert(piece.steps, 0, echo.steps...)
		}
		if chunk.Result != nil {
			used.add(chunk.Result, chunk.Index%g.n == 0)
		}
		if !s.config.NoPrefixCache && !g.writesNothing {
			used.Details.WrittenTokens = used.PromptTokens - used.Details.CachedTokens
		}
		err = emit(piece)
		if err != nil {
			return used, err
		}
	}
	return used, nil
}

func (g *generation) chunks(ctx context.Context, requests []infer.Request) iter.Seq2[infer.Chunk, error] {
	if !g.writesNothing {
		return g.model.GenerateAll(ctx, requests...)
	}
	return func(yield func(infer.Chunk, error) bool) {
		for i, request := range requests {
			prompt, err := g.model.PromptTokens(request)
			if !yield(infer.Chunk{Index: i, Result: &infer.Result{PromptTokens: prompt, FinishReason: infer.FinishLength}}, err) {
				return
			}
		}
	}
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
	piece := part{Chunk: chunk}
	if g.rules.Logprobs == 0 {
		return piece
	}
	var chosen *infer.Prediction
	switch {
	case chunk.Result == nil:
		chosen = &infer.Prediction{Token: chunk.Token, Top: chunk.Top}
	case g.echo: // harnesses ask for one token, and drop the last score whatever it is
		chosen = chunk.Result.End
	}
	piece.steps = []step{}
	if chosen != nil {
		piece.steps = []step{{Prediction: infer.Prediction{Token: chosen.Token, Top: chosen.Top[:min(g.top, len(chosen.Top))]}, offset: offset}}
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

// step is a token of a text, after offset characters. A prompt's first is unscored.
type step struct {
	infer.Prediction
	offset   int
	unscored bool
}

// characterStarts counts a character that is split over tokens once.
func characterStarts(token string) (n int) {
	for _, b := range []byte(token) {
		if utf8.RuneStart(b) {
			n++
		}
	}
	return n
}

const maxScorers = 2

// echoOf is the piece that goes before a prompt's choices.
func (s *Server) echoOf(ctx context.Context, g *generation, prompt infer.Request) (echo part, characters int, err error) {
	tokens, err := g.model.PromptTokens(prompt)
	if err != nil {
		return echo, 0, err
	}
	echo.Text = prompt.Prompt
	if prompt.Tokens != nil {
		echo.Text = g.model.Tokenizer().Decode(tokens)
	}
	if g.rules.Logprobs == 0 {
		return echo, utf8.RuneCountInString(echo.Text), nil
	}
	endTurn, err := s.scorers.Await(ctx)
	if err != nil {
		return echo, 0, err
	}
	defer endTurn()
	predictions, err := g.model.Predictions(ctx, tokens, g.top)
	for i, prediction := range predictions {
		echo.steps = append(echo.steps, step{Prediction: prediction, offset: characters, unscored: i == 0})
		characters += characterStarts(prediction.Token.Token)
	}
	return echo, characters, err
}
