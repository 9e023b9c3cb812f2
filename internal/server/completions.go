package server

import "context"

// defaultCompletionTokens is OpenAI's.
const defaultCompletionTokens = 16

func (s *Server) completions(ctx context.Context, w *reply, p *params) error {
	g := s.newGeneration(p, defaultCompletionTokens)
	if p.has("logprobs") {
		g.reportLogprobs(p.integer("logprobs", 0, 0, maxTopLogprobs))
	}
	for _, prompt := range p.inputs("prompt", maxChoices/g.n) {
		request := g.rules
		request.Prompt, request.Tokens, request.Raw = prompt.text, prompt.tokens, true
		g.prompts = append(g.prompts, request)
	}
	if err := p.finish(); err != nil {
		return err
	}
	return dialect[textChoice]{"cmpl-", "text_completion", "text_completion", newTextChoice, newTextChoice}.answer(ctx, s, w, g)
}

type textChoice struct {
	Index        int           `json:"index"`
	Text         string        `json:"text"`
	Logprobs     *textLogprobs `json:"logprobs"`
	FinishReason *string       `json:"finish_reason"`
}

func newTextChoice(p part) textChoice {
	return textChoice{Index: p.index, Text: p.text, Logprobs: newTextLogprobs(p.steps), FinishReason: p.finish}
}
