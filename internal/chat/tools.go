package chat

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/infer/infer/internal/jsontree"
)

// Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	Parameters        *jsontree.Node
}

func (t Tool) tree() *jsontree.Node {
	function := jsontree.Member("name", jsontree.Text(t.Name))
	function.Set("description", jsontree.Text(t.Description))
	function.Set("parameters", t.Parameters)
	return asFunction(function)
}

// callFormat is how a model writes calls:
//
//	marker first NAME middle ARGUMENTS (next NAME middle ARGUMENTS)* end
//
// With no marker, a call is the whole answer. With no next, there is only one.
type callFormat struct {
	marker, first, middle, next, end string
	// signs are what the source of a template with this format has.
	signs []string
	// What a template cannot render goes into the messages' content.
	lacksCalls, lacksTools bool
	// idLength, if not 0, is the only one that the template takes.
	idLength int
}

const nameKey, argumentsKey = `{"name": "`, `", "arguments": `

var callFormats = []callFormat{
	{signs: []string{"[TOOL_CALLS]", "[ARGS]"}, marker: "[TOOL_CALLS]", middle: "[ARGS]", next: "[TOOL_CALLS]", idLength: 9},
	{signs: []string{"[TOOL_CALLS] ["}, marker: "[TOOL_CALLS]", first: " [" + nameKey, middle: argumentsKey, next: "}, " + nameKey, end: "}]", idLength: 9},
	{signs: []string{"[TOOL_CALLS]"}, marker: "[TOOL_CALLS]", first: "[" + nameKey, middle: argumentsKey, next: "}, " + nameKey, end: "}]", idLength: 9},
	{signs: []string{"ipython", `"parameters": `}, first: nameKey, middle: `", "parameters": `, end: "}"},
	{signs: []string{"<|start_of_role|>", "<|tool_call|>"}, marker: "<|tool_call|>", first: "[" + nameKey, middle: argumentsKey, next: "}, " + nameKey, end: "}]", lacksCalls: true},
	tagged(callFormat{signs: []string{"<tool_call>", "tool_calls", `"arguments`}}),
	tagged(callFormat{signs: []string{"<tool_call>", "xml_tools or tools"}, lacksCalls: true}), // SmolLM3
	tagged(callFormat{lacksCalls: true, lacksTools: true}),
}

// tagged is Qwen's format, which Granite 4 and others have too.
func tagged(f callFormat) callFormat {
	f.marker, f.first, f.middle, f.end = "<tool_call>", "\n"+nameKey, argumentsKey, "}\n</tool_call>"
	f.next = f.end + "\n" + f.marker + f.first
	return f
}

func callFormatOf(source string) *callFormat {
	lacks := func(sign string) bool { return !strings.Contains(source, sign) }
	return &callFormats[slices.IndexFunc(callFormats, func(f callFormat) bool { return !slices.ContainsFunc(f.signs, lacks) })]
}

// adapt rewrites a conversation into what the template can render.
func (f *callFormat) adapt(c Conversation) Conversation {
	var messages []Message
	for i, m := range c.Messages {
		m.Calls, m.CallID = slices.Clone(m.Calls), f.id(m.CallID)
		for i := range m.Calls {
			m.Calls[i].ID = f.id(m.Calls[i].ID)
		}
		if f.lacksCalls && len(m.Calls) > 0 {
			m.Content, m.Calls = strings.TrimLeft(m.Content+"\n", "\n")+f.write(m.Calls), nil
		}
		switch {
		case !f.lacksTools || m.Role != "tool":
			messages = append(messages, m)
		case i == 0 || c.Messages[i-1].Role != "tool":
			messages = append(messages, Message{Role: "user", Content: toolResponses(c.Messages[i:])})
		}
	}
	c.Messages = messages
	if f.lacksTools && len(c.Tools) > 0 {
		f.instruct(&c.Messages[0], c.Tools)
		c.Tools = nil
	}
	return c
}

func (f *callFormat) id(given string) string {
	if f.idLength == 0 || given == "" || len(given) == f.idLength {
		return given
	}
	sum := sha256.Sum256([]byte(given))
	return hex.EncodeToString(sum[:])[:f.idLength]
}

func (f *callFormat) write(calls []Call) string {
	written := make([]string, len(calls))
	for i, call := range calls {
		written[i] = call.Name + f.middle + call.arguments().String()
	}
	return f.marker + f.first + strings.Join(written, f.next) + f.end
}

// toolResponses is the run of tools' messages that a list starts with.
func toolResponses(messages []Message) string {
	var responses []string
	for i := 0; i < len(messages) && messages[i].Role == "tool"; i++ {
		responses = append(responses, "<tool_response>\n"+messages[i].Content+"\n</tool_response>")
	}
	return strings.Join(responses, "\n")
}

// instruct adds no system message, which some templates refuse and others have a default for.
func (f *callFormat) instruct(first *Message, tools []Tool) {
	lines := []string{"You can call these functions:"}
	for _, tool := range tools {
		lines = append(lines, tool.tree().Get("function").String())
	}
	example := f.marker + f.first + tools[0].Name + f.middle + "{...}" + f.end
	instructions := strings.Join(append(lines, "To call one, write its name, and its arguments as a JSON object, like this:", example), "\n")
	if first.Role == "system" {
		first.Content += "\n\n" + instructions
	} else {
		first.Content = instructions + "\n\n" + first.Content
	}
}
