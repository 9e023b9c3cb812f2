package chat

import (
	"strings"
	"unicode"

	"github.com/infer/infer/internal/text/chat/authored"
	"github.com/infer/infer/internal/text/grammar"
)

// thoughtMarks are empty for a model that does not think.
type thoughtMarks struct{ open, close string }

func thoughtMarksOf(source string) thoughtMarks {
	for _, marks := range []thoughtMarks{{"<think>", "</think>"}, {"<seed:think>", "</seed:think>"}, {"[THINK]", "[/THINK]"}} {
		if strings.Contains(source, marks.open) || strings.Contains(source, marks.close) {
			return marks
		}
	}
	return thoughtMarks{}
}

func endsWith(prompt, mark string) bool {
	return mark != "" && strings.HasSuffix(strings.TrimRightFunc(prompt, unicode.IsSpace), mark)
}

// closeIfUnwanted serves the templates that always begin a thought.
func (m thoughtMarks) closeIfUnwanted(prompt authored.Text, think *bool) authored.Text {
	if think != nil && !*think && endsWith(prompt.String(), m.open) {
		return authored.Concat(prompt, authored.Own("\n"+m.close+"\n\n"))
	}
	return prompt
}

// Form is what an answer is made of: any thoughts, and then text, tool calls or both. The zero value is text alone.
type Form struct {
	// Schema, if not nil, is the rule for the text.
	Schema *grammar.Rule
	// Tools are those that may be called. MustCall leaves no room for text.
	Tools                []Callable
	MustCall, SingleCall bool

	calls         *callFormat
	thoughts      thoughtMarks
	thinking      bool // the prompt has begun a thought
	thinkingIsOff bool
	begun         string // what a continued message has, after any thought
}

// Callable is a tool's name, and the rule for its arguments.
type Callable struct {
	Name      string
	Arguments *grammar.Rule
}

// formAfter is the form of the answer that a prompt asks for.
func (t *Template) formAfter(prompt string, think *bool) Form {
	f := Form{calls: t.calls, thinking: endsWith(prompt, t.thoughts.open), thinkingIsOff: think != nil && !*think}
	if !endsWith(prompt, t.thoughts.close) {
		f.thoughts = t.thoughts
	}
	return f
}

// formWithin is the form of the rest of a message.
func (t *Template) formWithin(begun string) Form {
	opened, closed := strings.LastIndex(begun, t.thoughts.open), strings.LastIndex(begun, t.thoughts.close)
	if opened > closed {
		return Form{calls: t.calls, thoughts: t.thoughts, thinking: true}
	}
	if t.thoughts.close != "" && closed >= 0 {
		begun = begun[closed+len(t.thoughts.close):]
	}
	return Form{calls: t.calls, begun: begun}
}

// Markers are the parts of the form that may be special tokens.
func (f Form) Markers() (markers []string) {
	if f.thoughts.open != "" {
		markers = append(markers, f.thoughts.open, f.thoughts.close)
	}
	if len(f.Tools) > 0 {
		markers = append(markers, "<tool_call>", "</tool_call>", "<|tool_call|>", "[TOOL_CALLS]", "[ARGS]")
	}
	return markers
}

// openings are the ways in which calls can begin an answer, where they can only do that.
func (f Form) openings() (openings []string) {
	for _, tool := range f.Tools {
		if f.calls.marker == "" || f.Schema != nil {
			openings = append(openings, f.calls.marker+f.calls.first+tool.Name+f.calls.middle)
		}
	}
	return openings
}

// speller writes the markers that are special tokens as a rule has them.
func speller(special []string) func(string) string {
	var pairs []string
	for _, marker := range special {
		pairs = append(pairs, marker, grammar.Special+marker)
	}
	return strings.NewReplacer(pairs...).Replace
}

// rule is nil for a form that allows any text.
func (f Form) rule(spell func(string) string) *grammar.Rule {
	if f.Schema == nil && len(f.Tools) == 0 {
		return nil
	}
	if f.thoughts.open == "" {
		return f.answerRule(spell, nil)
	}
	_, thought := grammar.FreeText(spell(f.thoughts.close))
	// The reader drops these line breaks, so no text after them may look like a call that is none.
	afterThought := grammar.Sequence(thought, grammar.Literal("", "\n", "\n\n"), f.answerRule(spell, []string{"\n"}))
	if f.thinking {
		return afterThought
	}
	if f.thinkingIsOff && (f.Schema != nil || f.MustCall) {
		return f.answerRule(spell, nil)
	}
	opening := spell(f.thoughts.open)
	return grammar.Choice(grammar.Sequence(grammar.Literal(opening), afterThought), f.answerRule(spell, []string{opening}))
}

// answerRule has no free text that starts with any of the forbidden texts.
func (f Form) answerRule(spell func(string) string, forbidden []string) *grammar.Rule {
	if len(f.Tools) == 0 {
		return f.Schema
	}
	literal := func(text string) *grammar.Rule { return grammar.Literal(spell(text)) }
	var each []*grammar.Rule
	for _, tool := range f.Tools {
		each = append(each, grammar.Sequence(grammar.Literal(tool.Name), literal(f.calls.middle), tool.Arguments))
	}
	call, others := grammar.Choice(each...), grammar.Sequence()
	// A model that was not trained on tools would copy its call until the context ends.
	if f.calls.next != "" && !f.SingleCall && !f.calls.isForeign() {
		others = grammar.Repeat(grammar.Sequence(literal(f.calls.next), call))
	}
	afterMarker := grammar.Sequence(literal(f.calls.first), call, others, literal(f.calls.end))
	calls := grammar.Sequence(literal(f.calls.marker), afterMarker)
	switch {
	case f.MustCall:
		return calls
	case f.Schema != nil:
		return grammar.Choice(f.Schema, calls)
	}
	text, throughMarker := grammar.FreeText(spell(f.calls.marker), append(forbidden, f.openings()...)...)
	return grammar.Choice(text, calls, grammar.Sequence(throughMarker, afterMarker))
}

// MayThink reports whether the answer is within a thought from its start, or is free to begin one.
func (f Form) MayThink() bool { return f.thinking || f.thoughts.open != "" && !f.thinkingIsOff }
