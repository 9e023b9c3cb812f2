package server

import (
	"context"
	"unicode/utf8"

	"github.com/infer/infer"
)

// defaultCompletionTokens is OpenAI's.
const defaultCompletionTokens = 16

const maxScorers = 2

func (s *Server) completions(ctx context.Context, w *reply, p *params) error {
	writesNothing := string(p.values["max_tokens"]) == "0"
	if writesNothing {
		p.take("max_tokens")
	}
	g := s.newGeneration(p, defaultCompletionTokens)
	g.echo, g.writesNothing, g.rules.Schema = p.flag("echo", false), writesNothing, takeResponseFormat(p)
	if p.has("logprobs") {
		g.reportLogprobs(p.integer("logprobs", 0, 0, maxTopLogprobs))
	}
	for _, prompt := range p.inputs("prompt", maxChoices/g.n) {
		request := g.rules
		request.Prompt, request.Tokens, request.Raw = prompt.text, prompt.tokens, true
		g.prompts = append(g.prompts, request)
	}
	err := s.admit(ctx, p, g.resultBytes())
	if err != nil {
		return err
	}
	return dialect[textChoice]{"cmpl-", "text_completion", "text_completion", newTextChoice, newTextChoice}.answer(ctx, s, w, g)
}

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
	endTurn, err := s.scorers.await(ctx)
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

type textChoice struct {
	Index        int           `json:"index"`
	Text         string        `json:"text"`
	Logprobs     *textLogprobs `json:"logprobs"`
	FinishReason *string       `json:"finish_reason"`
}

func newTextChoice(p part) textChoice {
	return textChoice{Index: p.Index, Text: p.Text, Logprobs: newTextLogprobs(p.steps), FinishReason: p.finishReason()}
}
