package grammar

import (
	"slices"

	"github.com/infer/infer/internal/text/jsontree"
)

// probeOverlaps makes a rule for what each two branches of a schema's oneOf share, but for those that are plainly apart.
func (c *Compiler) probeOverlaps(s schema, taken []schema, rest [][]schema) {
	oneOf := branches(s, "oneOf")
	if len(oneOf) < 2 || c.probing || c.level != exact {
		return
	}
	isOneOf := func(conjunct []schema) bool { return &conjunct[0] == &oneOf[0] }
	rest = slices.DeleteFunc(slices.Concat(c.implied(s), rest), isOneOf)
	var ways []branchWay
	c.probing = true
	for i, branch := range oneOf {
		c.expand(taken, slices.Concat([][]schema{{branch}}, rest), func(all conjunction) { ways = append(ways, branchWay{i, all}) })
	}
	c.probing = false
	for _, pair := range c.suspects(ways) {
		c.spend(len(rest))
		both := slices.Concat([][]schema{{oneOf[pair[0]]}, {oneOf[pair[1]]}}, rest)
		c.overlaps = append(c.overlaps, c.later(true, func() []*Rule { return c.waysOf(taken, both) }))
	}
}

// branchWay is one way to satisfy the branch of that number.
type branchWay struct {
	branch int
	all    conjunction
}

// label stands for some values of one type. A value that fits two ways has a label of both, or one of them has the
// label with no text, which stands for the whole type.
type label struct {
	kind types
	text string
}

// suspects are the pairs of branches that their labels do not tell apart.
func (c *Compiler) suspects(ways []branchWay) (pairs [][2]int) {
	c.task = "its oneOf"
	ofObject := c.objectLabeller(ways)
	byLabel, byType, isPaired := map[label][]int{}, map[types][]int{}, map[[2]int]bool{}
	for _, way := range ways {
		for _, l := range c.labels(way.all, ofObject) {
			earlier := byType[l.kind]
			if l.text != "" {
				earlier = slices.Concat(byLabel[l], byLabel[label{kind: l.kind}])
			}
			c.spend(2 + len(earlier))
			for _, other := range earlier {
				pair := [2]int{other, way.branch}
				if other != way.branch && !isPaired[pair] {
					pairs, isPaired[pair] = append(pairs, pair), true
				}
			}
			byLabel[l], byType[l.kind] = appendNew(byLabel[l], way.branch), appendNew(byType[l.kind], way.branch)
		}
	}
	return pairs
}

func appendNew(ascending []int, next int) []int {
	if len(ascending) > 0 && ascending[len(ascending)-1] == next {
		return ascending
	}
	return append(ascending, next)
}

// labeller gives the texts of an object's labels, or nil for the whole type.
type labeller func(all conjunction) []string

func (c *Compiler) labels(all conjunction, ofObject labeller) (labels []label) {
	values, isListed := c.listed(all)
	for _, value := range values {
		if value.Kind == jsontree.Object {
			labels = append(labels, label{kind: objectType})
		} else {
			labels = append(labels, label{typeOf(value), c.identity(value)})
		}
	}
	for kind := nullType; kind <= objectType && !isListed; kind <<= 1 {
		if all.types()&kind == 0 {
			continue
		}
		texts := []string{""}
		if kind == objectType && ofObject(all) != nil {
			texts = ofObject(all)
		}
		for _, text := range texts {
			labels = append(labels, label{kind, text})
		}
	}
	return labels
}

// objectLabeller goes by the required property that has the most different constants. Without one, it goes by the
// names of closed objects, as in a union whose tag is the name of its one member.
func (c *Compiler) objectLabeller(ways []branchWay) labeller {
	constants, tag := map[string]map[string]bool{}, ""
	for _, way := range ways {
		for _, name := range way.all.required() {
			if constants[name] == nil {
				constants[name] = map[string]bool{}
			}
			for _, value := range c.tagValues(way.all, name) {
				constants[name][value] = true
			}
			if len(constants[name]) > len(constants[tag]) {
				tag = name
			}
		}
	}
	if len(constants[tag]) < 2 {
		return closedNames
	}
	return func(all conjunction) []string {
		if !slices.Contains(all.required(), tag) {
			return nil
		}
		return c.tagValues(all, tag)
	}
}

// tagValues has at least those that a property can have, or is nil.
func (c *Compiler) tagValues(all conjunction, name string) (identities []string) {
	var schemas conjunction
	for _, properties := range all.values("properties") {
		schemas = append(schemas, properties.Get(name))
	}
	for i := 0; i < len(schemas); i++ {
		if schemas[i] == nil {
			continue
		}
		c.checkForCircle(schemas[i], 0)
		for _, conjunct := range c.implied(schemas[i]) {
			if len(conjunct) == 1 {
				schemas = append(schemas, conjunct[0])
			}
		}
	}
	c.spend(1 + len(all))
	values, _ := c.listed(schemas)
	for _, value := range values {
		identities = append(identities, c.identity(value))
	}
	return identities
}

// closedNames has at least those that an object can have, if it cannot be empty. Otherwise it is nil.
func closedNames(all conjunction) (names []string) {
	at := slices.IndexFunc(all, func(s schema) bool {
		return isFalse(s.Get("additionalProperties")) && s.Get("patternProperties") == nil
	})
	if at < 0 || len(all.required()) == 0 {
		return nil
	}
	for _, name := range all[at : at+1].listedNames() {
		names = append(names, jsontree.Quote(name, false))
	}
	return names
}
