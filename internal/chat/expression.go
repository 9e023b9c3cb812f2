package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// charged passes a value through the budget. A filter binds tighter than any operator, so it can follow any operand.
const charged = "|__charge()"

var (
	keywords = []string{"and", "or", "not", "if", "else", "in", "is"}
	// products are the operators that bind as tightly as * does, with the filter that stands in for each.
	products = map[string]string{"*": "__times", "//": "__quotient", "%": "__remainder"}
	// All but the last change their value, which transformers forbids too.
	refusedMethods = []string{"append", "insert", "pop", "update", "format"}
	// The library ignores the arguments of these filters, apart from reverse=.
	plainFilters = []string{"dictsort", "float", "int", "max", "min", "sort", "sum", "unique"}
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
	operator := "" // the last one that is left to the library
	afterOperator := true
	for token := e.peek(0); token != "" && !isCloser(token) && (token != ":" || !orColon); token = e.peek(0) {
		// After one of the library's own products, a filter would take only the right side of that.
		inProduct := products[operator] != "" || operator == "/" || operator == "**"
		switch {
		case token == "is":
			out = append(out, e.test())
		case token == "-" && afterOperator: // the library would negate a whole product
			out = append(out, "("+e.factor()+")")
		case products[token] != "" && !inProduct:
			e.take()
			out = append(out, "|"+products[token]+"("+e.factor()+")")
		case e.atOperand():
			out = append(out, e.operand())
			out = append(out, operandFilter(operator, e.peek(0)))
		default:
			operator, afterOperator = e.take(), true
			out = append(out, operator)
			continue
		}
		afterOperator = false
	}
	return strings.Join(out, " ")
}

// operandFilter returns what an operand goes through, between these two tokens.
func operandFilter(before, after string) string {
	switch {
	case after == "is":
		return ""
	case before == "~" || after == "~":
		return "|__joined()" + charged
	case before == "+" || after == "+":
		return "|__added()" + charged
	}
	return ""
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
	negated := e.peek(0) == "not"
	if negated {
		code += " " + e.take()
	}
	if ownTests[e.peek(0)] != nil {
		return fmt.Sprintf("|__is_%s() is %t", e.take(), !negated)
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
			code += e.filter()
		case token == "." && e.peek(2) == "(" && ownMethods[name] != nil:
			code += e.method()
		case token == "." && slices.Contains(refusedMethods, name) && e.peek(2) == "(":
			e.tokens = e.tokens[2:]
			code += "|__refuse(" + e.constant("the method "+name) + ")"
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

func (e *expressionRewriter) filter() string {
	e.take()
	name, arguments := e.take(), ""
	hasArguments := e.peek(0) == "(" && e.peek(1) != ")"
	onlyReverses := e.peek(1) == "reverse" && e.peek(4) == ")"
	if e.peek(0) == "(" {
		arguments = e.bracketed()
	}
	switch {
	case ownFilters[name] != nil || name == "map":
		name = "__" + name
	case slices.Contains(plainFilters, name) && hasArguments && !onlyReverses:
		return "|__refuse(" + e.constant("an argument to the filter "+name) + ")"
	}
	return "|" + name + arguments + charged
}

func (e *expressionRewriter) method() string {
	e.take()
	return "|__str_" + e.take() + e.bracketed() + charged
}

func (e *expressionRewriter) subscript() string {
	e.take()
	parts := []string{e.untilCloser(true)}
	if e.peek(0) != ":" {
		e.take()
		return "|__item(" + parts[0] + ")"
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
