package server

import (
	"cmp"
	"context"

	"github.com/infer/infer"
)

// responses is the Responses API, without the state that OpenAI's keeps.
func (s *Server) responses(ctx context.Context, w *reply, p *params) error {
	for _, name := range []string{"previous_response_id", "conversation"} {
		if p.has(name) {
			p.mustBe(name, `left out: this server stores nothing, so send the whole conversation as "input"`)
		}
	}
	body := newResponse(p, w.started)
	g := s.newGeneration(p, p.limit("max_output_tokens", 0))
	if g.n != 1 {
		p.mustBe("n", "1")
	}
	text := p.object("text", `like {"format": {"type": "text"}}`)
	body.Text.Format = takeFormat(text, "format")
	text.refuseRest()
	g.rules.Schema = body.Text.Format.schema()
	takeTools(p, &g.rules)
	reasoning := p.object("reasoning", `like {"effort": "low"}`)
	effort := takeEffort(reasoning, "effort")
	reasoning.refuseRest("summary", "generate_summary") // the answer has the whole thought
	takeThinking(p, &g.rules, effort)
	g.prompts = []infer.Request{converse(g.rules, takeInput(p))}
	err := s.admit(ctx, p, g.resultBytes())
	if err != nil {
		return err
	}
	body.report(g, effort)
	writer := &responseWriter{response: body, w: w, streams: g.stream}
	if g.stream {
		w.failStream = writer.fail
	}
	used, err := s.run(ctx, g, w.started, writer.add)
	if err != nil {
		return err
	}
	return writer.finish(used)
}

func takeInput(p *params) (turns []infer.Message) {
	instructions := p.text("instructions", "")
	if instructions != "" {
		turns = append(turns, infer.Message{Role: "system", Content: instructions})
	}
	if p.hasText("input") {
		return append(turns, infer.Message{Role: "user", Content: p.text("input", "")})
	}
	for item := range p.objects("input", "a string, or a list of messages, calls and their outputs", maxMessages) {
		turns = joinTurn(turns, takeItem(item))
		item.refuseRest(itemBookkeeping...)
	}
	return turns
}

// takeItem takes a message, a call, a call's output or a thought.
func takeItem(item *params) infer.Message {
	kind := item.text("type", "message")
	switch kind {
	case "message":
		return takeMessage(item)
	case "function_call":
		return infer.Message{Role: "assistant", ToolCalls: []infer.ToolCall{takeCall(item, item.text("call_id", ""))}}
	case "function_call_output":
		return infer.Message{Role: "tool", Content: takeContent(item, "output"), ToolCallID: item.text("call_id", "")}
	case "reasoning":
		thought, summary := takeOptionalContent(item, "content"), takeOptionalContent(item, "summary")
		return infer.Message{Role: "assistant", Reasoning: cmp.Or(thought, summary)}
	case "item_reference":
		item.mustBe("type", `another: this server stores nothing to refer to, so send the item itself, as clients do with "store": false`)
	default:
		item.mustBe("type", "message, function_call, function_call_output or reasoning: %.100q is not supported", kind)
	}
	return infer.Message{}
}

// joinTurn makes one turn of an answer's thought, text and calls.
func joinTurn(turns []infer.Message, next infer.Message) []infer.Message {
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
