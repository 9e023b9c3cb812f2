package jinja

import (
	"strconv"
	"strings"
)

type expression func(*scope) value

func constant(v value) expression { return func(*scope) value { return v } }

func evaluateAll(s *scope, expressions []expression) []value {
	s.reserveItems(len(expressions))
	return convertAll(expressions, func(e expression) value { return e(s) })
}

// tuple is an expression, or several with commas and no brackets.
func (p *parser) tuple() expression {
	items := []expression{p.expression()}
	for p.accept(",") {
		items = append(items, p.expression())
	}
	if len(items) == 1 {
		return items[0]
	}
	return func(s *scope) value { return &list{evaluateAll(s, items), tuple} }
}

func (p *parser) expression() expression {
	defer p.descend()()
	chosen := p.or()
	if !p.accept("if") {
		return chosen
	}
	test, otherwise := p.or(), constant(undefined("an if without an else"))
	if p.accept("else") {
		otherwise = p.expression()
	}
	return func(s *scope) value {
		if isTrue(test(s)) {
			return chosen(s)
		}
		return otherwise(s)
	}
}

func (p *parser) or() expression { return p.logic("or", true, p.and) }

func (p *parser) and() expression { return p.logic("and", false, p.not) }

// logic gives the first operand whose truth decides, or else the last.
func (p *parser) logic(word string, decides bool, operand func() expression) expression {
	operands := []expression{operand()}
	for p.accept(word) {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return func(s *scope) (v value) {
		s.spend(len(operands))
		for _, next := range operands {
			v = next(s)
			if isTrue(v) == decides {
				break
			}
		}
		return v
	}
}

func (p *parser) not() expression {
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.descend()()
	return negated(p.not())
}

func negated(e expression) expression { return func(s *scope) value { return boolean(!isTrue(e(s))) } }

func (p *parser) comparison() expression {
	operands, operators := []expression{p.arithmetic(0)}, []string{}
	for {
		operator := p.acceptAny("==", "!=", "<", "<=", ">", ">=", "in")
		if operator == "" && p.accept("not", "in") {
			operator = "not in"
		} else if operator == "" {
			break
		}
		operands, operators = append(operands, p.arithmetic(0)), append(operators, operator)
	}
	if len(operators) == 0 {
		return operands[0]
	}
	return func(s *scope) value {
		left := operands[0](s)
		for i, operator := range operators {
			right := operands[i+1](s)
			if !s.holds(left, operator, right) {
				return boolean(false)
			}
			left = right
		}
		return boolean(true)
	}
}

// precedence starts with the operators that bind most loosely.
var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) arithmetic(level int) expression {
	if level == len(precedence) {
		return p.filtered(p.unary())
	}
	first := p.arithmetic(level + 1)
	var operators []string
	var operands []expression
	for operator := p.acceptAny(precedence[level]...); operator != ""; operator = p.acceptAny(precedence[level]...) {
		operators, operands = append(operators, operator), append(operands, p.arithmetic(level+1))
	}
	if operands == nil {
		return first
	}
	return func(s *scope) value {
		v := first(s)
		for i, operator := range operators {
			v = s.operate(v, operator, operands[i](s))
		}
		return v
	}
}

func (p *parser) unary() expression {
	sign := p.acceptAny("-", "+")
	if sign == "" {
		return p.postfixed(p.primary())
	}
	defer p.descend()()
	operand := p.unary()
	return func(s *scope) value { return s.operate(integer(0), sign, operand(s)) }
}

var constants = map[string]value{
	"true": boolean(true), "True": boolean(true), "false": boolean(false), "False": boolean(false), "none": none{}, "None": none{},
}

func (p *parser) primary() expression {
	if p.peek().kind == symbol {
		return p.bracketed()
	}
	t := p.next()
	switch {
	case t.kind == identifier && constants[t.text] != nil:
		return constant(constants[t.text])
	case t.kind == identifier && (t.text == "varargs" || t.text == "kwargs"):
		return func(*scope) value { return unsupported(t.text) }
	case t.kind == identifier:
		return func(s *scope) value { return s.lookUp(t.text) }
	case t.kind == quoted:
		text := unquote(t.text)
		for p.peek().kind == quoted {
			text += unquote(p.next().text)
		}
		return constant(literal(text))
	default:
		return constant(parseNumber(strings.ReplaceAll(t.text, "_", "")))
	}
}

func parseNumber(text string) value {
	whole, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return integer(whole)
	} else if !strings.ContainsAny(text, ".eE") {
		return hugeInteger(text)
	}
	number, _ := strconv.ParseFloat(text, 64) // one out of range is infinite, as in Python
	return float(number)
}

func (p *parser) bracketed() expression {
	var items []expression
	item := func() { items = append(items, p.expression()) }
	switch p.acceptAny("(", "[", "{") {
	case "(":
		if !p.commaList(")", item) && len(items) == 1 {
			return items[0]
		}
		return func(s *scope) value { return &list{evaluateAll(s, items), tuple} }
	case "[":
		p.commaList("]", item)
		return func(s *scope) value { return &list{items: evaluateAll(s, items)} }
	case "":
		p.fail("expected a value, not %q", p.peek().text)
	}
	p.commaList("}", func() {
		item()
		p.expect(":")
		item()
	})
	return func(s *scope) value {
		d, values := &dict{}, evaluateAll(s, items)
		for i := 0; i < len(values); i += 2 {
			d.set(values[i], values[i+1])
		}
		return d
	}
}
