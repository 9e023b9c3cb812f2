package tokenizer

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A model takes a few thousand tokens, and a text can have millions. So a long text is tokenized by excerpts from its
// start, each longer than the last, until one has the tokens that are wanted.
const (
	shortestExcerpt = 64 << 10
	bytesPerToken   = 8 // more than nearly any text takes
	excerptGrowth   = 4
	// An added token that an excerpt's end cuts, or that follows its last spaces, is taken to be no longer than this.
	addedTokenBytes = 256
	// unsettledTokens at an excerpt's end may come out otherwise in the whole text.
	unsettledTokens = 2 * addedTokenBytes
)

// need is what a caller wants to know of a text.
type need struct {
	// tokens, if not 0, lets reading stop once the text is known to have more.
	tokens int
	// exact says that those tokens will be used, and not only counted.
	exact   bool
	offsets bool
	words   bool
	// quoted, which needs offsets, are the code points that may not become control tokens.
	quoted []Range
}

// read returns a text's tokens, or over n.tokens of the first ones.
func (t *Tokenizer) read(ctx context.Context, input string, n need) (sequence, error) {
	if len(input) > MaxTextBytes {
		return sequence{}, fmt.Errorf("a text of %d bytes is over the limit of %d MiB: split it", len(input), MaxTextBytes>>20)
	}
	for size := shortestExcerpt + bytesPerToken*n.tokens; n.tokens > 0 && size < len(input); size *= excerptGrowth {
		start, err := t.tokenize(ctx, t.excerpt(input, size, n.exact), n)
		if err != nil {
			return sequence{}, err
		}
		settled := t.settled(start, n.exact)
		if settled > n.tokens {
			start, _ = start.split(settled)
			start.partial = true
			return start, nil
		}
	}
	return t.tokenize(ctx, input, n)
}

// excerpt returns the start of a text. However long a run of marks or spaces is, what follows can change all of it.
func (t *Tokenizer) excerpt(input string, size int, exact bool) string {
	start := wholeCharacters(input, size)
	last, _ := utf8.DecodeLastRuneInString(start)
	switch {
	case unicode.IsSpace(last): // the next token may strip them
		return start + wholeCharacters(strings.TrimLeftFunc(input[len(start):], unicode.IsSpace), addedTokenBytes)
	case exact && len(t.normalizers) > 0: // marks may be reordered
		return strings.TrimRightFunc(start, func(r rune) bool { return combiningClass(r) != 0 })
	}
	return start
}

// wholeCharacters returns up to size bytes from the start of s.
func wholeCharacters(s string, size int) string {
	if size >= len(s) {
		return s
	}
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(s[size]); back++ {
		size--
	}
	return s[:size]
}

// settled counts the tokens of an excerpt that the whole text starts with too.
func (t *Tokenizer) settled(start sequence, exact bool) int {
	count := len(start.ids) - unsettledTokens
	_, weighsWholeWords := t.model.(*unigram)
	if exact && weighsWholeWords {
		return min(count, start.lastWord)
	}
	return count
}
