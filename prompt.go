package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/chat"
	"github.com/infer/infer/internal/jsontree"
)

// prompt is what a request starts from.
type prompt struct {
	text   string
	tokens []int
	// templated says that the text has its special tokens, and continues that the output goes on with it, as opposed to
	// starting a new turn.
	templated, continues bool
	form                 chat.Form
}

// PromptTokens returns the ids that a request starts from, or ErrTooLong if they leave no room for an answer.
func (m *Model) PromptTokens(r Request) ([]int, error) {
	p, err := m.prompt(context.Background(), r)
	if err != nil {
		return nil, err
	}
	return p.tokens, nil
}

func (m *Model) prompt(ctx context.Context, r Request) (p prompt, err error) {
	err = cmp.Or(m.info.require(TaskGenerate), r.checkSettings(), ctx.Err())
	if err != nil {
		return p, err
	}
	p, partial := prompt{tokens: slices.Clone(r.Tokens), continues: true}, false
	if r.Tokens == nil {
		done, err := awaitTokenizing(ctx, r.textBytes())
		if err != nil {
			return p, err
		}
		defer done()
		p, err = m.render(r)
		if err != nil {
			return p, err
		}
		p.tokens, partial, err = m.tokenizer.inner.EncodeUpTo(ctx, p.text, !p.templated, m.info.Context)
		if err != nil {
			return p, cmp.Or(ctx.Err(), invalid(err))
		}
	}
	switch {
	case len(p.tokens) == 0:
		return p, invalid(errors.New("the prompt is empty, and this model adds no start token: give it some text"))
	case len(p.tokens) >= m.info.Context:
		return p, tooLong(fmt.Errorf("the prompt has %s, which leaves no room in a context of %d: "+
			"shorten it, or raise the context if the model allows", tokenCount(len(p.tokens), partial), m.info.Context))
	}
	return p, m.checkTokens(p.tokens)
}

func (r Request) textBytes() int {
	bytes := len(r.Prompt) + len(r.TemplateVariables)
	for _, message := range r.Messages {
		bytes += len(message.Content)
	}
	for _, turn := range r.Turns {
		bytes += len(turn.Content) + len(turn.Reasoning)
		for _, call := range turn.ToolCalls {
			bytes += len(call.Arguments)
		}
	}
	for _, tool := range r.Tools {
		bytes += len(tool.Description) + len(tool.Parameters)
	}
	return bytes
}

func (r Request) needsTemplate() bool {
	return len(r.Messages)+len(r.Turns)+len(r.Tools) > 0 || r.ContinueLast
}

func (m *Model) render(r Request) (prompt, error) {
	plain := prompt{text: r.Prompt, continues: true}
	if r.Raw {
		return plain, nil
	}
	template, err := m.decoder.template()
	switch {
	case err != nil:
		return plain, err
	case template == nil && r.needsTemplate():
		return plain, invalid(fmt.Errorf("%s has no chat template, so it takes a plain prompt only: "+
			"leave out the system message, other turns and tools, or use a chat model", m.info.Name))
	case template == nil:
		return plain, nil
	}
	c, err := r.conversation()
	if err != nil {
		return plain, invalid(err)
	}
	text, err := template.Render(c)
	return prompt{text: text, templated: true, continues: c.Continues, form: template.FormAfter(text, c)}, invalid(err)
}

func (r Request) conversation() (c chat.Conversation, err error) {
	c.Think, c.Continues = r.Think, r.ContinueLast
	for _, message := range r.Messages {
		c.Messages = append(c.Messages, chat.Message{Role: message.Role, Content: message.Content})
	}
	for _, turn := range r.Turns {
		c.Messages = append(c.Messages, turn.message())
	}
	if r.Prompt != "" || !slices.ContainsFunc(c.Messages, func(m chat.Message) bool { return m.Role != "system" }) {
		c.Messages = append(c.Messages, chat.Message{Role: "user", Content: r.Prompt})
	}
	c.Tools = make([]chat.Tool, len(r.Tools))
	for i, tool := range r.Tools {
		c.Tools[i], err = tool.described()
		if err != nil {
			return c, err
		}
	}
	if len(r.TemplateVariables) == 0 {
		return c, nil
	}
	c.Variables, err = jsontree.Parse(r.TemplateVariables)
	if err != nil || c.Variables.Kind != jsontree.Object {
		return c, fmt.Errorf("the template's variables must be a JSON object, nested at most %d deep", jsontree.MaxDepth)
	}
	return c, nil
}
