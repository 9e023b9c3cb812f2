package server

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/jsontree"
)

// These take the parameters that shape an answer. The chat API nests what the Responses API has flat, and each is
// taken in both forms.

// maxToolsRead is over the library's limit, which words the refusal.
const maxToolsRead = 1024

type tool struct {
	Type string `json:"type"`
	infer.Tool
	Function *infer.Tool `json:"function"`
}

func (t tool) flat() infer.Tool { return *cmp.Or(t.Function, &t.Tool) }

func takeTools(p *params, r *infer.Request) {
	for _, t := range optionalList[tool](p, "tools", `a list of {"type": "function", …}`, maxToolsRead) {
		if t.Type != "function" {
			p.mustBe("tools", `functions: a tool of type %.100q is not supported`, t.Type)
		}
		r.Tools = append(r.Tools, t.flat())
	}
	r.SingleToolCall = !p.flag("parallel_tool_calls", true)
	if p.has("tool_choice") {
		takeToolChoice(p, r)
	}
}

type allowedTools struct {
	Mode  string `json:"mode"`
	Tools []tool `json:"tools"`
}

func takeToolChoice(p *params, r *infer.Request) {
	const forms = `"none", "auto", "required", or a function or allowed_tools by name`
	var choice struct {
		tool
		allowedTools
		Nested *allowedTools `json:"allowed_tools"`
	}
	if p.values["tool_choice"][0] == '"' {
		choice.Mode = p.text("tool_choice", "")
	} else {
		choice = value(p, "tool_choice", forms, choice)
	}
	allowed := *cmp.Or(choice.Nested, &choice.allowedTools)
	if choice.Type == "function" {
		allowed = allowedTools{"required", []tool{choice.tool}}
		r.SingleToolCall = true
	}
	mode, known := map[string]infer.ToolChoice{"auto": infer.ToolsAuto, "none": infer.ToolsNone, "required": infer.ToolsRequired, "any": infer.ToolsRequired}[allowed.Mode]
	if !known {
		p.mustBe("tool_choice", "%s", forms)
	}
	r.ToolChoice = mode
	for _, t := range allowed.Tools {
		r.AllowedTools = append(r.AllowedTools, t.flat().Name)
	}
}

type answerFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
	Nested struct {
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

const formatForms = `of the type "text", "json_object", or "json_schema" with a "schema"`

// schema is nil for plain text. The name is the parameter's.
func (f answerFormat) schema(p *params, name string) json.RawMessage {
	schema := f.Nested.Schema
	if schema == nil {
		schema = f.Schema
	}
	switch {
	case f.Type == "text":
		return nil
	case f.Type == "json_object" && schema == nil:
		return []byte(`{"type": "object"}`)
	case f.Type != "json_object" && f.Type != "json_schema" || schema == nil:
		p.mustBe(name, "%s", formatForms)
	}
	return schema
}

func takeResponseFormat(p *params) json.RawMessage {
	if !p.has("response_format") {
		return p.take("guided_json") // vLLM's
	}
	return value(p, "response_format", formatForms, answerFormat{}).schema(p, "response_format")
}

// takeThinking takes the template's variables, and an effort under a parameter's name.
func takeThinking(p *params, r *infer.Request, name, effort string) {
	efforts := []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	variables := &jsontree.Node{Kind: jsontree.Object}
	if p.has("chat_template_kwargs") {
		given, err := jsontree.Parse(p.take("chat_template_kwargs"))
		if err != nil || given.Kind != jsontree.Object {
			p.mustBe("chat_template_kwargs", "an object, nested at most %d deep", jsontree.MaxDepth)
			return
		}
		variables = given
	}
	if effort != "" && !slices.Contains(efforts, effort) {
		p.mustBe(name, "an effort among %q", efforts)
	} else if effort != "" {
		r.Think = new(effort != "none")
		variables.Set("reasoning_effort", cmp.Or(variables.Get("reasoning_effort"), jsontree.Text(effort)))
	}
	enabled := variables.Get("enable_thinking")
	if enabled != nil && enabled.Kind == jsontree.Bool {
		r.Think = new(enabled.Text == "true")
	}
	if !p.flag("add_generation_prompt", true) {
		variables.Set("add_generation_prompt", jsontree.Flag(false))
	}
	r.TemplateVariables = []byte(variables.String())
}
