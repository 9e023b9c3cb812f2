package texts

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const usualDelimiters = ",;\t|"

func parseDelimiter(spelling string) (rune, error) {
	if spelling == `\t` || spelling == "tab" {
		return '\t', nil
	}
	delimiter, size := utf8.DecodeRuneInString(spelling)
	if size != len(spelling) || strings.ContainsRune("\"\r\n\x00\ufffd", delimiter) {
		return 0, fmt.Errorf(`--delimiter takes one character other than a quote or a line end, or "tab", not %q`, spelling)
	}
	return delimiter, nil
}

// declaredDelimiter reads the first line by which Excel is told a file's delimiter, such as "sep=;". Without one it is 0.
func declaredDelimiter(head string) rune {
	line, _, _ := strings.Cut(head, "\n")
	spelling, declares := strings.CutPrefix(strings.ToLower(strings.Trim(line, `"`)), "sep=")
	if !declares {
		return 0
	}
	delimiter, _ := parseDelimiter(spelling)
	return delimiter
}

// tableParser reads a table's header, and returns the parser of its rows.
func (r Reader) tableParser(in *source, format string) (parser, error) {
	flagged, _ := parseDelimiter(r.Delimiter)
	declared := declaredDelimiter(in.head)
	delimiter := cmp.Or(flagged, declared, map[string]rune{"csv": ',', "tsv": '\t'}[format])
	skippedLines, top := 0, in.head
	if declared != 0 {
		skippedLines = 1
		_, top, _ = strings.Cut(top, "\n")
	}
	t := r.newTable(in, delimiter)
	// Spaces that follow the delimiters in the header are layout in the rows too.
	t.rows.TrimLeadingSpace = !unicode.IsSpace(delimiter) && strings.Contains(firstLine(top), string(delimiter)+" ")
	names, origin, err := t.readHeader(skippedLines)
	if err != nil {
		return nil, r.withHeaderHint(err, in, delimiter)
	}
	t.columns = len(names)
	t.at, err = r.findFields(names)
	if err != nil {
		return nil, fmt.Errorf("the header %w", err)
	}
	if t.at.text < 0 {
		return nil, r.withHeaderHint(r.missingField(origin, "column", names), in, delimiter)
	}
	return t.next, nil
}

// withHeaderHint adds what is likely to be wrong with a header: titles above it, or another delimiter.
func (r Reader) withHeaderHint(err error, in *source, delimiter rune) error {
	line, likelyDelimiter := r.likelyHeader(in.head)
	switch {
	case line > in.lines:
		return fmt.Errorf("%w. If line %d is the header, delete the lines above it", err, line)
	case line == 0 || likelyDelimiter == delimiter:
		return err
	case likelyDelimiter == '\t':
		return fmt.Errorf("%w. This one seems to need --delimiter tab", err)
	}
	return fmt.Errorf(`%w. This one seems to need --delimiter "%c"`, err, likelyDelimiter)
}

// likelyHeader finds the first of the top lines that names the text's column, or returns 0. Nothing is read by its
// word, since a row of data may have that name as a value.
func (r Reader) likelyHeader(head string) (line int, delimiter rune) {
	const topLines = 20
	lines := strings.Split(head, "\n")
	for i, content := range lines[:min(len(lines), topLines)] {
		for _, delimiter := range usualDelimiters {
			for name := range strings.SplitSeq(content, string(delimiter)) {
				if strings.EqualFold(strings.Trim(name, "\" \u00a0"), r.textField()) {
					return i + 1, delimiter
				}
			}
		}
	}
	return 0, 0
}

// firstLine is the first that is not blank.
func firstLine(head string) string {
	for line := range strings.Lines(head) {
		if !isBlank(line) {
			return line
		}
	}
	return ""
}
