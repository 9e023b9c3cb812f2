package chat

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const maxTagTokens = 2048

// tag is {{ an expression }}, {% a statement %} or {# a comment #}, with the text that comes before it.
type tag struct {
	textBefore string
	kind       byte // '{', '%' or '#'; 0 at the end of the template
	tokens     []string
	line       int
}

var (
	tagOpening = regexp.MustCompile(`\{[{%#][-+]?`)
	tagToken   = regexp.MustCompile(`^(?s:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[A-Za-z_]\w*|\d+(?:\.\d+(?:[eE][-+]?\d+)?)?|\*\*|//|[=!<>]=|[-+*/%~|.,:=<>()\[\]{}])`)
)

// lexer cuts a template into tags, with Jinja's trim_blocks and lstrip_blocks on.
type lexer struct {
	rest        string
	line        int
	atLineStart bool
}

func (l *lexer) advance(count int) string {
	skipped := l.rest[:count]
	l.rest = l.rest[count:]
	l.line += strings.Count(skipped, "\n")
	if count > 0 {
		l.atLineStart = skipped[count-1] == '\n'
	}
	return skipped
}

func (l *lexer) skipSpace() { l.advance(len(l.rest) - len(strings.TrimLeftFunc(l.rest, isSpace))) }

func (l *lexer) next() (tag, error) {
	opening := tagOpening.FindStringIndex(l.rest)
	if opening == nil {
		return tag{textBefore: l.advance(len(l.rest)), line: l.line}, nil
	}
	startsLine := l.atLineStart
	text := l.advance(opening[0])
	delimiter := l.advance(opening[1] - opening[0])
	t := tag{textBefore: text, kind: delimiter[1], line: l.line}
	lineStart := strings.LastIndexByte(text, '\n') + 1
	switch modifier := delimiter[2:]; {
	case modifier == "-":
		t.textBefore = strings.TrimRightFunc(text, isSpace)
	case modifier == "" && t.kind != '{' && (lineStart > 0 || startsLine) && strings.TrimFunc(text[lineStart:], isSpace) == "":
		t.textBefore = text[:lineStart]
	}
	if t.kind == '#' {
		return t, l.skipComment()
	}
	var err error
	t.tokens, err = l.tokens(map[byte]string{'{': "}}", '%': "%}"}[t.kind])
	return t, err
}

func (l *lexer) skipComment() error {
	end := strings.Index(l.rest, "#}")
	if end < 0 {
		return errors.New("a comment is not closed")
	}
	l.advance(max(end-1, 0))
	if !l.closeTag("#}") {
		l.advance(1)
		l.closeTag("#}")
	}
	return nil
}

func (l *lexer) tokens(closing string) ([]string, error) {
	var tokens []string
	for depth := 0; len(tokens) <= maxTagTokens; {
		if l.skipSpace(); depth == 0 && l.closeTag(closing) {
			return tokens, nil
		}
		token := l.advance(len(tagToken.FindString(l.rest)))
		switch {
		case token == "":
			return nil, fmt.Errorf("expected %s before %.20q", closing, l.rest)
		case strings.HasPrefix(token, "__"):
			return nil, fmt.Errorf("the name %.40q is reserved", token)
		case closers[token] != "":
			depth++
		case isCloser(token):
			depth--
		}
		if depth < 0 || depth > maxDepth {
			return nil, fmt.Errorf("brackets do not match, or are over the limit of %d deep", maxDepth)
		}
		tokens = append(tokens, token)
	}
	return nil, fmt.Errorf("a tag is over the limit of %d tokens", maxTagTokens)
}

// closeTag skips the closing delimiter, if it is next, and the white space that goes with it.
func (l *lexer) closeTag(closing string) bool {
	isBlock := closing != "}}"
	switch {
	case strings.HasPrefix(l.rest, "-"+closing):
		l.advance(3)
		l.skipSpace()
	case isBlock && (strings.HasPrefix(l.rest, "+"+closing) || strings.HasPrefix(l.rest, closing+"\n")):
		l.advance(3)
	case strings.HasPrefix(l.rest, closing):
		l.advance(2)
	default:
		return false
	}
	return true
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

func isCloser(token string) bool { return token == ")" || token == "]" || token == "}" }
func isString(token string) bool { return token != "" && (token[0] == '\'' || token[0] == '"') }

// unquote reads Python's escapes. An unknown one keeps its backslash.
func unquote(literal string) string {
	var out strings.Builder
	for rest := literal[1 : len(literal)-1]; rest != ""; {
		if strings.HasPrefix(rest, "\\\n") {
			rest = rest[2:]
			continue
		}
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil {
			r, tail = '\\', rest[1:]
			if isString(tail) {
				r, tail = rune(tail[0]), tail[1:]
			}
		}
		out.WriteRune(r)
		rest = tail
	}
	return out.String()
}
