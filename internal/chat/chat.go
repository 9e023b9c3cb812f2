// Package chat renders a conversation with a model's own Jinja template, as transformers' apply_chat_template does, and
// reads the thoughts and tool calls out of the answer.
package chat

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/infer/infer/internal/chat/jinja"
	"github.com/infer/infer/internal/jsontree"
)

// Message is one turn of a conversation.
type Message struct {
	Role, Content string
	Reasoning     string
	Calls         []Call
	// CallID is the call that a tool's message answers.
	CallID string
}

// Call is a use of a tool. Its arguments are JSON.
type Call struct{ ID, Name, Arguments string }

// Conversation is all that a template is given.
type Conversation struct {
	Messages []Message
	Tools    []Tool
	// Variables is nil, or an object with more of them.
	Variables *jsontree.Node
	// Think is nil for the template's own default.
	Think *bool
	// Continues leaves the last message open, in place of asking for another.
	Continues bool
}

// Template is safe for concurrent use.
type Template struct {
	program       *jinja.Template
	specialTokens map[string]string
	calls         *callFormat
	thoughts      thoughtMarks
}

func compile(source string, specialTokens map[string]string) (*Template, error) {
	program, err := jinja.Compile(source)
	if err != nil {
		return nil, err
	}
	return &Template{program, specialTokens, callFormatOf(source), thoughtMarksOf(source)}, nil
}

// Render returns the prompt that asks the model for its next turn. Encode it without adding special tokens.
func (t *Template) Render(c Conversation) (string, error) {
	const openEnd = "CONTINUE_FINAL_MESSAGE_TAG " // as in transformers, a template may trim its space
	c = t.calls.adapt(c)
	if c.Continues {
		c.Messages = slices.Clone(c.Messages)
		c.Messages[len(c.Messages)-1].Content += openEnd
	}
	prompt, err := t.render(c)
	if err != nil {
		return "", err
	}
	if !c.Continues {
		return t.thoughts.closeIfUnwanted(prompt, c.Think), nil
	}
	end := strings.LastIndex(prompt, strings.TrimSpace(openEnd))
	if end < 0 {
		return "", errors.New("the chat template leaves out the last message, so that cannot be continued")
	} else if !strings.HasPrefix(prompt[end:], openEnd) {
		return strings.TrimRightFunc(prompt[:end], unicode.IsSpace), nil
	}
	return prompt[:end], nil
}

func (t *Template) render(c Conversation) (string, error) {
	variables := jsontree.Member("add_generation_prompt", jsontree.Flag(!c.Continues))
	variables.Set("documents", &jsontree.Node{})
	for name, token := range t.specialTokens {
		variables.Set(name, jsontree.Text(token))
	}
	if c.Think != nil {
		variables.Set("enable_thinking", jsontree.Flag(*c.Think))
		variables.Set("thinking", jsontree.Flag(*c.Think))
	}
	for i := 0; c.Variables != nil && i < len(c.Variables.Keys); i++ {
		variables.Set(c.Variables.Keys[i], c.Variables.Items[i])
	}
	messages, tools := jsontree.List(), &jsontree.Node{}
	for _, message := range c.Messages {
		messages.Items = append(messages.Items, message.tree())
	}
	for _, tool := range c.Tools {
		tools = jsontree.List(append(tools.Items, tool.tree())...)
	}
	variables.Set("messages", messages)
	variables.Set("tools", tools)
	prompt, err := t.program.Render(variables)
	if err != nil {
		return "", fmt.Errorf("the chat template failed: %.500q", err.Error())
	}
	return prompt, nil
}

func (m Message) tree() *jsontree.Node {
	tree := jsontree.Member("role", jsontree.Text(m.Role))
	tree.Set("content", jsontree.Text(m.Content))
	if m.Reasoning != "" {
		tree.Set("reasoning_content", jsontree.Text(m.Reasoning))
	}
	if m.CallID != "" {
		tree.Set("tool_call_id", jsontree.Text(m.CallID))
	}
	calls := jsontree.List()
	for _, call := range m.Calls {
		function := jsontree.Member("name", jsontree.Text(call.Name))
		function.Set("arguments", call.arguments())
		calls.Items = append(calls.Items, asFunction(function))
		calls.Items[len(calls.Items)-1].Set("id", jsontree.Text(call.ID))
	}
	if len(m.Calls) > 0 {
		tree.Set("tool_calls", calls)
	}
	return tree
}

// arguments that are not JSON, as when an answer was cut short, stay a string.
func (c Call) arguments() *jsontree.Node {
	if c.Arguments == "" {
		return &jsontree.Node{Kind: jsontree.Object}
	}
	arguments, err := jsontree.Parse([]byte(c.Arguments))
	if err != nil {
		return jsontree.Text(c.Arguments)
	}
	return arguments
}

func asFunction(function *jsontree.Node) *jsontree.Node {
	tree := jsontree.Member("type", jsontree.Text("function"))
	tree.Set("function", function)
	return tree
}
