package infer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/infer/infer/internal/text/chat"
	"github.com/infer/infer/internal/text/grammar"
	"github.com/infer/infer/internal/text/tokenizer"
)

// compiled is a request's schemas.
type compiled struct {
	schema *grammar.Rule
	tools  []chat.Callable
}

func (r Request) compile(ctx context.Context) (c compiled, err error) {
	var compiler grammar.Compiler
	compiler.Cancel = ctx.Done()
	if len(r.Schema) > 0 {
		c.schema, err = compiler.Compile(r.Schema)
		if err != nil {
			return c, cmp.Or(ctx.Err(), invalid(fmt.Errorf("the schema cannot be used: %w", err)))
		}
	}
	c.tools, err = compileTools(&compiler, slices.DeleteFunc(slices.Clone(r.Tools), r.rulesOut))
	if err != nil {
		return c, cmp.Or(ctx.Err(), invalid(err))
	}
	return c, nil
}

func (r Request) rulesOut(tool Tool) bool {
	return r.ToolChoice == ToolsNone || len(r.AllowedTools) > 0 && !slices.Contains(r.AllowedTools, tool.Name)
}

// compileTools takes the strict ones first, as the others can make do with the work that is left.
func compileTools(compiler *grammar.Compiler, tools []Tool) ([]chat.Callable, error) {
	callables := make([]chat.Callable, len(tools))
	for _, strict := range []bool{true, false} {
		compile := compiler.CompileLoosely
		if strict {
			compile = compiler.CompileArguments
		}
		for i, tool := range tools {
			if tool.Strict != strict {
				continue
			}
			arguments, err := compile(tool.schema())
			if err != nil {
				return nil, fmt.Errorf("the schema of the tool %q cannot be used: %w", tool.Name, err)
			}
			callables[i] = chat.Callable{Name: tool.Name, Arguments: arguments}
		}
	}
	return callables, nil
}

// compilesAs spares the choices of one question from compiling its schemas again.
func (r Request) compilesAs(other Request) bool {
	sameTool := func(a, b Tool) bool {
		return a.Name == b.Name && a.Strict == b.Strict && bytes.Equal(a.Parameters, b.Parameters)
	}
	return bytes.Equal(r.Schema, other.Schema) && slices.EqualFunc(r.Tools, other.Tools, sameTool) &&
		r.ToolChoice == other.ToolChoice && slices.Equal(r.AllowedTools, other.AllowedTools)
}

// specialMarkers are those of a form that this model's text would leave out, by their ids.
func (m *Model) specialMarkers(form chat.Form) map[int]string {
	special := map[int]string{}
	for _, marker := range form.Markers() {
		id, isToken := m.tokenizer.inner.ID(marker)
		if isToken && m.tokenizer.inner.IsSpecial(id) {
			special[id] = marker
		}
	}
	return special
}

func newMaskVocabulary(t *tokenizer.Tokenizer, size int, endTokens []int) *grammar.Vocabulary {
	pieces := make([]string, size)
	for id := range pieces {
		pieces[id] = t.Piece(id)
		if t.IsSpecial(id) {
			pieces[id] = grammar.Special + t.Token(id)
		}
	}
	outside := func(id int) bool { return id < 0 || id >= size }
	return grammar.NewVocabulary(pieces, slices.DeleteFunc(slices.Clone(endTokens), outside), func(text string) []int {
		ids := encodeInside(t, strings.ReplaceAll(text, grammar.Special, ""))
		if slices.ContainsFunc(ids, outside) {
			return nil
		}
		return ids
	})
}

// encodeInside gives the tokens that a text has after another, where a tokenizer would put a space at its start.
func encodeInside(t *tokenizer.Tokenizer, text string) []int {
	ids, _ := t.Encode(text, false) // with none, the text is only not fed ahead
	if len(ids) == 0 || strings.HasPrefix(text, t.Piece(ids[0])) {
		return ids
	}
	ids, _ = t.Encode("\n"+text, false)
	return ids[slices.IndexFunc(ids, func(id int) bool { return strings.HasSuffix(t.Piece(id), "\n") })+1:]
}
