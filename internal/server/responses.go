package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/infer/infer"
)

// responses is the Responses API, without the state that OpenAI's keeps.
func (s *Server) responses(ctx context.Context, w *reply, p *params) error {
	for _, name := range []string{"previous_response_id", "conversation"} {
		if p.has(name) {
			p.mustBe(name, `left out: this server stores nothing, so send the whole conversation as "input"`)
		}
	}
	body := newResponse(p, w)
	g := s.newGeneration(p, p.limit("max_output_tokens", 0))
	if g.n != 1 {
		p.mustBe("n", "1")
	}
	text := value(p, "text", `like {"format": {"type": "text"}}`, struct{ Format answerFormat }{answerFormat{Type: "text"}})
	g.rules.Schema = text.Format.schema(p, "text")
	takeTools(p, &g.rules)
	takeThinking(p, &g.rules, "reasoning", value(p, "reasoning", `like {"effort": "low"}`, struct{ Effort string }{}).Effort)
	g.prompts = []infer.Request{converse(g.rules, takeInput(p))}
	err := p.finish()
	if err != nil {
		return err
	}
	body.Model = g.model.Name
	writer := &responseWriter{response: body, w: w, streams: g.stream}
	used, err := s.run(ctx, g, w.started, writer.add)
	if err != nil {
		return err
	}
	return writer.finish(used)
}

// inputItem is a message, a call, a call's output or a thought.
type inputItem struct {
	message
	Type      string          `json:"type"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments jsonText        `json:"arguments"`
	Output    json.RawMessage `json:"output"`
}

func takeInput(p *params) (turns []infer.Turn) {
	instructions := p.text("instructions", "")
	if instructions != "" {
		turns = append(turns, infer.Turn{Role: "system", Content: instructions})
	}
	if p.has("input") && p.values["input"][0] == '"' {
		return append(turns, infer.Turn{Role: "user", Content: p.text("input", "")})
	}
	for i, item := range list[inputItem](p, "input", "a string, or a list of messages, calls and their outputs", maxMessages) {
		turn, err := item.turn()
		if err != nil {
			p.fail(failf(http.StatusBadRequest, "invalid_value", "input[%d]: %v", i, err).about("input"))
		}
		turns = joinTurn(turns, turn)
	}
	return turns
}

func (item inputItem) turn() (turn infer.Turn, err error) {
	switch item.Type {
	case "", "message":
		return item.message.turn()
	case "function_call":
		return infer.Turn{Role: "assistant", ToolCalls: []infer.ToolCall{{ID: item.CallID, Name: item.Name, Arguments: string(item.Arguments)}}}, nil
	case "function_call_output":
		return message{Role: "tool", Content: item.Output, ToolCallID: item.CallID}.turn()
	case "reasoning":
		thought, err := message{Role: "assistant", Content: item.Content}.turn()
		return infer.Turn{Role: "assistant", Reasoning: thought.Content}, err
	case "item_reference":
		return turn, errors.New(`this server stores nothing to refer to: send the item itself, as clients do with "store": false`)
	}
	return turn, fmt.Errorf("an item of type %.100q is not supported", item.Type)
}

// joinTurn makes one turn of an answer's thought, text and calls.
func joinTurn(turns []infer.Turn, next infer.Turn) []infer.Turn {
	if len(turns) == 0 || next.Role != "assistant" || next.Reasoning != "" {
		return append(turns, next)
	}
	last := &turns[len(turns)-1]
	if last.Role != "assistant" || last.Content != "" && next.Content != "" {
		return append(turns, next)
	}
	last.Content, last.ToolCalls = last.Content+next.Content, append(last.ToolCalls, next.ToolCalls...)
	return turns
}

type response struct {
	ID         string            `json:"id"`
	Object     string            `json:"object"`
	Created    int64             `json:"created_at"`
	Status     string            `json:"status"`
	Model      string            `json:"model"`
	Output     []*outputItem     `json:"output"`
	Error      *failure          `json:"error"`
	Incomplete map[string]string `json:"incomplete_details"`
	Usage      *responseUsage    `json:"usage"`
	Store      bool              `json:"store"`

	// These are as the request had them.
	Instructions  json.RawMessage `json:"instructions"`
	Metadata      json.RawMessage `json:"metadata"`
	Text          json.RawMessage `json:"text"`
	Tools         json.RawMessage `json:"tools"`
	ToolChoice    json.RawMessage `json:"tool_choice"`
	ParallelCalls json.RawMessage `json:"parallel_tool_calls"`
	Temperature   json.RawMessage `json:"temperature"`
	TopP          json.RawMessage `json:"top_p"`
}

func newResponse(p *params, w *reply) *response {
	given := func(name, fallback string) json.RawMessage {
		if p.has(name) {
			return p.values[name]
		}
		return []byte(fallback)
	}
	return &response{
		ID: "resp_" + rand.Text(), Object: "response", Created: w.started.Unix(), Status: inProgress, Output: []*outputItem{},
		Instructions: given("instructions", "null"), Metadata: given("metadata", "{}"), Text: given("text", `{"format": {"type": "text"}}`),
		Tools: given("tools", "[]"), ToolChoice: given("tool_choice", `"auto"`), ParallelCalls: given("parallel_tool_calls", "true"),
		Temperature: given("temperature", "1"), TopP: given("top_p", "1"),
	}
}

type responseUsage struct {
	Input         int            `json:"input_tokens"`
	InputDetails  map[string]int `json:"input_tokens_details"`
	Output        int            `json:"output_tokens"`
	OutputDetails map[string]int `json:"output_tokens_details"`
	Total         int            `json:"total_tokens"`
}
