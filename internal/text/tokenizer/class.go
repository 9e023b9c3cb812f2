package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// class is a set of character properties. The tokenizers library takes them from several versions of Unicode, none of
// them Go's, so classTable records what it really does.
type class uint8

const (
	letter      class = 1 << iota // \p{L} in a pattern
	number                        // \p{N} in a pattern
	space                         // \s in a pattern
	digit                         // what the Digits step splits on
	punctuation                   // what BERT splits on
	control                       // what BERT drops as unprintable
	accent                        // what BERT drops as an accent
	unstable                      // what Unicode normalization decomposes or reorders
)

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for r := range classes {
		classes[r] = searchClass(rune(r))
	}
	return classes
}()

func classOf(r rune) class {
	if r < utf8.RuneSelf {
		return asciiClasses[r]
	}
	return searchClass(r)
}

func searchClass(r rune) class {
	after, _ := slices.BinarySearch(classTable[:], uint32(r+1)<<8)
	return class(classTable[after-1])
}

func (c class) has(r rune) bool { return classOf(r)&c != 0 }
