package server

import (
	"cmp"
	"slices"
	"strings"

	"github.com/infer/infer"
)

// maxMessages also limits the parts and the calls of one.
const maxMessages = 4096

func takeMessages(p *params) (turns []infer.Message) {
	for message := range p.objects("messages", `a list of {"role", "content"}`, maxMessages) {
		turns = append(turns, takeMessage(message))
		message.refuseRest(itemBookkeeping...)
	}
	return turns
}

func takeMessage(message *params) infer.Message {
	turn := infer.Message{Role: message.requiredText("role")}
	switch turn.Role {
	case "assistant":
		return takeAssistantMessage(message)
	case "developer":
		turn.Role = "system"
	case "tool":
		turn.ToolCallID = message.text("tool_call_id", "")
	case "system", "user":
	default:
		message.mustBe("role", "system, developer, user, assistant or tool, not %.100q", turn.Role)
	}
	turn.Content = takeContent(message, "content")
	return turn
}

func takeAssistantMessage(message *params) infer.Message {
	if message.has("function_call") {
		message.mustBe("function_call", `left out: use "tool_calls"`)
	}
	turn := infer.Message{Role: "assistant", Content: takeOptionalContent(message, "content")}
	if turn.Content == "" {
		turn.Content = message.text("refusal", "")
	}
	thought, vLLMThought := message.text("reasoning_content", ""), message.text("reasoning", "")
	turn.Reasoning = cmp.Or(thought, vLLMThought)
	if vLLMThought != "" && vLLMThought != turn.Reasoning {
		message.mustBe("reasoning", `left out, or the same as "reasoning_content"`)
	}
	for call := range message.optionalObjects("tool_calls", `a list of {"id", "function"}`, maxMessages) {
		requireFunction(call)
		call.flatten("function")
		turn.ToolCalls = append(turn.ToolCalls, takeCall(call, call.text("id", "")))
		call.refuseRest(itemBookkeeping...)
	}
	return turn
}

func takeCall(call *params, id string) infer.ToolCall {
	taken := infer.ToolCall{ID: id, Name: call.text("name", "")}
	if taken.Name == "" {
		call.mustBe("name", "given, as that of the function")
	}
	if call.hasText("arguments") {
		taken.Arguments = call.text("arguments", "")
	} else { // some clients do not wrap the JSON in a string
		taken.Arguments = string(call.take("arguments"))
	}
	return taken
}

var textPartTypes = []string{"text", "input_text", "output_text", "reasoning_text", "summary_text", "refusal"}

// takeContent takes a string, or a list of text parts as a line each.
func takeContent(p *params, name string) string {
	const forms = `a string or a list of parts like {"type": "text", "text": "…"}`
	p.require(name, forms)
	if p.hasText(name) {
		return p.text(name, "")
	}
	var lines []string
	for part := range p.optionalObjects(name, forms, maxMessages) {
		kind := part.requiredText("type")
		if !slices.Contains(textPartTypes, kind) {
			part.mustBe("type", `"text": a part of type %.100q is not supported`, kind)
		}
		if kind == "refusal" {
			lines = append(lines, part.requiredText("refusal"))
		} else {
			lines = append(lines, part.requiredText("text"))
		}
		part.refuseRest(itemBookkeeping...)
	}
	return strings.Join(lines, "\n")
}

func takeOptionalContent(p *params, name string) string {
	if !p.has(name) {
		return ""
	}
	return takeContent(p, name)
}

// converse gives a request its turns. As a prompt, a lone question also suits a model without a chat template, as it
// does on the command line.
func converse(request infer.Request, turns []infer.Message) infer.Request {
	if len(turns) == 1 && turns[0].Role == "user" {
		request.Prompt = turns[0].Content
	} else {
		request.Messages = turns
	}
	return request
}
