package server

import (
	"encoding/json"
	"strings"
	"testing"
)

type calledFunction struct{ Name, Arguments string }

func TestAToolCallStreamedOrNot(t *testing.T) {
	f := start(t, defaults(), roomy)
	const ask = `"messages": [{"role": "user", "content": "Where?"}], "seed": 1, "tool_choice": "required", "parallel_tool_calls": false, ` + tripTools
	whole := f.chat(ask).Choices[0]
	equal(t, "the finish", whole.Finish, "tool_calls")
	equal(t, "the calls", len(whole.Message.Calls), 1)
	checkTrip(t, whole.Message.Calls[0].Function.Arguments)

	var joined calledFunction
	chunks := f.chat(`%s, "stream": true`, ask).chunks(t)
	for _, chunk := range chunks {
		for _, call := range chunk.Choices[0].Delta.Calls {
			joined.Name, joined.Arguments = joined.Name+call.Function.Name, joined.Arguments+call.Function.Arguments
		}
	}
	equal(t, "the streamed call", joined, whole.Message.Calls[0].Function)
	equal(t, "the streamed text", streamedText(chunks, 0), "")
}

type responseBody struct {
	Status string
	Output []struct {
		calledFunction
		Content []struct{ Text string }
	}
	Usage struct {
		Input int `json:"input_tokens"`
	}
}

func respond(f *fixture, fields string, args ...any) (body responseBody) {
	f.t.Helper()
	check(f.t, json.Unmarshal([]byte(f.post("responses", fields, args...).body), &body))
	return body
}

func TestAResponseMatchesTransformers(t *testing.T) {
	f, want := start(t, defaults(), endless), references(t, endless)[1]
	const ask = `"instructions": %q, "input": %q, "temperature": 0, "max_output_tokens": 16`
	body := respond(f, ask, want.System, want.Prompt)
	equal(t, "the text", body.Output[0].Content[0].Text, want.Text)
	equal(t, "the status", body.Status, "incomplete")

	var names []string
	for line := range strings.Lines(f.post("responses", ask+`, "stream": true`, want.System, want.Prompt).body) {
		name, isEvent := strings.CutPrefix(line, "event: response.")
		if isEvent && !strings.Contains(name, "delta") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	equal(t, "the events", strings.Join(names, " "),
		"created in_progress output_item.added content_part.added output_text.done content_part.done output_item.done incomplete")
}

func TestAResponseHasTheChatsPromptForACallAndItsOutput(t *testing.T) {
	f := start(t, defaults(), roomy)
	const user = `{"role": "user", "content": "Where?"}`
	chat := f.chat(`"max_tokens": 1, %s, "messages": [%s,
		{"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "go", "arguments": "{}"}}]},
		{"role": "tool", "tool_call_id": "a", "content": "Done"}]`, tripTools, user)
	body := respond(f, `"seed": 1, "tools": [{"type": "function", %s}], "tool_choice": {"type": "function", "name": "go"}, "input": [%s,
		{"type": "function_call", "call_id": "a", "name": "go", "arguments": "{}"},
		{"type": "function_call_output", "call_id": "a", "output": "Done"}]`, tripFunction, user)
	equal(t, "the prompt's tokens", body.Usage.Input, chat.Usage.Prompt)
	checkTrip(t, body.Output[0].Arguments)
}
