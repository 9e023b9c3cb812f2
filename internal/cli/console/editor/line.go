package editor

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// line is the text being edited, split at the cursor.
type line struct {
	before, after string
	// versions are the history and then the new line, each with its edits; this line is the one at index.
	versions []string
	index    int
}

func newLine(history []string) *line {
	return &line{versions: append(slices.Clone(history), ""), index: len(history)}
}

func (l *line) text() string { return l.before + l.after }

func (l *line) press(key string) {
	switch key {
	case ctrlA:
		l.moveLeft(l.before)
	case ctrlE:
		l.moveRight(l.after)
	case ctrlB:
		l.moveLeft(lastCharacter(l.before))
	case ctrlF:
		l.moveRight(firstCharacter(l.after))
	case wordLeft:
		l.moveLeft(lastWord(l.before))
	case wordRight:
		l.moveRight(firstWord(l.after))
	case ctrlH:
		l.before = strings.TrimSuffix(l.before, lastCharacter(l.before))
	case ctrlD, keyDelete:
		l.after = strings.TrimPrefix(l.after, firstCharacter(l.after))
	case ctrlW:
		l.before = strings.TrimSuffix(l.before, lastWord(l.before))
	case ctrlU:
		l.before = ""
	case ctrlK:
		l.after = ""
	case ctrlC:
		l.before, l.after = "", ""
	case ctrlT:
		l.transpose()
	case ctrlP:
		l.recall(l.index - 1)
	case ctrlN:
		l.recall(l.index + 1)
	default:
		if !strings.ContainsFunc(key, unicode.IsControl) {
			l.before += key
		}
	}
}

func (l *line) moveLeft(over string) {
	l.before, l.after = strings.TrimSuffix(l.before, over), over+l.after
}

func (l *line) moveRight(over string) {
	l.before, l.after = l.before+over, strings.TrimPrefix(l.after, over)
}

// transpose swaps the characters on either side of the cursor, or at the end the last two.
func (l *line) transpose() {
	if l.before == "" {
		return
	}
	l.moveRight(firstCharacter(l.after))
	second := lastCharacter(l.before)
	start := strings.TrimSuffix(l.before, second)
	first := lastCharacter(start)
	l.before = strings.TrimSuffix(start, first) + second + first
}

func (l *line) recall(index int) {
	if index >= 0 && index < len(l.versions) {
		l.versions[l.index] = l.text()
		l.index, l.before, l.after = index, l.versions[index], ""
	}
}

// firstCharacter is what people see as one, such as a letter with its accents.
func firstCharacter(text string) string {
	character, _, _, _ := uniseg.FirstGraphemeClusterInString(text, -1)
	return character
}

func lastCharacter(text string) (character string) {
	for state := -1; text != ""; {
		character, text, _, state = uniseg.FirstGraphemeClusterInString(text, state)
	}
	return character
}

// firstWord includes the spaces after it, as lastWord does.
func firstWord(text string) string {
	rest := strings.TrimLeftFunc(strings.TrimLeftFunc(text, isInWord), unicode.IsSpace)
	return strings.TrimSuffix(text, rest)
}

func lastWord(text string) string {
	start := strings.TrimRightFunc(strings.TrimRightFunc(text, unicode.IsSpace), isInWord)
	return strings.TrimPrefix(text, start)
}

func isInWord(r rune) bool { return !unicode.IsSpace(r) }
