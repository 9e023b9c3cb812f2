package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/infer/infer"
)

const maxMessages = 4096

func (s *Server) chat(ctx context.Context, w *reply, p *params) error {
	g := s.newGeneration(p, 0)
	if top := p.integer("top_logprobs", 0, 0, maxTopLogprobs); p.flag("logprobs", false) {
		g.reportLogprobs(top)
	} else if top > 0 {
		p.mustBe("logprobs", `true for "top_logprobs"`)
	}
	request := g.rules
	request.Messages = takeMessages(p)
	if err := p.finish(); err != nil {
		return err
	}
	// As a prompt, a lone question also suits a model without a chat template, as it does on the command line.
	if only := request.Messages[0]; len(request.Messages) == 1 && only.Role == "user" {
		request.Prompt, request.Messages = only.Content, nil
	}
	g.prompts = []infer.Request{request}
	return dialect[chatChoice]{"chatcmpl-", "chat.completion", "chat.completion.chunk", wholeChat, chatPiece}.answer(ctx, s, w, g)
}

type message struct {
	Role         string           `json:"role"`
	Content      json.RawMessage  `json:"content"`
	ToolCalls    []struct{}       `json:"tool_calls"`
	FunctionCall *json.RawMessage `json:"function_call"`
}

func takeMessages(p *params) []infer.Message {
	var messages []infer.Message
	for i, m := range list[message](p, "messages", `a list of {"role", "content"}`, maxMessages) {
		turn, err := m.turn()
		if err != nil {
			p.fail(failf(http.StatusBadRequest, "invalid_value", "messages[%d]: %v", i, err).about("messages"))
		}
		messages = append(messages, turn)
	}
	return messages
}

func (m message) turn() (turn infer.Message, err error) {
	switch m.Role {
	case "system", "user", "assistant":
		turn.Role = m.Role
	case "developer":
		turn.Role = "system"
	default:
		return turn, fmt.Errorf("the role %.100q is not supported: use system, developer, user or assistant", m.Role)
	}
	if len(m.ToolCalls) > 0 || m.FunctionCall != nil {
		return turn, errors.New(`"tool_calls" and "function_call" are not supported: leave them out`)
	}
	turn.Content, err = plainText(m.Content)
	return turn, err
}

// plainText reads a string, or a list of text parts as a line each.
func plainText(content json.RawMessage) (string, error) {
	var text *string
	if json.Unmarshal(content, &text) == nil && text != nil {
		return *text, nil
	}
	var parts []struct {
		Type string  `json:"type"`
		Text *string `json:"text"`
	}
	if json.Unmarshal(content, &parts) != nil || parts == nil {
		return "", errors.New(`"content" must be a string or a list of parts`)
	}
	var lines []string
	for _, part := range parts {
		if part.Type != "text" || part.Text == nil {
			return "", fmt.Errorf(`a part must be like {"type": "text", "text": "…"}, and one of type %.100q is not`, part.Type)
		}
		lines = append(lines, *part.Text)
	}
	return strings.Join(lines, "\n"), nil
}

type chatChoice struct {
	Index        int           `json:"index"`
	Message      *chatMessage  `json:"message,omitempty"`
	Delta        *chatMessage  `json:"delta,omitempty"`
	Logprobs     *chatLogprobs `json:"logprobs"`
	FinishReason *string       `json:"finish_reason"`
}

type chatMessage struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content"`
}

func wholeChat(p part) chatChoice {
	return chatChoice{Index: p.index, Message: &chatMessage{"assistant", p.text}, Logprobs: newChatLogprobs(p.steps), FinishReason: p.finish}
}

func chatPiece(p part) chatChoice {
	delta := &chatMessage{Content: p.text}
	if p.first {
		delta.Role = "assistant"
	}
	return chatChoice{Index: p.index, Delta: delta, Logprobs: newChatLogprobs(p.steps), FinishReason: p.finish}
}
