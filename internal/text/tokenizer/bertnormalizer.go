package tokenizer

import (
	"strings"
	"unicode/utf8"
)

type bertNormalizer struct{ clean, spaceOutChinese, stripAccents, lowercase bool }

func newBertNormalizer(spec step) bertNormalizer {
	return bertNormalizer{
		clean:           isSet(spec.CleanText),
		spaceOutChinese: isSet(spec.HandleChinese),
		stripAccents:    settingOr(spec.StripAccents, isSet(spec.Lowercase)),
		lowercase:       isSet(spec.Lowercase),
	}
}

func (n bertNormalizer) normalize(t text) text {
	if isPrintableASCII(t.s) {
		if n.lowercase {
			t.s = strings.ToLower(t.s)
		}
		return t
	}
	t = t.mapRunes(n.appendCleaned)
	if n.stripAccents {
		t = nfd(t)
	}
	if n.stripAccents || n.lowercase {
		t = t.mapRunes(n.appendFolded)
	}
	return t
}

func (n bertNormalizer) appendCleaned(out []byte, r rune) []byte {
	switch c := classOf(r); {
	case n.clean && c&control != 0:
		return out
	case n.clean && c&space != 0:
		return append(out, ' ')
	case n.spaceOutChinese && isChinese(r):
		return append(utf8.AppendRune(append(out, ' '), r), ' ')
	}
	return utf8.AppendRune(out, r)
}

func (n bertNormalizer) appendFolded(out []byte, r rune) []byte {
	switch {
	case n.stripAccents && accent.has(r):
		return out
	case n.lowercase:
		return appendLower(out, r)
	}
	return utf8.AppendRune(out, r)
}

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

// isChinese has the ranges of the tokenizers library, which starts Extension E at 2B920, not at Unicode's 2B820.
func isChinese(r rune) bool {
	in := func(first, last rune) bool { return first <= r && r <= last }
	return r >= 0x3400 && (in(0x4E00, 0x9FFF) || in(0x3400, 0x4DBF) || in(0xF900, 0xFAFF) ||
		in(0x20000, 0x2A6DF) || in(0x2A700, 0x2B81F) || in(0x2B920, 0x2CEAF) || in(0x2F800, 0x2FA1F))
}
