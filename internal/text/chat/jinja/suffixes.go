package jinja

// These read what can follow a value: attributes, subscripts, calls, filters and tests. Each wraps the expression before
// it, so their number is held to the limit on depth.

func (p *parser) postfixed(e expression) expression {
	for range maxDepth {
		inner := e
		switch p.acceptAny(".", "[", "(") {
		case ".":
			e = p.attribute(inner)
		case "[":
			e = p.subscript(inner)
		case "(":
			arguments := p.arguments()
			e = func(s *scope) value {
				called := inner(s)
				return arguments(s).apply(called)
			}
		default:
			return e
		}
	}
	p.fail("it nests over the limit of %d deep", maxDepth)
	return nil
}

func (p *parser) attribute(of expression) expression {
	if p.peek().kind == numeral {
		index := p.primary()
		return func(s *scope) value { return s.item(of(s), index(s)) }
	}
	name := p.name()
	return func(s *scope) value { return s.attribute(of(s), name) }
}

func (p *parser) subscript(of expression) expression {
	bounds, colons := []expression{constant(none{}), constant(none{}), constant(none{})}, 0
	for ; ; colons++ {
		if !p.sees(":") && !p.sees("]") {
			bounds[colons] = p.expression()
		}
		if colons == len(bounds)-1 || !p.accept(":") {
			break
		}
	}
	p.expect("]")
	if colons == 0 {
		return func(s *scope) value { return s.item(of(s), bounds[0](s)) }
	}
	return func(s *scope) value { return s.slice(of(s), bounds[0](s), bounds[1](s), bounds[2](s)) }
}

// arguments reads up to the closing bracket.
func (p *parser) arguments() func(*scope) *call {
	var positional, named []expression
	var names []string
	p.commaList(")", func() {
		if p.peek().kind == identifier && p.sees(p.peek().text, "=") {
			names = append(names, p.name())
			p.expect("=")
			named = append(named, p.expression())
		} else {
			positional = append(positional, p.expression())
		}
	})
	return func(s *scope) *call {
		c := &call{run: s.run, positional: evaluateAll(s, positional)}
		for i, v := range evaluateAll(s, named) {
			c.named.set(literal(names[i]), v)
		}
		return c
	}
}

func noArguments(s *scope) *call { return &call{run: s.run} }

func (p *parser) filtered(e expression) expression {
	for range maxDepth {
		switch {
		case p.accept("|"):
			e = p.filter(e)
		case p.accept("is", "not"):
			e = negated(p.test(e))
		case p.accept("is"):
			e = p.test(e)
		default:
			return e
		}
	}
	p.fail("it nests over the limit of %d deep", maxDepth)
	return nil
}

func (p *parser) filter(subject expression) expression {
	name, arguments := p.name(), noArguments
	if p.accept("(") {
		arguments = p.arguments()
	}
	return func(s *scope) value {
		v := subject(s)
		return arguments(s).filter(name, v)
	}
}

func (p *parser) test(subject expression) expression {
	name, arguments, next := p.name(), noArguments, p.peek()
	startsValue := next.kind > symbol || p.sees("[") || p.sees("{")
	if p.accept("(") {
		arguments = p.arguments()
	} else if startsValue && !p.sees("else") && !p.sees("or") && !p.sees("and") {
		only := p.postfixed(p.primary())
		arguments = func(s *scope) *call { return &call{run: s.run, positional: []value{only(s)}} }
	}
	return func(s *scope) value {
		v := subject(s)
		return boolean(arguments(s).test(name, v))
	}
}
