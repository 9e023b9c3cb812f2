//go:build models

package infer

import (
	"encoding/json"
	"path"
	"strings"
	"testing"
)

func TestRealTools(t *testing.T) {
	weather := Tool{
		Name: "get_weather", Description: "Get the current weather in a city",
		Parameters: json.RawMessage(`{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}`),
	}
	for _, name := range []string{"ibm-granite/granite-4.0-350m", "HuggingFaceTB/SmolLM3-3B"} {
		t.Run(path.Base(name), func(t *testing.T) {
			model := openModel(t, name, Options{})
			question := Message{Role: "user", Content: "What is the weather in Paris and in Tokyo?"}
			request := Request{Messages: []Message{question}, Tools: []Tool{weather}, Think: new(false), MaxTokens: 100}
			first := mustComplete(t, model, request)
			calls := first.ToolCalls
			if len(calls) != 2 || calls[0].Arguments != `{"city": "Paris"}` || calls[1].Arguments != `{"city": "Tokyo"}` {
				t.Fatalf("%q has the calls %q", first.Text, calls)
			}

			request.Messages = append(request.Messages,
				Message{Role: "assistant", Content: first.Answer, ToolCalls: calls},
				Message{Role: "tool", ToolCallID: calls[0].ID, Content: `{"celsius": 11}`},
				Message{Role: "tool", ToolCallID: calls[1].ID, Content: `{"celsius": 23}`})
			second := mustComplete(t, model, request)
			if !strings.Contains(second.Answer, "11") || !strings.Contains(second.Answer, "23") {
				t.Errorf("%q does not use the results", second.Text)
			}
		})
	}
}

func TestRealThinking(t *testing.T) {
	const schema = `{"properties": {"sum": {"type": "integer"}}, "type": "object", "required": ["sum"], "additionalProperties": false}`
	result := mustComplete(t, openModel(t, "HuggingFaceTB/SmolLM3-3B", Options{}), Request{
		Messages: []Message{{Role: "system", Content: "Think in one sentence."}}, Prompt: "What is 2 + 3?",
		Think: new(true), Schema: json.RawMessage(schema), MaxTokens: 600,
	})
	if result.Reasoning == "" || strings.Contains(result.Reasoning, "think>") || result.Answer != `{"sum": 5}` {
		t.Errorf("%q has the thoughts %q and the answer %q", result.Text, result.Reasoning, result.Answer)
	}
}
