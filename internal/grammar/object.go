package grammar

import (
	"slices"

	"github.com/infer/infer/internal/jsontree"
)

func (c *Compiler) object(all conjunction) *Rule {
	r, names, required := &Rule{kind: objectRule, more: nothing}, all.propertyOrder(), map[string]bool{}
	for _, list := range all.values("required") {
		for _, name := range list.Items {
			required[name.Text] = true
		}
	}
	c.spend(len(names) * (1 + len(all)))
	r.least, r.most = all.counts("Properties")
	keys := c.keys(all, anyText)
	for _, name := range names {
		if c.probing && !required[name] {
			continue
		}
		member := nothing
		if slices.ContainsFunc(keys, func(key *Rule) bool { return key.matches(name) }) {
			member = c.sequence(Literal(jsontree.Quote(name, false)+": "), c.rule(c.schemasOf(all, name)...))
		}
		r.parts, r.required = append(r.parts, member), append(r.required, required[name])
	}
	if c.probing {
		r.least = 0
		return c.pending(r)
	}
	r.more = c.otherMembers(all, names)
	if r.more != nothing && r.least > len(required)+1 {
		// The others could repeat a name, which would count twice.
		refuse("a minProperties of over one more than the required properties is supported only where additionalProperties is false")
	}
	return c.pending(r)
}

// propertyOrder lists the names that the schemas give, as they come.
func (all conjunction) propertyOrder() []string {
	order := &jsontree.Node{}
	for _, properties := range all.values("properties", jsontree.Object) {
		for _, name := range properties.Keys {
			order.Set(name, nil)
		}
	}
	for _, list := range all.values("required") {
		for _, name := range list.Items {
			order.Set(name.Text, nil)
		}
	}
	return order.Keys
}

func patternProperties(s schema) schema {
	for _, patterns := range (conjunction{s}).values("patternProperties", jsontree.Object) {
		return patterns
	}
	return &jsontree.Node{}
}

func (c *Compiler) schemasOf(all conjunction, name string) (schemas []schema) {
	for _, s := range all {
		before, patterns := len(schemas), patternProperties(s)
		own := s.Get("properties").Get(name)
		if own != nil {
			schemas = append(schemas, own)
		}
		c.spend(len(patterns.Keys) * (1 + len(name)/4))
		for i, pattern := range patterns.Keys {
			if c.pattern(pattern).matches(name) {
				schemas = append(schemas, patterns.Items[i])
			}
		}
		if len(schemas) == before {
			schemas = append(schemas, s.Get("additionalProperties"))
		}
	}
	return schemas
}

// keys are rules for the rest of a name that an automaton and propertyNames both allow.
func (c *Compiler) keys(all conjunction, characters *automaton) (keys []*Rule) {
	c.expand(nil, slices.Collect(slices.Chunk(all.values("propertyNames"), 1)), func(ofName conjunction) {
		allowed := characters
		values, isListed := c.listed(ofName)
		if isListed {
			var names []string
			for _, value := range slices.DeleteFunc(values, func(value schema) bool { return value.Kind != jsontree.String }) {
				names = append(names, value.Text)
			}
			allowed = product(&c.budget, allowed, listing(&c.budget, names, true), true)
		}
		if ofName.types()&stringType != 0 {
			keys = append(keys, c.text(ofName, allowed))
		}
	})
	return keys
}

// nameClass is names to which the same schemas apply.
type nameClass struct {
	names   *automaton
	schemas []schema
	matched bool // by a pattern of the schema at hand
}

func (c *Compiler) otherMembers(all conjunction, listed []string) *Rule {
	classes := []nameClass{{names: anyText}}
	for _, s := range all {
		classes = c.splitClasses(classes, s)
	}
	if len(classes) == 0 {
		return nothing
	}
	c.task = "its properties"
	unlisted, members := listing(&c.budget, listed, false), &Rule{kind: choiceRule}
	for _, class := range classes {
		for _, key := range c.keys(all, product(&c.budget, class.names, unlisted, true)) {
			members.parts = append(members.parts, c.sequence(quote, key, colon, c.rule(class.schemas...)))
		}
	}
	return c.pending(members)
}

// splitClasses applies one schema's patternProperties and additionalProperties.
func (c *Compiler) splitClasses(classes []nameClass, s schema) (kept []nameClass) {
	patterns := patternProperties(s)
	for i, pattern := range patterns.Keys {
		var split []nameClass
		for _, class := range classes {
			inside := nameClass{product(&c.budget, class.names, c.pattern(pattern), true), append(slices.Clip(class.schemas), patterns.Items[i]), true}
			class.names = product(&c.budget, class.names, c.pattern(pattern), false)
			split = append(split, inside, class)
		}
		classes = slices.DeleteFunc(split, func(class nameClass) bool { return class.names.isEmpty() })
	}
	for _, class := range classes {
		if !class.matched {
			class.schemas = append(slices.Clip(class.schemas), s.Get("additionalProperties"))
		}
		if !slices.ContainsFunc(class.schemas, func(s schema) bool { return s != nil && s.Kind == jsontree.Bool && s.Text == "false" }) {
			kept = append(kept, nameClass{names: class.names, schemas: class.schemas})
		}
	}
	return kept
}
