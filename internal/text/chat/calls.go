package chat

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// callFormat is how a model writes calls:
//
//	marker first NAME middle ARGUMENTS (next NAME middle ARGUMENTS)* end
//
// With no marker, a call is the whole answer. With no next, there is only one.
type callFormat struct {
	marker, first, middle, next, end string
	// signs are what the source of a template with this format has.
	signs []string
	// needs are the repairs that put what such a template cannot render into the messages' text.
	needs repairs
	// idLength, if not 0, is the only one that the template takes.
	idLength int
}

const nameKey, argumentsKey = `{"name": "`, `", "arguments": `

var callFormats = []callFormat{
	{signs: []string{"[TOOL_CALLS]", "[ARGS]"}, marker: "[TOOL_CALLS]", middle: "[ARGS]", next: "[TOOL_CALLS]", idLength: 9},
	{signs: []string{"[TOOL_CALLS] ["}, marker: "[TOOL_CALLS]", first: " [" + nameKey, middle: argumentsKey, next: "}, " + nameKey, end: "}]", idLength: 9},
	{signs: []string{"[TOOL_CALLS]"}, marker: "[TOOL_CALLS]", first: "[" + nameKey, middle: argumentsKey, next: "}, " + nameKey, end: "}]", idLength: 9},
	{signs: []string{"ipython", `"parameters": `}, first: nameKey, middle: `", "parameters": `, end: "}"},
	{signs: []string{"<|start_of_role|>", "<|tool_call|>"}, marker: "<|tool_call|>", first: "[" + nameKey, middle: argumentsKey, next: "}, " + nameKey, end: "}]", needs: callsInText},
	tagged(callFormat{signs: []string{"<tool_call>", "tool_calls", `"arguments`}}),
	tagged(callFormat{signs: []string{"<tool_call>", "xml_tools or tools"}, needs: callsInText}), // SmolLM3
	tagged(callFormat{needs: callsInText | resultsAsUser | toolsInText}),
}

// tagged is Qwen's format, which Granite 4 and others have too.
func tagged(f callFormat) callFormat {
	f.marker, f.first, f.middle, f.end = "<tool_call>", "\n"+nameKey, argumentsKey, "}\n</tool_call>"
	f.next = f.end + "\n" + f.marker + f.first
	return f
}

// isForeign says that the format is ours, and not one that the model was trained on.
func (f *callFormat) isForeign() bool { return f.needs&toolsInText != 0 }

func callFormatOf(source string) *callFormat {
	lacks := func(sign string) bool { return !strings.Contains(source, sign) }
	return &callFormats[slices.IndexFunc(callFormats, func(f callFormat) bool { return !slices.ContainsFunc(f.signs, lacks) })]
}

func (f *callFormat) id(given string) string {
	if f.idLength == 0 || given == "" || len(given) == f.idLength {
		return given
	}
	sum := sha256.Sum256([]byte(given))
	return hex.EncodeToString(sum[:])[:f.idLength]
}
