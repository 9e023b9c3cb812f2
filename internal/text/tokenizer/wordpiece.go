package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// wordPiece takes the longest token that fits, again and again. A word that cannot be finished is unknown as a whole.
type wordPiece struct {
	ids           map[string]int32
	prefix        string // marks a token that continues a word
	unknown       int32
	maxCharacters int
	longestToken  int
}

func newWordPiece(spec *modelSpec) (*wordPiece, error) {
	m := &wordPiece{ids: spec.vocabulary.ids, prefix: settingOr(spec.Prefix, "##"), maxCharacters: spec.MaxWordCharacters}
	for _, token := range spec.vocabulary.tokens {
		m.longestToken = max(m.longestToken, len(token))
	}
	var err error
	m.unknown, err = spec.vocabulary.require(spec.UnknownToken)
	return m, err
}

func (m *wordPiece) tokenize(word string, work *workspace) {
	if utf8.RuneCountInString(word) > m.maxCharacters || !m.appendPieces(word, work) {
		work.tokens = append(work.tokens[:0], token{m.unknown, int32(len(word))})
	}
}

func (m *wordPiece) appendPieces(word string, work *workspace) bool {
	for start, prefix := 0, ""; start < len(word); prefix = m.prefix {
		work.key = append(append(work.key[:0], prefix...), word[start:min(start+m.longestToken, len(word))]...)
		key := work.key
		id, found := m.ids[string(key)]
		for !found {
			_, last := utf8.DecodeLastRune(key)
			key = key[:len(key)-last]
			if len(key) <= len(prefix) {
				return false
			}
			id, found = m.ids[string(key)]
		}
		start += len(key) - len(prefix)
		work.tokens = append(work.tokens, token{id, int32(start)})
	}
	return true
}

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
