package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// ContinuesWord reports whether transformers' tagging pipeline takes a token, found at a span of a text, for a later
// part of a word. Where the vocabulary does not mark such parts, only a space ends a word.
func (t *Tokenizer) ContinuesWord(id int, at Span, text []rune) bool {
	spelling := t.Token(id)
	if spelling == t.settings.unknownToken {
		return false
	}
	pieces, isWordPiece := t.model.(*wordPiece)
	if isWordPiece && pieces.prefix != "" {
		return utf8.RuneCountInString(spelling) != max(at.End-at.Start, 0)
	}
	return at.Start > 0 && !slices.Contains(text[at.Start-1:min(at.Start+1, len(text))], ' ')
}
