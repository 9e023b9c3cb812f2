package chat

import (
	"strings"
	"unicode"

	"github.com/infer/infer/internal/text/chat/authored"
	"github.com/infer/infer/internal/text/tokenizer"
)

// Prompt is a rendered conversation, which has its own special tokens, and the form of the answer to it.
type Prompt struct {
	tokenizer.Prompt
	Form Form
}

func (t *Template) newPrompt(s script, text authored.Text) (Prompt, error) {
	if !s.continues {
		text = t.thoughts.closeIfUnwanted(text, s.think)
		return Prompt{s.locate(text), t.formAfter(text.String(), s.think)}, nil
	}
	text, trimmed, err := cutAtOpenEnd(text)
	if err != nil {
		return Prompt{}, err
	}
	begun := s.turns[len(s.turns)-1].content.String()
	if trimmed {
		begun = strings.TrimRightFunc(begun, unicode.IsSpace)
	}
	return Prompt{s.locate(text), t.formWithin(begun)}, nil
}

// locate finds what users wrote in a rendered script, and where each message starts and ends.
func (s script) locate(text authored.Text) tokenizer.Prompt {
	p := tokenizer.Prompt{Text: text.String()}
	places := map[int]int{} // of each message, in p.Messages
	for _, span := range text.Spans() {
		quoted := tokenizer.Range{Start: int(span.Start), End: int(span.End)}
		p.Quoted = append(p.Quoted, quoted)
		message := s.parts.of(span.Author).message
		place, seen := places[message]
		if seen {
			p.Messages[place].End = quoted.End
		} else {
			places[message] = len(p.Messages)
			p.Messages = append(p.Messages, quoted)
		}
	}
	return p
}
