package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/infer/infer"
)

const maxMessages = 4096

type message struct {
	Role         string           `json:"role"`
	Content      json.RawMessage  `json:"content"`
	Reasoning    string           `json:"reasoning_content"`
	NewReasoning string           `json:"reasoning"` // vLLM's name
	ToolCalls    []toolCall       `json:"tool_calls"`
	ToolCallID   string           `json:"tool_call_id"`
	FunctionCall *json.RawMessage `json:"function_call"`
}

// toolCall is the same in a request, an answer and, with its index, a stream.
type toolCall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id,omitempty"`
	Type     string `json:"type,omitempty"`
	Function struct {
		Name      string   `json:"name,omitempty"`
		Arguments jsonText `json:"arguments"`
	} `json:"function"`
}

// jsonText is JSON in a string, which some clients send as it is.
type jsonText string

func (t *jsonText) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = jsonText(data)
	return nil
}

func takeMessages(p *params) (turns []infer.Turn) {
	for i, m := range list[message](p, "messages", `a list of {"role", "content"}`, maxMessages) {
		turn, err := m.turn()
		if err != nil {
			p.fail(failf(http.StatusBadRequest, "invalid_value", "messages[%d]: %v", i, err).about("messages"))
		}
		turns = append(turns, turn)
	}
	return turns
}

func (m message) turn() (turn infer.Turn, err error) {
	turn = infer.Turn{Role: m.Role, Reasoning: cmp.Or(m.Reasoning, m.NewReasoning), ToolCallID: m.ToolCallID}
	switch {
	case m.Role == "developer":
		turn.Role = "system"
	case !slices.Contains([]string{"system", "user", "assistant", "tool"}, m.Role):
		return turn, fmt.Errorf("the role %.100q is not supported: use system, developer, user, assistant or tool", m.Role)
	case m.FunctionCall != nil:
		return turn, errors.New(`"function_call" is not supported: use "tool_calls"`)
	}
	for _, call := range m.ToolCalls {
		if call.Function.Name == "" {
			return turn, errors.New(`each of "tool_calls" must have a "function" with a "name"`)
		}
		turn.ToolCalls = append(turn.ToolCalls, infer.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: string(call.Function.Arguments)})
	}
	if m.Role != "assistant" || len(m.Content) > 0 && string(m.Content) != "null" {
		turn.Content, err = plainText(m.Content)
	}
	return turn, err
}

// plainText reads a string, or a list of text parts as a line each.
func plainText(content json.RawMessage) (string, error) {
	var text *string
	if json.Unmarshal(content, &text) == nil && text != nil {
		return *text, nil
	}
	var parts []struct {
		Type    string  `json:"type"`
		Text    *string `json:"text"`
		Refusal *string `json:"refusal"`
	}
	if json.Unmarshal(content, &parts) != nil || parts == nil {
		return "", errors.New(`"content" must be a string or a list of parts`)
	}
	var lines []string
	for _, part := range parts {
		line := cmp.Or(part.Text, part.Refusal)
		if line == nil || !slices.Contains([]string{"text", "input_text", "output_text", "reasoning_text", "refusal"}, part.Type) {
			return "", fmt.Errorf(`a part must be like {"type": "text", "text": "…"}, and one of type %.100q is not`, part.Type)
		}
		lines = append(lines, *line)
	}
	return strings.Join(lines, "\n"), nil
}

// converse gives a request its turns. As a prompt, a lone question also suits a model without a chat template, as it
// does on the command line.
func converse(request infer.Request, turns []infer.Turn) infer.Request {
	if len(turns) == 1 && turns[0].Role == "user" {
		request.Prompt = turns[0].Content
	} else {
		request.Turns = turns
	}
	return request
}
