package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// The patterns that nearly all byte-level models split words with. Scanning for them by hand is several times faster
// than a regular expression, and cannot backtrack.
const (
	gpt2Pattern   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	llama3Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	qwen2Pattern  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// symbolKind is the kind of a character that is no letter, number or space.
const symbolKind class = 0

// wordScanner returns the length of the word that starts s.
type wordScanner func(s string) int

var wordScanners = map[string]wordScanner{
	gpt2Pattern:   gpt2Word,
	llama3Pattern: func(s string) int { return llama3Word(s, 3) },
	qwen2Pattern:  func(s string) int { return llama3Word(s, 1) },
}

func (scan wordScanner) findAll(s string, match func(start, end int)) error {
	for start := 0; start < len(s); {
		end := start + scan(s[start:])
		match(start, end)
		start = end
	}
	return nil
}

func gpt2Word(s string) int {
	if length := contraction(s, func(a, b string) bool { return a == b }); length > 0 {
		return length
	}
	start := 0
	if s[0] == ' ' && len(s) > 1 {
		start = 1
	}
	if kind, _ := firstKind(s[start:]); kind != space {
		return endOfRun(s, start, kind)
	}
	return spacesBeforeWord(s, endOfRun(s, 0, space))
}

func llama3Word(s string, maxDigits int) int {
	if length := contraction(s, strings.EqualFold); length > 0 {
		return length
	}
	kind, size := firstKind(s)
	if kind == number {
		return endOfNumber(s, maxDigits)
	}
	if s[0] != '\r' && s[0] != '\n' {
		if end := endOfRun(s, size, letter); end > size || kind == letter {
			return end
		}
	}
	start := 0
	if s[0] == ' ' {
		start = 1
	}
	if end := endOfRun(s, start, symbolKind); end > start {
		return len(s) - len(strings.TrimLeft(s[end:], "\r\n"))
	}
	end := endOfRun(s, 0, space)
	if lineEnd := strings.LastIndexAny(s[:end], "\r\n"); lineEnd >= 0 {
		return lineEnd + 1
	}
	return spacesBeforeWord(s, end)
}

// contraction returns the length of the English ending that starts s, or 0.
func contraction(s string, equal func(a, b string) bool) int {
	if s[0] != '\'' {
		return 0
	}
	for _, ending := range [...]string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"} {
		for length := 2; length <= min(3, len(s)); length++ { // the long s, which folds to s, takes two bytes
			if equal(s[:length], ending) {
				return length
			}
		}
	}
	return 0
}

// spacesBeforeWord leaves the last of several spaces to the word that follows.
func spacesBeforeWord(s string, end int) int {
	if _, last := utf8.DecodeLastRuneInString(s[:end]); end < len(s) && last < end {
		return end - last
	}
	return end
}

func firstKind(s string) (kind class, size int) {
	r, size := utf8.DecodeRuneInString(s)
	return classOf(r) & (letter | number | space), size
}

func endOfRun(s string, start int, kind class) int {
	for at, r := range s[start:] {
		if classOf(r)&(letter|number|space) != kind {
			return start + at
		}
	}
	return len(s)
}

func endOfNumber(s string, maxDigits int) int {
	for at, r := range s {
		if maxDigits == 0 || !number.has(r) {
			return at
		}
		maxDigits--
	}
	return len(s)
}
