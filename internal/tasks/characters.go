package tasks

import "unicode/utf8"

// markSpacing keeps a characterIndex to an eighth of its text's size.
const markSpacing = 64

// characterIndex finds a text's code points among its bytes. A byte that is not valid UTF-8 is one code point.
type characterIndex struct {
	text string
	// marks are where every markSpacing-th code point starts.
	marks []int
}

func indexCharacters(text string) characterIndex {
	index, count := characterIndex{text: text}, 0
	for at := range text {
		if count%markSpacing == 0 {
			index.marks = append(index.marks, at)
		}
		count++
	}
	index.marks = append(index.marks, len(text))
	return index
}

func (c characterIndex) byteOffset(codePoint int) int {
	at := c.marks[codePoint/markSpacing]
	for range codePoint % markSpacing {
		_, size := utf8.DecodeRuneInString(c.text[at:])
		at += size
	}
	return at
}

// slice takes a range of code points, and gives its text as valid UTF-8, and its range of bytes. Trimming a token of
// spaces can leave its end before its start, which is an empty range.
func (c characterIndex) slice(start, end int) (text string, byteStart, byteEnd int) {
	byteStart, byteEnd = c.byteOffset(start), c.byteOffset(max(start, end))
	return string([]rune(c.text[byteStart:byteEnd])), byteStart, byteEnd
}
