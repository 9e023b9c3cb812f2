package grammar

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// longestPlain is the most characters in a token that is allowed by its length alone.
const longestPlain = 32

// Vocabulary is a model's tokens, arranged for masks. It is safe for concurrent use.
type Vocabulary struct {
	pieces    []string
	endTokens []int
	encode    func(text string) []int
	// Nearly all tokens are plain: whole characters that need no escape. Within most strings, all of those are
	// allowed up to some length, and only the others need be tried.
	plain, other trie
	plainUpTo    [longestPlain + 1][]uint64
	longest      int
}

// NewVocabulary takes each token's bytes: "" for one that is never allowed, and for a special one Special and its
// spelling. Encode gives the tokens of a text that follows another, or nil.
func NewVocabulary(pieces []string, endTokens []int, encode func(text string) []int) *Vocabulary {
	v := &Vocabulary{pieces: pieces, endTokens: endTokens, encode: encode}
	for length := range v.plainUpTo {
		v.plainUpTo[length] = make([]uint64, (len(pieces)+63)/64)
	}
	var ids []int32
	for id, piece := range pieces {
		if piece != "" && piece != Special && !slices.Contains(endTokens, id) {
			ids, v.longest = append(ids, int32(id)), max(v.longest, len(piece))
		}
	}
	// Of two tokens with the same bytes, the earlier is one of those that stand in for unknown characters.
	slices.SortFunc(ids, func(a, b int32) int { return cmp.Or(strings.Compare(pieces[a], pieces[b]), int(b-a)) })
	var plain, other []int32
	for _, id := range slices.CompactFunc(ids, func(a, b int32) bool { return pieces[a] == pieces[b] }) {
		length := utf8.RuneCountInString(pieces[id])
		if length > longestPlain || !utf8.ValidString(pieces[id]) || strings.ContainsFunc(pieces[id], needsEscape) {
			other = append(other, id)
			continue
		}
		plain = append(plain, id)
		for _, mask := range v.plainUpTo[length:] {
			allow(mask, id)
		}
	}
	v.plain, v.other = newTrie(pieces, plain), newTrie(pieces, other)
	return v
}

func needsEscape(r rune) bool { return r < ' ' || r == '"' || r == '\\' }

func allow(mask []uint64, id int32) { mask[id/64] |= 1 << (id % 64) }

// trie has each node before its descendants.
type trie []node

type node struct {
	token int32 // or -1
	size  int32 // with its descendants
	depth uint16
	b     byte
}

// newTrie takes ids in the order of their pieces.
func newTrie(pieces []string, ids []int32) (t trie) {
	var path []int
	leave := func(depth int) {
		for _, at := range path[depth:] {
			t[at].size = int32(len(t) - at)
		}
		path = path[:depth]
	}
	for _, id := range ids {
		piece, shared := pieces[id], 0
		for shared < len(path) && t[path[shared]].b == piece[shared] {
			shared++
		}
		leave(shared)
		for depth := shared; depth < len(piece); depth++ {
			path, t = append(path, len(t)), append(t, node{token: -1, depth: uint16(depth), b: piece[depth]})
		}
		t[len(t)-1].token = id
	}
	leave(0)
	return t
}

// below is the nodes of the tokens that start with a text, and are longer.
func (t trie) below(text string) trie {
	for _, b := range []byte(text) {
		for len(t) > 0 && t[0].b != b {
			t = t[t[0].size:]
		}
		if len(t) == 0 {
			return nil
		}
		t = t[1:t[0].size]
	}
	return t
}
