package grammar

import (
	"slices"
	"strconv"
	"strings"

	"github.com/infer/infer/internal/text/jsontree"
)

// unenforced are the standard's keywords that are refused. Any that it does not define is an annotation.
var unenforced = []string{"if", "contains", "unevaluatedProperties", "unevaluatedItems", "$dynamicRef", "$recursiveRef", "extends", "disallow", "divisibleBy"}

// ownKeywords constrain a value by themselves, and applicators by way of other schemas for the same value.
var (
	ownKeywords = setOf(`type enum const properties required additionalProperties patternProperties propertyNames minProperties
		maxProperties dependencies dependentRequired items prefixItems additionalItems minItems maxItems uniqueItems minLength
		maxLength pattern format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`)
	applicators = setOf(`$ref allOf anyOf oneOf not dependentSchemas`)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func hasOwnKeyword(s schema) bool {
	return slices.ContainsFunc(s.Keys, func(keyword string) bool { return ownKeywords[keyword] })
}

func isSchema(s schema) bool { return s.Kind == jsontree.Object || s.Kind == jsontree.Bool }

func isFalse(s schema) bool { return s != nil && s.Kind == jsontree.Bool && s.Text == "false" }

// admitsAnything refuses what is not enforced, and is false for a schema that says "not anything".
func (c *Compiler) admitsAnything(s schema) bool {
	c.checkForCircle(s, 0)
	refuseUnenforced(s)
	return s.Get("not") == nil || isFalse(s.Get("not"))
}

func refuseUnenforced(s schema) {
	for _, keyword := range unenforced {
		if s.Get(keyword) != nil {
			refuse("the keyword %s is not supported: leave it out, and check the answer yourself", keyword)
		}
	}
	not := s.Get("not")
	if not != nil && (len(not.Keys) > 0 || !isSchema(not)) {
		refuse("the keyword not is not supported: leave it out, and check the answer yourself")
	}
}

func branches(s schema, keyword string) []schema {
	list := s.Get(keyword)
	if list == nil {
		return nil
	} else if list.Kind != jsontree.Array || len(list.Items) == 0 {
		refuse("%s must be a list of schemas", keyword)
	}
	return list.Items
}

var never = jsontree.Flag(false)

func requiring(names ...schema) schema { return jsontree.Member("required", jsontree.List(names...)) }

// implied lists the other schemas that apply to the same value: for each conjunct, its choices.
func (c *Compiler) implied(s schema) [][]schema {
	conjuncts, isKnown := c.implications[s]
	if !isKnown {
		conjuncts = c.findImplied(s)
		c.implications[s] = conjuncts
	}
	c.spend(len(s.Keys) + len(conjuncts))
	return conjuncts
}

func (c *Compiler) findImplied(s schema) (conjuncts [][]schema) {
	for i, keyword := range s.Keys {
		switch value := s.Items[i]; keyword {
		case "$ref":
			conjuncts = append(conjuncts, []schema{c.resolve(value.Text)})
		case "allOf":
			conjuncts = slices.AppendSeq(conjuncts, slices.Chunk(branches(s, keyword), 1))
		case "anyOf", "oneOf":
			conjuncts = append(conjuncts, branches(s, keyword))
		case "discriminator": // pydantic's tag may have a default, and then is not listed as required
			if value.Get("propertyName") != nil && s.Get("oneOf") != nil {
				conjuncts = append(conjuncts, []schema{c.requiringTag(value.Get("propertyName"))})
			}
		case "dependencies", "dependentRequired", "dependentSchemas":
			mustBe(keyword, value, jsontree.Object)
			for j, name := range value.Keys {
				if value.Items[j].Kind != jsontree.Array || keyword == "dependentSchemas" {
					conjuncts = append(conjuncts, dependency(name, value.Items[j]))
				}
			}
		}
	}
	return conjuncts
}

// requiringTag gives one schema for a name, so that unions of the same classes share their rules.
func (c *Compiler) requiringTag(name schema) schema {
	if c.tags[name.Text] == nil {
		c.tags[name.Text] = requiring(name)
	}
	return c.tags[name.Text]
}

// dependency is the choice between lacking a property, and having it with what it needs.
func dependency(name string, needed schema) []schema {
	if needed.Kind == jsontree.Array {
		needed = requiring(needed.Items...)
	}
	present := requiring(jsontree.Text(name))
	present.Set("allOf", jsontree.List(needed))
	present.Set("type", jsontree.Text("object"))
	return []schema{jsontree.Member("properties", jsontree.Member(name, never)), present}
}

// checkForCircle refuses a schema that applies to a value by way of itself, which no validator could finish.
func (c *Compiler) checkForCircle(s schema, depth int) {
	const longestChain = 1000
	done, seen := c.checked[s]
	switch {
	case seen && !done:
		refuse("it is circular: a $ref leads back to itself, with no property or item between")
	case depth > longestChain:
		refuse("a chain of $ref is over the limit of %d", longestChain)
	case done || s.Kind != jsontree.Object:
		return
	}
	c.checked[s] = false
	c.loosen(s)
	for _, next := range slices.Concat(c.implied(s)...) {
		c.checkForCircle(next, depth+1)
	}
	c.checked[s] = true
}

// conjunction is schemas that all apply to one value, of which only their own keywords are still to be heeded.
type conjunction []schema

// values lists what the schemas give for a keyword, which must be of one of some kinds.
func (all conjunction) values(keyword string, kinds ...jsontree.Kind) (values []schema) {
	for _, s := range all {
		value := s.Get(keyword)
		if value != nil {
			mustBe(keyword, value, kinds...)
			values = append(values, value)
		}
	}
	return values
}

// mustBe takes no kinds to mean any.
func mustBe(keyword string, value schema, kinds ...jsontree.Kind) {
	if kinds != nil && !slices.Contains(kinds, value.Kind) {
		refuse("%.40s is not a valid value for %s", value, keyword)
	}
}

// counts are the tightest of the keywords min<what> and max<what>.
func (all conjunction) counts(what string) (least, most int) {
	count := func(value schema) int {
		number, _ := strconv.ParseFloat(value.Text, 64) // one out of range is infinite
		return int(min(max(number, 0), unbounded))
	}
	most = unbounded
	for _, value := range all.values("min"+what, jsontree.Number) {
		least = max(least, count(value))
	}
	for _, value := range all.values("max"+what, jsontree.Number) {
		most = min(most, count(value))
	}
	return least, most
}
