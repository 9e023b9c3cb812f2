package tokenizer

import "unicode/utf8"

// Byte-level vocabularies spell each byte as a visible character: itself if Latin-1 shows it, else the next one free
// from U+0100.
var byteLetters, letterBytes = func() (letters [256]rune, bytes map[rune]byte) {
	bytes = make(map[rune]byte, len(letters))
	free := rune(0x100)
	for b := range rune(len(letters)) {
		letters[b] = b
		if b <= ' ' || 0x7f <= b && b <= 0xa0 || b == 0xad {
			letters[b] = free
			free++
		}
		bytes[letters[b]] = byte(b)
	}
	return letters, bytes
}()

func spellBytes(t text, emit func(text)) error {
	out := t.rewriter()
	for at := range len(t.s) {
		out.bytes = utf8.AppendRune(out.bytes, byteLetters[t.s[at]])
		out.credit(at)
	}
	emit(out.text())
	return nil
}

// unspellBytes returns a token as it stands if it has a character that spells no byte, as added tokens may.
func unspellBytes(token string) string {
	bytes := make([]byte, 0, len(token))
	for _, r := range token {
		b, ok := letterBytes[r]
		if !ok {
			return token
		}
		bytes = append(bytes, b)
	}
	return string(bytes)
}
