package jinja

import (
	"slices"

	"github.com/infer/infer/internal/text/chat/authored"
)

// flow is how a statement ends.
type flow int

const (
	onward flow = iota
	breaks
	continues
)

type statement func(*scope) flow

// block reads statements up to a tag that has one of the ends, whose name it takes and returns.
func (p *parser) block(opening string, ends ...string) (statement, string) {
	defer p.descend()()
	var body []statement
	all := func(s *scope) flow {
		s.spend(len(body))
		for _, next := range body {
			ending := next(s)
			if ending != onward {
				return ending
			}
		}
		return onward
	}
	for {
		t := p.next()
		switch {
		case t.kind == endOfSource && opening != "":
			p.fail("%q is not closed", opening)
		case t.kind == endOfSource:
			return all, ""
		case t.kind == plainText:
			body = append(body, action(func(s *scope) { s.write(authored.Own(t.text)) }))
		case t.text == "{{":
			shown := p.tuple()
			p.expect("}}")
			body = append(body, action(func(s *scope) { s.write(s.text(shown(s))) }))
		case slices.Contains(ends, p.peek().text):
			return all, p.name()
		default:
			body = append(body, p.statement())
			p.expect("%}")
		}
	}
}

// body is block, after the end of the tag that opens it.
func (p *parser) body(opening string, ends ...string) (statement, string) {
	p.expect("%}")
	return p.block(opening, append(ends, "end"+opening)...)
}

func action(do func(*scope)) statement {
	return func(s *scope) flow {
		do(s)
		return onward
	}
}

func (p *parser) statement() statement {
	keyword := p.name()
	switch keyword {
	case "if":
		return p.ifStatement()
	case "for":
		return p.forStatement()
	case "set":
		return p.setStatement()
	case "macro":
		name := p.name()
		define := p.macro("macro", p.parameters())
		return action(func(s *scope) { s.names[name] = define(s) })
	case "call":
		return p.callStatement()
	case "filter":
		filtered := p.filteredBody("filter", p.filter(captured))
		return action(func(s *scope) { s.write(s.text(filtered(s))) })
	case "generation":
		body, _ := p.body(keyword)
		return func(s *scope) flow { return body(s.inner()) }
	case "break":
		return func(*scope) flow { return breaks }
	case "continue":
		return func(*scope) flow { return continues }
	default:
		p.fail("the statement %.20q is not supported here", keyword)
		return nil
	}
}

func (p *parser) ifStatement() statement {
	var tests []expression
	var bodies []statement
	for end := "elif"; end != "endif"; {
		test, ends := constant(boolean(true)), []string(nil)
		if end == "elif" {
			test, ends = p.expression(), []string{"elif", "else"}
		}
		var body statement
		body, end = p.body("if", ends...)
		tests, bodies = append(tests, test), append(bodies, body)
	}
	return func(s *scope) flow {
		for i, test := range tests {
			if isTrue(test(s)) {
				return bodies[i](s)
			}
		}
		return onward
	}
}

// target reads what is assigned to: a name, a namespace's attribute, or several names.
func (p *parser) target() func(*scope, value) {
	bracketed, names := p.accept("("), []string{p.name()}
	if p.accept(".") {
		attribute := p.name()
		return func(s *scope, v value) {
			space, isNamespace := s.lookUp(names[0]).(*namespace)
			if !isNamespace {
				fail("%s is not a namespace", names[0])
			}
			space.set(literal(attribute), v)
		}
	}
	for p.accept(",") {
		names = append(names, p.name())
	}
	if bracketed {
		p.expect(")")
	}
	return func(s *scope, v value) {
		parts := []value{v}
		if len(names) > 1 {
			parts = s.items(v)
		}
		if len(parts) != len(names) {
			fail("%d values cannot be unpacked into %d names", len(parts), len(names))
		}
		for i, name := range names {
			s.names[name] = parts[i]
		}
	}
}

func (p *parser) forStatement() statement {
	assign := p.target()
	p.expect("in")
	over := p.or()
	var condition expression
	if p.accept("if") {
		condition = p.expression()
	}
	body, end := p.body("for", "else")
	otherwise := action(func(*scope) {})
	if end == "else" {
		otherwise, _ = p.body("for")
	}
	return func(s *scope) flow {
		items := s.items(over(s))
		if condition != nil {
			items = slices.DeleteFunc(slices.Clone(items), func(item value) bool {
				turn := s.inner()
				assign(turn, item)
				return !isTrue(condition(turn))
			})
		}
		for i, item := range items {
			turn := s.inner()
			turn.names["loop"] = &loop{items, i}
			assign(turn, item)
			if body(turn) == breaks {
				break
			}
		}
		if len(items) == 0 {
			return otherwise(s.inner())
		}
		return onward
	}
}

func (p *parser) setStatement() statement {
	assign := p.target()
	var assigned expression
	if p.accept("=") {
		assigned = p.tuple()
	} else {
		assigned = p.filteredBody("set", captured)
	}
	return action(func(s *scope) { assign(s, assigned(s)) })
}

// captured stands for a block's text in its filters. No template can spell its name.
func captured(s *scope) value { return s.names[""] }

func (p *parser) filteredBody(opening string, filtered expression) expression {
	for p.accept("|") {
		filtered = p.filter(filtered)
	}
	body, _ := p.body(opening)
	return func(s *scope) value {
		own := s.inner()
		own.names[""] = str{own.capture(body)}
		return filtered(own)
	}
}

type parameter struct {
	name     string
	fallback expression
}

func (p *parser) parameters() (parameters []parameter) {
	p.expect("(")
	p.commaList(")", func() {
		name := p.name()
		fallback := constant(undefined(name))
		if p.accept("=") {
			fallback = p.expression()
		}
		parameters = append(parameters, parameter{name, fallback})
	})
	return parameters
}

// macro reads a body, and returns what makes a function of it.
func (p *parser) macro(opening string, parameters []parameter) expression {
	body, _ := p.body(opening)
	return func(defining *scope) value {
		return &function{func(c *call) value {
			defer c.descend()()
			own := defining.inner()
			own.names["caller"] = c.or(-1, "caller", undefined("caller"))
			for i, parameter := range parameters {
				given := c.optional(i, parameter.name)
				if given == nil {
					given = parameter.fallback(own)
				}
				own.names[parameter.name] = given
			}
			return str{own.capture(body)}
		}}
	}
}

func (p *parser) callStatement() statement {
	var parameters []parameter
	if p.sees("(") {
		parameters = p.parameters()
	}
	name := p.name()
	p.expect("(")
	arguments, caller := p.arguments(), p.macro("call", parameters)
	return action(func(s *scope) {
		c := arguments(s)
		c.named.set(literal("caller"), caller(s))
		s.write(s.text(c.apply(s.lookUp(name))))
	})
}
