package chat

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// charged passes a value through the budget. A filter binds tighter than any operator, so it can follow any operand.
const charged = "|__charge()"

var (
	keywords = []string{"and", "or", "not", "if", "else", "in", "is"}
	// The library's own can build a value of any size, or differ from Python's.
	ownFilters = []string{"indent", "join", "replace", "tojson", "trim"}
	ownMethods = []string{"join", "lstrip", "replace", "rstrip", "strip"}
	// The first three change their value, which transformers forbids too.
	refusedMethods = []string{"append", "insert", "update", "format"}
)

func isName(token string) bool {
	return token != "" && (token[0] == '_' || unicode.IsLetter(rune(token[0])))
}

// expressionRewriter knows only operands and operators. Finding mistakes is left to the library.
type expressionRewriter struct {
	*rewriter
	tokens []string
}

func (r *rewriter) expression(tokens []string) string {
	e := expressionRewriter{r, tokens}
	code := e.untilCloser(false)
	for len(e.tokens) > 0 {
		code += " " + e.take() + " " + e.untilCloser(false)
	}
	return code
}

func (e *expressionRewriter) peek(ahead int) string {
	if ahead >= len(e.tokens) {
		return ""
	}
	return e.tokens[ahead]
}

func (e *expressionRewriter) take() string {
	token := e.peek(0)
	e.tokens = e.tokens[min(1, len(e.tokens)):]
	return token
}

func (e *expressionRewriter) untilCloser(orColon bool) string {
	var out []string
	operator := "" // the last one, if it binds as tightly as * does or joins texts
	for token := e.peek(0); token != "" && !isCloser(token) && (token != ":" || !orColon); token = e.peek(0) {
		switch {
		case token == "is":
			out = append(out, e.test())
		case token == "*" && !slices.Contains([]string{"*", "/", "//", "%", "**"}, operator):
			e.take() // after those operators the left side is a number, and the library may multiply it
			out = append(out, "|__times("+e.factor()+")")
		case e.atOperand():
			out = append(out, e.operand())
			if operator == "+" || operator == "~" || e.peek(0) == "+" || e.peek(0) == "~" {
				out = append(out, charged)
			}
		default:
			operator = e.take()
			out = append(out, operator)
		}
	}
	return strings.Join(out, " ")
}

func (e *expressionRewriter) atOperand() bool {
	token := e.peek(0)
	if isName(token) {
		return !slices.Contains(keywords, token)
	}
	return token != "" && (isString(token) || closers[token] != "" || unicode.IsDigit(rune(token[0])))
}

func (e *expressionRewriter) test() string {
	code := e.take()
	if e.peek(0) == "not" {
		code += " " + e.take()
	}
	if isName(e.peek(0)) {
		code += " " + e.take()
	}
	if e.peek(0) == "(" {
		return code + e.bracketed()
	}
	if e.atOperand() {
		return code + "(" + e.operand() + ")"
	}
	return code
}

func (e *expressionRewriter) factor() string {
	switch {
	case e.peek(0) == "-" || e.peek(0) == "+":
		return e.take() + e.factor()
	case !e.atOperand():
		return "*" // not valid there, so the library reports it
	}
	code := e.operand()
	if e.peek(0) == "**" {
		return code + e.take() + e.factor()
	}
	return code
}

func (e *expressionRewriter) operand() string {
	code := e.atom()
	for {
		switch token, name := e.peek(0), e.peek(1); {
		case token == "(":
			code += e.bracketed() + charged
		case token == "[":
			code += e.subscript()
		case token == "|" && isName(name):
			code += e.filter(slices.Contains(ownFilters, name))
		case token == "." && e.peek(2) == "(" && slices.Contains(ownMethods, name):
			code += e.method()
		case token == "." && slices.Contains(refusedMethods, name) && e.peek(2) == "(":
			e.tokens = e.tokens[2:]
			code += "|__refuse(" + e.constant(name) + ")"
		case token == "." && isName(name):
			code += e.take() + e.take()
		case token == "." && name != "" && unicode.IsDigit(rune(name[0])):
			e.take()
			code += "[" + e.take() + "]"
		default:
			return code
		}
	}
}

func (e *expressionRewriter) atom() string {
	if closers[e.peek(0)] != "" {
		return e.bracketed() + charged
	}
	if !isString(e.peek(0)) {
		return e.take()
	}
	var literal string
	for isString(e.peek(0)) {
		literal += unquote(e.take())
	}
	return e.constant(literal)
}

func (e *expressionRewriter) bracketed() string {
	return e.take() + " " + e.untilCloser(false) + " " + e.take()
}

func (e *expressionRewriter) filter(isOwn bool) string {
	code := e.take()
	if isOwn {
		code += "__"
	}
	code += e.take()
	if e.peek(0) == "(" {
		code += e.bracketed()
	}
	return code + charged
}

func (e *expressionRewriter) method() string {
	e.take()
	return "|__str_" + e.take() + e.bracketed() + charged
}

func (e *expressionRewriter) subscript() string {
	opening := e.take()
	parts := []string{e.untilCloser(true)}
	if e.peek(0) != ":" {
		return opening + parts[0] + e.take()
	}
	for e.peek(0) == ":" {
		e.take()
		parts = append(parts, e.untilCloser(true))
	}
	for i, bound := range parts {
		parts[i] = cmp.Or(bound, "none")
	}
	e.take()
	return "|__slice(" + strings.Join(parts, ", ") + ")" + charged
}
