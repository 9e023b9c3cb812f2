//go:build models

package tests

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

func TestRealTools(t *testing.T) {
	weather := infer.Tool{
		Name: "get_weather", Description: "Get the current weather in a city",
		Parameters: json.RawMessage(`{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}`),
	}
	for _, name := range []string{"ibm-granite/granite-4.0-350m", "HuggingFaceTB/SmolLM3-3B"} {
		t.Run(path.Base(name), func(t *testing.T) {
			model := kit.Open(t, name, infer.Options{})
			question := infer.Message{Role: "user", Content: "What is the weather in Paris and in Tokyo?"}
			request := infer.Request{Messages: []infer.Message{question}, Tools: []infer.Tool{weather}, Think: new(false), MaxTokens: 100}
			first := kit.Complete(t, model, request)
			calls := first.ToolCalls
			if len(calls) != 2 || calls[0].Arguments != `{"city": "Paris"}` || calls[1].Arguments != `{"city": "Tokyo"}` {
				t.Fatalf("%q has the calls %q", first.Text, calls)
			}

			request.Messages = append(request.Messages,
				infer.Message{Role: "assistant", Content: first.Answer, ToolCalls: calls},
				infer.Message{Role: "tool", ToolCallID: calls[0].ID, Content: `{"celsius": 11}`},
				infer.Message{Role: "tool", ToolCallID: calls[1].ID, Content: `{"celsius": 23}`})
			second := kit.Complete(t, model, request)
			if !strings.Contains(second.Answer, "11") || !strings.Contains(second.Answer, "23") {
				t.Errorf("%q does not use the results", second.Text)
			}
		})
	}
}

func TestRealThinking(t *testing.T) {
	const schema = `{"properties": {"sum": {"type": "integer"}}, "type": "object", "required": ["sum"], "additionalProperties": false}`
	result := kit.Complete(t, kit.Open(t, "HuggingFaceTB/SmolLM3-3B", infer.Options{}), infer.Request{
		Messages: []infer.Message{{Role: "system", Content: "Think in one sentence."}}, Prompt: "What is 2 + 3?",
		Think: new(true), Schema: json.RawMessage(schema), MaxTokens: 600,
	})
	if result.Reasoning == "" || strings.Contains(result.Reasoning, "think>") || result.Answer != `{"sum": 5}` {
		t.Errorf("%q has the thoughts %q and the answer %q", result.Text, result.Reasoning, result.Answer)
	}
}
