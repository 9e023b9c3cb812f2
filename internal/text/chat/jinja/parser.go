package jinja

import (
	"fmt"
	"slices"
)

// parser turns tokens straight into the functions that evaluate them.
type parser struct {
	tokens []token
	depth  int
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != endOfSource {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) fail(format string, args ...any) {
	fail("line %d: %s", p.peek().line, fmt.Sprintf(format, args...))
}

// sees reports whether these symbols or words come next.
func (p *parser) sees(texts ...string) bool {
	matches := func(t token, text string) bool { return t.text == text && (t.kind == symbol || t.kind == identifier) }
	return slices.EqualFunc(p.tokens[:min(len(texts), len(p.tokens))], texts, matches)
}

func (p *parser) accept(texts ...string) bool {
	if !p.sees(texts...) {
		return false
	}
	p.tokens = p.tokens[len(texts):]
	return true
}

// acceptAny returns the one that came next, or "".
func (p *parser) acceptAny(choices ...string) string {
	for _, text := range choices {
		if p.accept(text) {
			return text
		}
	}
	return ""
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.fail("expected %s, not %.20q", text, p.peek().text)
	}
}

func (p *parser) name() string {
	if p.peek().kind != identifier {
		p.fail("expected a name, not %.20q", p.peek().text)
	}
	return p.next().text
}

// commaList reads up to a closing bracket, and reports whether there was a comma.
func (p *parser) commaList(closing string, item func()) (hadComma bool) {
	for !p.accept(closing) {
		item()
		if !p.accept(",") {
			p.expect(closing)
			break
		}
		hadComma = true
	}
	return hadComma
}

// descend is undone by calling its result.
func (p *parser) descend() (ascend func()) {
	p.depth++
	if p.depth > maxDepth {
		p.fail("it nests over the limit of %d deep", maxDepth)
	}
	return func() { p.depth-- }
}
