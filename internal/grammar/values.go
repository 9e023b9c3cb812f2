package grammar

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/infer/infer/internal/jsontree"
)

// types has a bit for each of typeNames. A number is an integer or a fraction.
type types uint8

const (
	nullType types = 1 << iota
	booleanType
	integerType
	fractionType
	stringType
	arrayType
	objectType
)

var typeNames = map[string]types{
	"null": nullType, "boolean": booleanType, "integer": integerType, "number": integerType | fractionType,
	"string": stringType, "array": arrayType, "object": objectType,
}

func (all conjunction) types() types {
	allowed := ^types(0)
	for _, value := range all.values("type", jsontree.String, jsontree.Array) {
		names, listed := value.Items, types(0)
		if value.Kind == jsontree.String {
			names = []schema{value}
		}
		for _, name := range names {
			if typeNames[name.Text] == 0 {
				refuse("%.40s is not a type", name)
			}
			listed |= typeNames[name.Text]
		}
		allowed &= listed
	}
	return allowed
}

var null, booleans = Literal("null"), Literal("true", "false")

// alternatives has a rule for each type of value that is allowed.
func (c *Compiler) alternatives(all conjunction) (rules []*Rule) {
	listed, isListed := c.listed(all)
	if isListed {
		return []*Rule{c.enumeration(all, listed)}
	}
	allowed := all.types()
	add := func(kind types, build func() *Rule) {
		if allowed&kind != 0 {
			rules = append(rules, build())
		}
	}
	add(objectType, func() *Rule { return c.sequence(openObject, c.object(all)) })
	add(arrayType, func() *Rule { return c.sequence(openArray, c.array(all)) })
	add(stringType, func() *Rule { return Sequence(quote, c.text(all, anyText)) })
	add(integerType, func() *Rule { return (&Rule{kind: bytesRule, automaton: c.number(all)}).checked() })
	add(booleanType, func() *Rule { return booleans })
	add(nullType, func() *Rule { return null })
	return rules
}

// listed has the values that every enum and const names.
func (c *Compiler) listed(all conjunction) (values []schema, isListed bool) {
	lists := all.values("enum", jsontree.Array)
	for _, value := range all.values("const") {
		lists = append(lists, jsontree.List(value))
	}
	if lists == nil {
		return nil, false
	}
	values = slices.Clone(lists[0].Items)
	for _, list := range lists[1:] {
		others := map[string]bool{}
		for _, value := range list.Items {
			others[c.spell(value)] = true
		}
		values = slices.DeleteFunc(values, func(value schema) bool { return !others[c.spell(value)] })
	}
	return values, true
}

func (c *Compiler) spell(value schema) string {
	text := value.String()
	c.spend(2 + len(text)/32)
	return text
}

// structural are the keywords that a listed array or object would have to be checked against.
var structural = map[jsontree.Kind][]string{
	jsontree.Array:  {"items", "prefixItems", "minItems", "maxItems", "uniqueItems"},
	jsontree.Object: {"properties", "required", "additionalProperties", "patternProperties", "propertyNames", "minProperties", "maxProperties"},
}

func (c *Compiler) enumeration(all conjunction, values []schema) *Rule {
	allowed, text := all.types(), c.text(all, anyText)
	var spellings []string
	for _, value := range values {
		for _, keyword := range structural[value.Kind] {
			if allowed&typeOf(value) != 0 && all.values(keyword) != nil {
				refuse("%s beside an enum or const that lists an array or object is not supported", keyword)
			}
		}
		fits := allowed&typeOf(value) != 0
		switch value.Kind {
		case jsontree.String:
			fits = fits && text.matches(value.Text)
		case jsontree.Number:
			d := parseDecimal(value.Text)
			fits = fits && c.number(all).matches(strings.TrimSuffix(map[bool]string{true: "-"}[d.negative]+d.whole+"."+d.fraction, "."))
		}
		if fits {
			spellings = append(spellings, c.spell(value))
		}
	}
	return Literal(spellings...)
}

func typeOf(value schema) types {
	if value.Kind == jsontree.Number && parseDecimal(value.Text).fraction != "" {
		return fractionType
	}
	return [...]types{nullType, booleanType, integerType, stringType, arrayType, objectType}[value.Kind]
}

