// Package authored has a text that knows who wrote each of its bytes, however it is cut, joined and converted. That is
// how a prompt keeps apart what its template wrote and what users did.
package authored

import (
	"sort"
	"strings"
	"unicode/utf8"
)

// Author tells apart those who write. The caller gives the numbers their meaning.
type Author int32

// Template wrote all that lies outside a text's Spans.
const Template Author = 0

// Span is a range of bytes that one author wrote.
type Span struct {
	Start, End int32
	Author     Author
}

// SpanBytes is the memory that a Span takes.
const SpanBytes = 12

// Text is valid UTF-8, and never changes. The zero value is empty.
type Text struct {
	text  string
	spans []Span
}

// Own is a text that the template wrote.
func Own(text string) Text { return Text{text: text} }

// By is a text of one author. Each byte that is not valid UTF-8 becomes U+FFFD, as it would in the tokenizer.
func By(author Author, text string) Text {
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	if author == Template || text == "" {
		return Own(text)
	}
	return Text{text, []Span{{0, int32(len(text)), author}}}
}

func (t Text) String() string { return t.text }

// Len counts bytes.
func (t Text) Len() int { return len(t.text) }

// Size is the memory that the text takes.
func (t Text) Size() int { return len(t.text) + SpanBytes*len(t.spans) }

// Spans are the parts that the template did not write, in order. The caller does not change them.
func (t Text) Spans() []Span { return t.spans }

// Slice is the bytes from start to end.
func (t Text) Slice(start, end int) Text {
	if start == 0 && end == len(t.text) {
		return t
	}
	part := Own(t.text[start:end])
	if start == end {
		return part
	}
	from, to := int32(start), int32(end)
	first := sort.Search(len(t.spans), func(i int) bool { return t.spans[i].End > from })
	for _, span := range t.spans[first:] {
		if span.Start >= to {
			break
		}
		part.spans = append(part.spans, Span{max(span.Start, from) - from, min(span.End, to) - from, span.Author})
	}
	return part
}

// From is the bytes from start on.
func (t Text) From(start int) Text { return t.Slice(start, len(t.text)) }

// TrimLeft drops the characters at the start that match.
func (t Text) TrimLeft(matches func(rune) bool) Text {
	return t.From(len(t.text) - len(strings.TrimLeftFunc(t.text, matches)))
}

// TrimRight drops the characters at the end that match.
func (t Text) TrimRight(matches func(rune) bool) Text {
	return t.Slice(0, len(strings.TrimRightFunc(t.text, matches)))
}

// Trim does both.
func (t Text) Trim(matches func(rune) bool) Text { return t.TrimLeft(matches).TrimRight(matches) }

// Convert rewrites each author's part, as by escaping it or changing its case. Where the parts do not add up to the
// converted whole, none of it counts as the template's.
func (t Text) Convert(convert func(string) string) Text {
	whole := convert(t.text)
	if len(t.spans) == 0 {
		return Own(whole)
	}
	var parts Builder
	done := int32(0)
	for _, span := range t.spans {
		if int(span.End-span.Start) == len(t.text) {
			return By(span.Author, whole)
		}
		parts.Add(Own(convert(t.text[done:span.Start])))
		parts.Add(By(span.Author, convert(t.text[span.Start:span.End])))
		done = span.End
	}
	parts.Add(Own(convert(t.text[done:])))
	if parts.text.String() != whole {
		return By(t.spans[0].Author, whole)
	}
	return parts.Text()
}

// Repeat is the text so many times.
func (t Text) Repeat(times int) Text {
	if len(t.spans) == 0 {
		return Own(strings.Repeat(t.text, times))
	}
	var repeated Builder
	for range times {
		repeated.Add(t)
	}
	return repeated.Text()
}

// Concat puts texts one after another.
func Concat(parts ...Text) Text { return Join(Text{}, parts) }

// Join puts a separator between texts.
func Join(separator Text, parts []Text) Text {
	if len(parts) == 1 {
		return parts[0]
	}
	var joined Builder
	length := 0
	for _, part := range parts {
		length += separator.Len() + part.Len()
	}
	joined.text.Grow(length)
	for i, part := range parts {
		if i > 0 {
			joined.Add(separator)
		}
		joined.Add(part)
	}
	return joined.Text()
}

// Builder makes a text of parts. The zero value is ready to use.
type Builder struct {
	text  strings.Builder
	spans []Span
}

// Len counts bytes.
func (b *Builder) Len() int { return b.text.Len() }

// Add appends a part.
func (b *Builder) Add(part Text) {
	offset := int32(b.text.Len())
	b.text.WriteString(part.text)
	for _, span := range part.spans {
		span.Start += offset
		span.End += offset
		last := len(b.spans) - 1
		if last >= 0 && b.spans[last].End == span.Start && b.spans[last].Author == span.Author {
			b.spans[last].End = span.End
		} else {
			b.spans = append(b.spans, span)
		}
	}
}

// Text is the result. Nothing may be added afterwards.
func (b *Builder) Text() Text { return Text{b.text.String(), b.spans} }
