package grammar

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/infer/infer/internal/jsontree"
)

// unenforced are the standard's keywords that are refused. Any that it does not define is an annotation.
var unenforced = []string{"if", "contains", "unevaluatedProperties", "unevaluatedItems", "$dynamicRef", "$recursiveRef", "extends", "disallow", "divisibleBy"}

// admitsAnything refuses what is not enforced, and is false for a schema that says "not anything".
func (c *Compiler) admitsAnything(s schema) bool {
	c.checkForCircle(s, 0)
	for _, keyword := range unenforced {
		if s.Get(keyword) != nil {
			refuse("the keyword %s is not supported: leave it out, and check the answer yourself", keyword)
		}
	}
	not := s.Get("not")
	if not != nil && len(not.Keys) > 0 {
		refuse("the keyword not is not supported: leave it out, and check the answer yourself")
	}
	return not == nil || not.Text == "false"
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
func (c *Compiler) implied(s schema) (conjuncts [][]schema) {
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
				conjuncts = append(conjuncts, []schema{requiring(value.Get("propertyName"))})
			}
		case "dependencies", "dependentRequired", "dependentSchemas":
			for j, name := range value.Keys {
				conjuncts = append(conjuncts, dependency(name, value.Items[j]))
			}
		}
	}
	c.spend(len(s.Keys) + len(conjuncts))
	return conjuncts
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
	for _, next := range slices.Concat(c.implied(s)...) {
		c.checkForCircle(next, depth+1)
	}
	c.checked[s] = true
}

func (c *Compiler) resolve(reference string) schema {
	base, fragment, _ := strings.Cut(reference, "#")
	pointer, err := url.PathUnescape(fragment)
	target := c.root
	switch {
	case err != nil || reference == "":
		target = nil
	case pointer != "" && pointer[0] != '/':
		target, pointer = c.named("#"+pointer), ""
	case base != "":
		target = c.named(base)
	}
	for _, part := range strings.Split(pointer, "/")[1:] {
		index, err := strconv.Atoi(part)
		if target != nil && target.Kind == jsontree.Array && err == nil && index >= 0 && index < len(target.Items) {
			target = target.Items[index]
		} else {
			target = target.Get(pointerEscapes.Replace(part))
		}
	}
	if target == nil {
		refuse("the $ref %.80q leads to nothing in the schema, and no other document is read", reference)
	}
	return target
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (c *Compiler) named(name string) schema {
	if c.names == nil {
		c.names = map[string]schema{}
		c.collectNames(c.root)
	}
	return c.names[name]
}

func (c *Compiler) collectNames(s schema) {
	for _, item := range s.Items {
		c.collectNames(item)
	}
	for _, keyword := range []string{"id", "$id", "$anchor"} {
		name := s.Get(keyword)
		if name != nil && name.Kind == jsontree.String && keyword == "$anchor" {
			c.names["#"+name.Text] = s
		} else if name != nil && name.Kind == jsontree.String {
			c.names[strings.TrimSuffix(name.Text, "#")] = s
		}
	}
}

// conjunction is schemas that all apply to one value, of which only their own keywords are still to be heeded.
type conjunction []schema

// values lists what the schemas give for a keyword, which must be of one of some kinds.
func (all conjunction) values(keyword string, kinds ...jsontree.Kind) (values []schema) {
	for _, s := range all {
		value := s.Get(keyword)
		if value != nil && kinds != nil && !slices.Contains(kinds, value.Kind) {
			refuse("%.40s is not a valid value for %s", value, keyword)
		} else if value != nil {
			values = append(values, value)
		}
	}
	return values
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