func (r *Rule) matches(text string) bool {
	length := utf8.RuneCountInString(text)
	return length >= r.least && length <= r.most && r.automaton.matches(text)
}

func (c *Compiler) pattern(pattern string) *automaton {
	c.task = fmt.Sprintf("the pattern %.80q", pattern)
	if c.patterns[pattern] == nil {
		c.patterns[pattern] = compilePattern(&c.budget, pattern)
	}
	return c.patterns[pattern]
}

// text is the rest of a string that an automaton accepts too.
func (c *Compiler) text(all conjunction, characters *automaton) *Rule {
	least, most := all.counts("Length")
	for _, name := range all.values("format", jsontree.String) {
		f, isDefined := formats[name.Text]
		if isDefined {
			characters, most = product(&c.budget, characters, f.automaton(), true), min(most, f.most)
		} else if name.Text == "regex" {
			refuse("the format regex is not supported: leave it out, and check the answer yourself")
		}
	}
	for _, pattern := range all.values("pattern", jsontree.String) {
		characters = product(&c.budget, characters, c.pattern(pattern.Text), true)
	}
	r := &Rule{kind: stringRule, automaton: characters, least: least, most: most}
	if characters == anyText || least > most {
		return r.checked()
	}
	if least > 0 {
		c.task = "a minLength beside a pattern or format"
	}
	c.spend(min(least, maxWork) * (1 + len(characters.edges)/4))
	r.canFinish = make([][]bool, least)
	for count := least - 1; count >= 0; count-- {
		r.canFinish[count] = make([]bool, len(characters.edges))
		for state, edges := range characters.edges {
			r.canFinish[count][state] = slices.ContainsFunc(edges, func(e edge) bool { return r.isViable(e.to, count+1) })
		}
	}
	return r.checked()
}

func (c *Compiler) number(all conjunction) *automaton {
	n := numbers{isWhole: all.types()&fractionType == 0}
	for _, s := range all {
		for side, keywords := range [2][2]string{{"minimum", "exclusiveMinimum"}, {"maximum", "exclusiveMaximum"}} {
			exclusive := s.Get(keywords[1])
			for _, value := range (conjunction{s}).values(keywords[0], jsontree.Number) {
				n.tighten(side, bound{parseDecimal(value.Text), exclusive != nil && exclusive.Text == "true"}) // as draft 4 has it
			}
			if exclusive != nil && exclusive.Kind == jsontree.Number {
				n.tighten(side, bound{parseDecimal(exclusive.Text), true})
			}
		}
	}
	for _, value := range all.values("multipleOf", jsontree.Number) {
		n.divideBy(parseDecimal(value.Text))
	}
	c.spend(len(all))
	if c.ranges[n] == nil {
		c.task = "a number's bounds and multipleOf"
		c.ranges[n] = n.automaton(&c.budget)
	}
	return c.ranges[n]
}

// itemSchemas are those of an array's first items, and that of the others, in the newer spelling or the older.
func itemSchemas(s schema) (first []schema, others schema) {
	items := s.Get("items")
	if items != nil && items.Kind == jsontree.Array {
		return items.Items, s.Get("additionalItems")
	}
	return branches(s, "prefixItems"), items
}

func (c *Compiler) array(all conjunction) *Rule {
	r := &Rule{kind: arrayRule}
	r.least, r.most = all.counts("Items")
	if r.most > 1 && slices.ContainsFunc(all.values("uniqueItems"), func(value schema) bool { return value.Text == "true" }) {
		refuse("the keyword uniqueItems is not supported: leave it out, and remove repeats yourself")
	}
	for r.more == nil {
		schemas, isListed := make([]schema, len(all)), false
		for i, s := range all {
			first, others := itemSchemas(s)
			schemas[i] = others
			if len(r.parts) < len(first) {
				schemas[i], isListed = first[len(r.parts)], true
			}
		}
		item := nothing
		if !c.probing || len(r.parts) < r.least {
			item = c.rule(schemas...)
		}
		if isListed {
			r.parts = append(r.parts, item)
		} else {
			r.more = item
		}
	}
	return c.pending(r)
}
