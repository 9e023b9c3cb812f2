// Package chat renders a conversation with a model's own Jinja template, as transformers' apply_chat_template does.
package chat

import (
	"fmt"
	"maps"
	"strings"

	"github.com/ardanlabs/jinja"
)

const maxTemplateBytes = 256 << 10

// Message is one turn of a conversation.
type Message struct{ Role, Content string }

// Template is safe for concurrent use.
type Template struct {
	program   *jinja.Template
	variables map[string]jinja.Value
}

func compile(source string, specialTokens map[string]string) (*Template, error) {
	if len(source) > maxTemplateBytes {
		return nil, fmt.Errorf("it is over the limit of %d KiB", maxTemplateBytes>>10)
	}
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	guarded, strs, err := rewrite(strings.TrimSuffix(source, "\n"))
	if err != nil {
		return nil, err
	}
	program, err := jinja.Compile(guarded)
	if err != nil {
		return nil, err
	}
	variables := map[string]jinja.Value{
		"__strings":             jinja.NewList(strs),
		"add_generation_prompt": jinja.NewBool(true),
		"tools":                 jinja.None(),
		"documents":             jinja.None(),
	}
	for name, token := range specialTokens {
		variables[name] = jinja.NewString(token)
	}
	return &Template{program, variables}, nil
}

// Render returns the prompt that asks the model for its next turn. Encode it without adding special tokens.
func (t *Template) Render(messages []Message) (prompt string, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library panics on some misuses of its filters
			err = fmt.Errorf("the chat template failed: %q", fmt.Sprint(cause))
		}
	}()
	variables := newBudget().functions()
	maps.Copy(variables, t.variables)
	variables["messages"] = messageList(messages)
	if prompt, err = t.program.RenderValues(variables); err != nil {
		return "", fmt.Errorf("the chat template failed: %.500q", err.Error())
	}
	return prompt, nil
}

func messageList(messages []Message) jinja.Value {
	list := make([]jinja.Value, len(messages))
	for i, message := range messages {
		list[i] = jinja.NewDict()
		list[i].AsDict().Set("role", jinja.NewString(message.Role))
		list[i].AsDict().Set("content", jinja.NewString(message.Content))
	}
	return jinja.NewList(list)
}
