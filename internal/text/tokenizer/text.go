package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// text is a piece of the input on its way through the steps.
type text struct {
	s string
	// origins holds, for each byte of s, the input's code point that it came from. It is nil unless offsets are needed.
	origins []int32
}

func newText(s string, withOrigins bool) text {
	if !withOrigins {
		return text{s: s}
	}
	origins := make([]int32, len(s))
	codePoint := int32(-1)
	for i := range origins {
		if utf8.RuneStart(s[i]) {
			codePoint++
		}
		origins[i] = codePoint
	}
	return text{s, origins}
}

func (t text) slice(start, end int) text {
	if t.origins == nil {
		return text{s: t.s[start:end]}
	}
	return text{t.s[start:end], t.origins[start:end]}
}

func (t text) span(start, end int) Span {
	return Span{int(t.origins[start]), int(t.origins[end-1]) + 1}
}

func (t text) prepend(prefix string) text {
	if t.s == "" {
		return t
	}
	if t.origins == nil {
		return text{s: prefix + t.s}
	}
	return text{prefix + t.s, append(slices.Repeat(t.origins[:1], len(prefix)), t.origins...)}
}

// mapRunes replaces each character with what write appends for it.
func (t text) mapRunes(write func(out []byte, r rune) []byte) text {
	out := t.rewriter()
	for at, r := range t.s {
		out.bytes = write(out.bytes, r)
		out.credit(at)
	}
	return out.text()
}

func (t text) replace(p pattern, content string) (text, error) {
	out := t.rewriter()
	done := 0
	err := p(t.s, func(start, end int) {
		out.keep(done, start)
		out.bytes = append(out.bytes, content...)
		out.credit(max(end-1, 0))
		done = end
	})
	out.keep(done, len(t.s))
	return out.text(), err
}

// edit is one character of a rewritten text. It takes the place of 1-growth characters of the old text, so a growth
// of 1 inserts it. This is how the tokenizers library aligns texts, and offsets must follow it.
type edit struct {
	r      rune
	growth int32
}

func (t text) apply(edits []edit) text {
	out := t.rewriter()
	at := 0
	for _, e := range edits {
		out.bytes = utf8.AppendRune(out.bytes, e.r)
		if t.origins == nil {
			continue
		}
		if e.growth > 0 {
			out.credit(max(at-1, 0))
			continue
		}
		out.credit(min(at, len(t.s)-1))
		for range 1 - e.growth {
			_, size := utf8.DecodeRuneInString(t.s[at:])
			at += size
		}
	}
	return out.text()
}

// rewriter builds a new text from a source, carrying the origins over.
type rewriter struct {
	source  text
	bytes   []byte
	origins []int32
}

func (t text) rewriter() rewriter {
	w := rewriter{source: t, bytes: make([]byte, 0, len(t.s)+len(t.s)/2+4)}
	if t.origins != nil {
		w.origins = make([]int32, 0, cap(w.bytes))
	}
	return w
}

func (w *rewriter) keep(start, end int) {
	w.bytes = append(w.bytes, w.source.s[start:end]...)
	if w.origins != nil {
		w.origins = append(w.origins, w.source.origins[start:end]...)
	}
}

// credit gives the bytes just appended the origin of the source's byte at.
func (w *rewriter) credit(at int) {
	for w.origins != nil && len(w.origins) < len(w.bytes) {
		w.origins = append(w.origins, w.source.origins[at])
	}
}

func (w *rewriter) text() text { return text{string(w.bytes), w.origins} }
