package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endOfSource tokenKind = iota
	plainText
	symbol // an operator, a bracket, or the start or end of a tag
	identifier
	quoted
	numeral
)

type token struct {
	kind tokenKind
	text string
	line int
}

type lexer struct {
	rest   string
	line   int
	tokens []token
}

var (
	tagStart = regexp.MustCompile(`\{[{%#][-+]?`)
	inTag    = []struct {
		kind tokenKind
		*regexp.Regexp
	}{
		{identifier, regexp.MustCompile(`^[\pL_][\pL\pN_]*`)},
		{numeral, regexp.MustCompile(`^\d[\d_]*(\.\d+)?([eE][-+]?\d+)?`)},
		{quoted, regexp.MustCompile(`^(?s:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`)},
		{symbol, regexp.MustCompile(`^(\*\*|//|[=!<>]=|[-+*/%~<>=.,:|()\[\]{}])`)},
	}
)

// isSpace is Python's, which counts the four information separators.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func lex(source string) []token {
	l := &lexer{rest: source, line: 1}
	for startsLine := true; ; {
		at := tagStart.FindStringIndex(l.rest)
		if at == nil {
			l.emit(plainText, l.take(len(l.rest)))
			return append(l.tokens, token{endOfSource, "the end", l.line})
		}
		text, opening := l.take(at[0]), l.take(at[1]-at[0])
		lastLine := strings.LastIndexByte(text, '\n') + 1
		switch {
		case strings.HasSuffix(opening, "-"):
			text = strings.TrimRightFunc(text, isSpace)
		case opening != "{%" && opening != "{#":
		case (lastLine > 0 || startsLine) && strings.TrimFunc(text[lastLine:], isSpace) == "":
			text = text[:lastLine]
		}
		l.emit(plainText, text)
		startsLine = strings.HasSuffix(l.trimAfter(l.tag(opening[:2])), "\n")
	}
}

func (l *lexer) take(bytes int) string {
	taken := l.rest[:bytes]
	l.rest, l.line = l.rest[bytes:], l.line+strings.Count(taken, "\n")
	return taken
}

func (l *lexer) takeSpace() string {
	return l.take(len(l.rest) - len(strings.TrimLeftFunc(l.rest, isSpace)))
}

func (l *lexer) emit(kind tokenKind, text string) {
	if kind != plainText || text != "" {
		l.tokens = append(l.tokens, token{kind, text, l.line})
	}
}

// trimAfter takes the white space that a tag's end swallows.
func (l *lexer) trimAfter(closing string) string {
	switch {
	case closing[0] == '-':
		return l.takeSpace()
	case closing[0] != '+' && closing != "}}" && strings.HasPrefix(l.rest, "\n"):
		return l.take(1)
	}
	return ""
}

// tag reads the rest of one, and returns its end as written.
func (l *lexer) tag(opening string) string {
	if opening == "{#" {
		return l.comment()
	}
	closing := map[string]string{"{{": "}}", "{%": "%}"}[opening]
	l.emit(symbol, opening)
	for brackets := 0; ; {
		l.takeSpace()
		for _, written := range []string{closing, "-" + closing, "+" + closing} {
			if brackets <= 0 && strings.HasPrefix(l.rest, written) {
				l.emit(symbol, closing)
				return l.take(len(written))
			}
		}
		last := l.word(closing)
		if last.kind == symbol && strings.ContainsAny(last.text, "([{") {
			brackets++
		} else if last.kind == symbol && strings.ContainsAny(last.text, ")]}") {
			brackets--
		}
	}
}

func (l *lexer) comment() string {
	end := strings.Index(l.rest, "#}")
	if end < 0 {
		fail("line %d: a comment is not closed", l.line)
	}
	text := l.take(end + 2)
	if end > 0 && strings.ContainsAny(text[end-1:end], "-+") {
		return text[end-1:]
	}
	return text[end:]
}

func (l *lexer) word(closing string) token {
	for _, form := range inTag {
		text := form.FindString(l.rest)
		if form.kind == numeral && l.tokens[len(l.tokens)-1].text == "." { // an index, as in a.0.1
			text, _, _ = strings.Cut(text, ".")
		}
		if text != "" {
			l.emit(form.kind, l.take(len(text)))
			return l.tokens[len(l.tokens)-1]
		}
	}
	fail("line %d: expected %s, not %.20q", l.line, closing, l.rest)
	return token{}
}

// unquote keeps the backslash of an escape that Python does not know.
func unquote(literal string) string {
	var out strings.Builder
	for rest := literal[1 : len(literal)-1]; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		switch {
		case strings.HasPrefix(rest, "\\\n"):
			rest = rest[2:]
		case strings.HasPrefix(rest, `\'`) || strings.HasPrefix(rest, `\"`):
			out.WriteByte(rest[1])
			rest = rest[2:]
		case err != nil && strings.ContainsAny(rest[1:2], "01234567xuUN") || !utf8.ValidRune(r):
			fail("the escape in %.20q is not supported", rest)
		case err != nil:
			out.WriteByte(rest[0])
			rest = rest[1:]
		default:
			out.WriteRune(r)
			rest = tail
		}
	}
	return out.String()
}
