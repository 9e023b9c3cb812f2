package tokenizer

import (
	"context"
	"iter"
	"slices"
	"unicode/utf8"
)

// Passage is a text's tokens, before they are cut to fit a model and set among special tokens.
type Passage struct{ tokens sequence }

// Len counts the tokens that were read.
func (p Passage) Len() int { return len(p.tokens.ids) }

// ReadEnough reads as much of a text as a cut to maxTokens needs. The result has no offsets, so it makes no windows.
func (t *Tokenizer) ReadEnough(ctx context.Context, input string, maxTokens int) (Passage, error) {
	texts, err := t.readInput(ctx, Input{Text: input, MaxTokens: maxTokens})
	return Passage{tokens: texts[0]}, err
}

// ReadAll reads a whole text, and notes where its tokens and words are.
func (t *Tokenizer) ReadAll(ctx context.Context, input string) (Passage, error) {
	tokens, err := t.read(ctx, input, need{offsets: true, words: true})
	return Passage{tokens: tokens}, err
}

// Frame is what stands round a passage in a model's input: special tokens, and perhaps a text that is never cut.
type Frame struct {
	// Room is how many of the passage's tokens fit. A frame cannot be used unless it is at least 1.
	Room int
	// WholeWords makes a window leave out a word that its edge would cut, if that is no longer than the overlap. The
	// overlap must be at most half the room: the next window then has all of such a word.
	WholeWords bool

	tokenizer *Tokenizer
	template  template
	texts     [2]sequence
	place     int // which of the texts is the passage
}

// Alone frames a passage as the only text.
func (t *Tokenizer) Alone(maxTokens int) Frame {
	return Frame{Room: maxTokens - t.layout.single.specialCount(), tokenizer: t, template: t.layout.single}
}

// Before frames a passage as the first text of a pair.
func (t *Tokenizer) Before(second Passage, maxTokens int) Frame {
	return t.pairFrame(0, second, maxTokens)
}

// After frames a passage as the second text of a pair.
func (t *Tokenizer) After(first Passage, maxTokens int) Frame {
	return t.pairFrame(1, first, maxTokens)
}

func (t *Tokenizer) pairFrame(place int, other Passage, maxTokens int) Frame {
	f := Frame{Room: maxTokens - t.layout.pair.specialCount() - other.Len(), tokenizer: t, template: t.layout.pair, place: place}
	f.texts[1-place] = other.tokens
	return f
}

// Cut fills the frame with as much of a passage as fits, and reports whether that left any out.
func (f Frame) Cut(p Passage) (e Encoding, truncated bool) {
	kept := f.reach(p, 0)
	return f.fill(p, kept), p.Len() > f.Room
}

// reach is the tokens that fill the room, so many tokens away from the end of the passage that truncation keeps.
func (f Frame) reach(p Passage, skipped int) Range {
	start, end := skipped, min(skipped+f.Room, p.Len())
	if f.tokenizer.settings.truncatesLeft {
		return Range{p.Len() - end, p.Len() - start}
	}
	return Range{start, end}
}

func (f Frame) fill(p Passage, r Range) Encoding {
	f.texts[f.place] = sequence{ids: p.tokens.ids[r.Start:r.End]}
	return f.template.fill(f.texts, false)
}

// Window is a frame with a part of a passage in it.
type Window struct {
	Encoding
	// First is the place in IDs where that part starts.
	First int
	// Tokens has the span of each of its tokens, and Words that of each token's word, as far as the window has it.
	Tokens, Words []Span
}

// Windows covers a passage as transformers does with return_overflowing_tokens, whose stride is the overlap here.
// Unless the passage fits, that must be less than the room.
func (f Frame) Windows(p Passage, overlap int) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		for skipped := 0; ; skipped += f.Room - overlap {
			r := f.reach(p, skipped)
			if f.WholeWords {
				r = p.withoutCutWords(r, overlap)
			}
			more := yield(f.window(p, r))
			if !more || skipped+f.Room >= p.Len() {
				return
			}
		}
	}
}

// withoutCutWords narrows a range to leave out the pieces, at its edges, of words of up to so many tokens.
func (p Passage) withoutCutWords(r Range, longest int) Range {
	cutAt := func(edge int) (word Range, cut bool) {
		later := p.longWordsFrom(edge)
		if len(later) == 0 {
			return word, false
		}
		word = later[0]
		return word, word.Start < edge && word.End-word.Start <= longest
	}
	if word, cut := cutAt(r.Start); cut {
		r.Start = word.End
	}
	if word, cut := cutAt(r.End); cut {
		r.End = word.Start
	}
	return r
}

// longWordsFrom leaves out those that end before a token.
func (p Passage) longWordsFrom(token int) []Range {
	first, _ := slices.BinarySearchFunc(p.tokens.longWords, token+1, func(word Range, end int) int { return word.End - end })
	return p.tokens.longWords[first:]
}

func (f Frame) window(p Passage, r Range) Window {
	tokens := slices.Clone(p.tokens.offsets[r.Start:r.End])
	if r.Start > 0 {
		tokens[0] = f.tokenizer.layout.retrimAsFirst(tokens[0], f.tokenizer.Token(p.tokens.ids[r.Start]))
	}
	return Window{Encoding: f.fill(p, r), First: f.first(), Tokens: tokens, Words: p.words(r, tokens)}
}

// first counts the tokens before the passage's.
func (f Frame) first() (count int) {
	for _, s := range f.template {
		switch {
		case s.special:
			count++
		case s.text == f.place:
			return count
		default:
			count += len(f.texts[s.text].ids)
		}
	}
	return count
}

// words widens the spans of a range's tokens to those of their words.
func (p Passage) words(r Range, tokens []Span) []Span {
	words := slices.Clone(tokens)
	for _, word := range p.longWordsFrom(r.Start) {
		if word.Start >= r.End {
			break
		}
		start, end := max(word.Start, r.Start)-r.Start, min(word.End, r.End)-r.Start
		for i := start; i < end; i++ {
			words[i] = Span{tokens[start].Start, tokens[end-1].End}
		}
	}
	return words
}

// retrimAsFirst follows transformers, which trims each window as a text of its own, so that its first token may keep a space.
func (l *layout) retrimAsFirst(trimmed Span, spelling string) Span {
	probe := Span{1, 1 + utf8.RuneCountInString(spelling)}
	first, later := l.trim(probe, spelling, true), l.trim(probe, spelling, false)
	return Span{max(trimmed.Start+first.Start-later.Start, 0), max(trimmed.End+first.End-later.End, 0)}
}
