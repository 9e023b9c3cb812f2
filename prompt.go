package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/infer/infer/internal/text/chat"
	"github.com/infer/infer/internal/text/jsontree"
	"github.com/infer/infer/internal/text/tokenizer"
)

// prompt is what a request starts from.
type prompt struct {
	tokenizer.EncodedPrompt
	// continues says that the output goes on with the prompt's text, as opposed to starting a new turn.
	continues bool
	form      chat.Form
}

// PromptTokens returns the ids that a request starts from, or ErrTooLong if they leave no room for an answer.
func (m *Model) PromptTokens(r Request) ([]int, error) {
	p, err := m.prompt(context.Background(), r)
	if err != nil {
		return nil, err
	}
	return p.IDs, nil
}

func (m *Model) prompt(ctx context.Context, r Request) (p prompt, err error) {
	err = cmp.Or(m.info.require(TaskGenerate), r.checkSettings(), ctx.Err())
	if err != nil {
		return p, err
	}
	p, err = m.encodePrompt(ctx, r)
	switch {
	case err != nil:
		return p, cmp.Or(ctx.Err(), err)
	case len(p.IDs) == 0:
		return p, invalid(errors.New("the prompt is empty, and this model adds no start token: give it some text"))
	case len(p.IDs) < m.info.Context && len(p.IDs) >= m.context():
		return p, tooLong(fmt.Errorf("the prompt has %d tokens, and memory has room for a context of only %d: "+
			"shorten it, or allow more memory", len(p.IDs), m.context()))
	case len(p.IDs) >= m.info.Context:
		return p, tooLong(fmt.Errorf("the prompt has %s, which leaves no room in a context of %d: "+
			"shorten it, or raise the context if the model allows", tokenCount(len(p.IDs), p.Partial), m.info.Context))
	}
	return p, m.checkTokens(p.IDs)
}

func (m *Model) encodePrompt(ctx context.Context, r Request) (prompt, error) {
	p := prompt{continues: true}
	if r.Tokens != nil {
		p.IDs = slices.Clone(r.Tokens)
		return p, nil
	}
	done, err := awaitTokenizing(ctx, r.textBytes())
	if err != nil {
		return p, err
	}
	defer done()
	template, err := m.templateFor(r)
	if err != nil {
		return p, err
	}
	if template != nil {
		return m.encodeConversation(ctx, template, r)
	}
	p.IDs, p.Partial, err = m.tokenizer.inner.EncodeUpTo(ctx, r.Prompt, true, m.info.Context)
	return p, invalid(err)
}

func (m *Model) encodeConversation(ctx context.Context, template *chat.Template, r Request) (prompt, error) {
	c, err := r.conversation()
	if err != nil {
		return prompt{}, invalid(err)
	}
	rendered, err := template.Render(c)
	if err != nil {
		return prompt{}, invalid(err)
	}
	encoded, err := m.tokenizer.inner.EncodePrompt(ctx, rendered.Prompt, m.info.Context)
	return prompt{encoded, c.Continues, rendered.Form}, invalid(err)
}

// promptsAs spares the choices of one question from rendering it again.
func (r Request) promptsAs(other Request) bool {
	promptOf := func(r Request) Request {
		return Request{
			Prompt: r.Prompt, Messages: r.Messages, Turns: r.Turns, Tools: r.Tools, ContinueLast: r.ContinueLast,
			Think: r.Think, TemplateVariables: r.TemplateVariables, Raw: r.Raw, Tokens: r.Tokens,
		}
	}
	return reflect.DeepEqual(promptOf(r), promptOf(other))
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

// templateFor is nil for a prompt that is continued as it stands.
func (m *Model) templateFor(r Request) (*chat.Template, error) {
	if r.Raw {
		return nil, nil
	}
	template, err := m.decoder.template()
	if err == nil && template == nil && r.needsTemplate() {
		return nil, invalid(fmt.Errorf("%s has no chat template, so it takes a plain prompt only: "+
			"leave out the system message, other turns and tools, or use a chat model", m.info.Name))
	}
	return template, err
}

func (r Request) messages() (messages []chat.Message, err error) {
	for _, message := range r.Messages {
		messages = append(messages, chat.Message{Role: message.Role, Content: message.Content})
	}
	for _, turn := range r.Turns {
		messages = append(messages, turn.message())
	}
	for i := range messages {
		messages[i].Role, err = chat.ParseRole(messages[i].Role)
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	return messages, nil
}

func (r Request) conversation() (c chat.Conversation, err error) {
	c.Think, c.Continues = r.Think, r.ContinueLast
	c.Messages, err = r.messages()
	if err != nil {
		return c, err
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
