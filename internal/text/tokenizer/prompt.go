package tokenizer

import (
	"context"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// Range is from Start up to End.
type Range struct{ Start, End int }

// Prompt is a text that a chat template made of what users wrote. It is valid UTF-8, and its ranges count bytes.
type Prompt struct {
	Text string
	// Quoted are the parts that users wrote, in order. No byte of them becomes part of a control token.
	Quoted []Range
	// Messages reach from the first byte of each message to its last.
	Messages []Range
}

// EncodedPrompt is a Prompt's tokens.
type EncodedPrompt struct {
	IDs []int
	// Messages are the tokens that hold any of each message.
	Messages []Range
	// Partial says that there are more tokens than were asked for, and than were read.
	Partial bool
}

// EncodePrompt is EncodeUpTo for a prompt. It adds no special tokens.
func (t *Tokenizer) EncodePrompt(ctx context.Context, p Prompt, maxTokens int) (EncodedPrompt, error) {
	var edges []*int
	quoted, messages := slices.Clone(p.Quoted), slices.Clone(p.Messages)
	for _, ranges := range [][]Range{quoted, messages} {
		for i := range ranges {
			edges = append(edges, &ranges[i].Start, &ranges[i].End)
		}
	}
	toCodePoints(p.Text, edges)
	tokens, err := t.read(ctx, p.Text, need{tokens: maxTokens, offsets: true, quoted: quoted})
	if err != nil {
		return EncodedPrompt{}, err
	}
	for i, message := range messages {
		messages[i].Start = sort.Search(len(tokens.ids), func(at int) bool { return tokens.offsets[at].End > message.Start })
		messages[i].End = sort.Search(len(tokens.ids), func(at int) bool { return tokens.offsets[at].Start >= message.End })
	}
	return EncodedPrompt{IDs: tokens.ids, Messages: messages, Partial: tokens.partial}, nil
}

// toCodePoints turns offsets that count bytes into those that origins have.
func toCodePoints(text string, offsets []*int) {
	slices.SortFunc(offsets, func(a, b *int) int { return *a - *b })
	bytes, codePoints := 0, 0
	for _, offset := range offsets {
		codePoints += utf8.RuneCountInString(text[bytes:*offset])
		bytes, *offset = *offset, codePoints
	}
}

// isControl says that only a template may write a token. DeepSeek's marks of a turn, among others, are not flagged as
// special, and are known by their brackets.
func (token addedToken) isControl() bool {
	between := func(opening, closing string) bool {
		return strings.HasPrefix(token.Content, opening) && strings.HasSuffix(token.Content, closing)
	}
	return token.Special || between("<|", "|>") || between("<｜", "｜>")
}

// isForged says that a piece of the text would be a control token, and that users wrote some of it.
func (e *encoder) isForged(piece text, id int32) bool {
	if len(e.need.quoted) == 0 || !e.tokenizer.added.control[id] {
		return false
	}
	// A normalizer may have put a space before the token's own spelling.
	spelling := e.tokenizer.Token(int(id))
	if strings.HasSuffix(piece.s, spelling) {
		piece = piece.slice(len(piece.s)-len(spelling), len(piece.s))
	}
	place := piece.span(0, len(piece.s))
	next := sort.Search(len(e.need.quoted), func(i int) bool { return e.need.quoted[i].End > place.Start })
	return next < len(e.need.quoted) && e.need.quoted[next].Start < place.End
}

// forgedCuts are where to cut a word, so that the model's own vocabulary makes no control token of what users wrote.
func (e *encoder) forgedCuts(word text, tokens []token) (cuts []int) {
	if len(e.need.quoted) == 0 {
		return nil
	}
	start := 0
	for _, t := range tokens {
		piece := word.slice(start, int(t.end))
		if e.isForged(piece, t.id) && piece.s == e.tokenizer.Token(int(t.id)) {
			_, first := utf8.DecodeRuneInString(piece.s)
			if first < len(piece.s) {
				cuts = append(cuts, start+first)
			}
		}
		start = int(t.end)
	}
	return cuts
}
