package infer

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/infer/infer/internal/generate"
)

// Tool is a function that the model may ask the caller to run.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is the JSON schema of its arguments, an object. Without one, it takes none.
	Parameters json.RawMessage `json:"parameters"`
	// Strict refuses a schema that cannot be enforced whole. Otherwise calls are held to as much of it as can be.
	Strict bool `json:"strict"`
}

// ToolChoice says whether an answer calls tools.
type ToolChoice int

// The choices.
const (
	ToolsAuto     ToolChoice = iota // the model decides
	ToolsNone                       // it is told of them, but its answer is only text
	ToolsRequired                   // its answer is only calls
)

// ToolCall is a use of a tool. Unless the answer was cut short, its Arguments are JSON that fits the tool's schema:
// all of it if the tool is Strict, and else as much as can be enforced.
type ToolCall struct{ ID, Name, Arguments string }

// ToolCallPiece is more of the answer's call with that index. The first piece has the ID and the Name.
type ToolCallPiece struct {
	Index int
	ToolCall
}

const maxTools = 128

var toolName = regexp.MustCompile(`^[\w.:/-]{1,64}$`)

func (r Request) checkTools() error {
	if len(r.Tools) > maxTools {
		return fmt.Errorf("there are %d tools, over the limit of %d", len(r.Tools), maxTools)
	}
	var names []string
	for _, tool := range r.Tools {
		if !toolName.MatchString(tool.Name) || slices.Contains(names, tool.Name) {
			return fmt.Errorf("a tool's name must be its own, of 1 to 64 letters, digits and _.:/-, and %.80q is not", tool.Name)
		}
		names = append(names, tool.Name)
	}
	for _, name := range r.AllowedTools {
		if !slices.Contains(names, name) {
			return fmt.Errorf("the tool %.80q is chosen, but is not among the tools", name)
		}
	}
	if r.ToolChoice == ToolsRequired && len(r.Tools) == 0 {
		return errors.New("a tool call is required, but there are no tools")
	}
	return within("the tool choice", int(r.ToolChoice), int(ToolsAuto), int(ToolsRequired))
}

func (r Request) rulesOut(tool generate.Tool) bool {
	return r.ToolChoice == ToolsNone || len(r.AllowedTools) > 0 && !slices.Contains(r.AllowedTools, tool.Name)
}
