package grammar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/jsontree"
)

// MaxSchemaBytes limits a schema's text.
const MaxSchemaBytes = 1 << 20

type schema = *jsontree.Node

// refusal unwinds the compiler, which would otherwise check for an error at every keyword.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

// Compiler turns schemas into rules. Its limit on work is for all of them together.
type Compiler struct {
	budget
	root    schema
	names   map[string]schema // by $id and $anchor
	numbers map[schema]uint32
	checked map[schema]bool // for circles: false while under way
	// rules are by the set of schemas that a value must satisfy.
	rules    map[string]*Rule
	patterns map[string]*automaton
	ranges   map[numbers]*automaton

	waiting  []func()
	made     []*Rule
	overlaps []*Rule // what two branches of a oneOf share
	// probing says that the rules being made only serve to tell whether they are empty.
	probing bool
}

// Compile takes a JSON schema.
func (c *Compiler) Compile(text []byte) (*Rule, error) { return c.compile(text, false) }

// CompileArguments takes the schema of a function's arguments. They are an object, and a function wants none that it
// does not list, unless its schema says so.
func (c *Compiler) CompileArguments(text []byte) (*Rule, error) { return c.compile(text, true) }

func (c *Compiler) compile(text []byte, isArguments bool) (rule *Rule, err error) {
	defer c.endTurn()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	if len(text) > MaxSchemaBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", MaxSchemaBytes>>20)
	}
	root, err := jsontree.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %w", err)
	}
	*c = Compiler{
		budget: c.budget, root: root, numbers: map[schema]uint32{}, checked: map[schema]bool{},
		rules: map[string]*Rule{}, patterns: map[string]*automaton{}, ranges: map[numbers]*automaton{},
	}
	if !isArguments {
		return c.finish(c.rule(root))
	}
	unlisted := func(name string) bool { return root.Get("properties").Get(name) == nil }
	if root.Get("properties") != nil && root.Get("additionalProperties") == nil && c.implied(root) == nil &&
		!slices.ContainsFunc(conjunction{root}.propertyOrder(), unlisted) {
		root.Set("additionalProperties", never)
	}
	return c.finish(c.rule(root, jsontree.Member("type", jsontree.Text("object"))))
}

func (c *Compiler) finish(top *Rule) (*Rule, error) {
	for i := 0; i < len(c.waiting); i++ { //nolint:intrange // each may add more
		c.waiting[i]()
	}
	c.task = "its recursion"
	for changed := true; changed; {
		changed = false
		for _, r := range slices.Backward(c.made) {
			wasLive := r.live
			if !wasLive || r.kind == objectRule {
				c.spend(1 + len(r.parts)/4)
				r.checkLife()
			}
			changed = changed || r.live != wasLive
		}
	}
	switch {
	case slices.ContainsFunc(c.overlaps, isLive):
		return nil, errors.New("a oneOf whose branches overlap is not supported: use anyOf, or give each branch a required const")
	case !top.live:
		return nil, errors.New("it is unsatisfiable: its keywords contradict each other, or it requires itself without end")
	}
	return top, nil
}

// pending registers a rule whose parts may not be known to be live yet.
func (c *Compiler) pending(r *Rule) *Rule {
	c.spend(4)
	c.made = append(c.made, r)
	return r
}

func (c *Compiler) sequence(parts ...*Rule) *Rule {
	return c.pending(&Rule{kind: sequenceRule, parts: parts})
}

// rule is for the values that satisfy all of some schemas. It is filled in later, so that it can be part of itself.
func (c *Compiler) rule(schemas ...schema) *Rule {
	key, conjuncts := fmt.Append(nil, c.probing), make([][]schema, 0, len(schemas))
	for i, s := range schemas {
		if c.numbers[s] == 0 {
			c.numbers[s] = uint32(len(c.numbers) + 1)
		}
		if s != nil && !slices.Contains(schemas[:i], s) {
			key, conjuncts = binary.LittleEndian.AppendUint32(key, c.numbers[s]), append(conjuncts, []schema{s})
		}
	}
	c.spend(1 + len(schemas)*len(schemas)/8)
	if c.rules[string(key)] == nil {
		c.rules[string(key)] = c.later(c.probing, nil, conjuncts)
	}
	return c.rules[string(key)]
}

func (c *Compiler) later(probing bool, taken []schema, conjuncts [][]schema) *Rule {
	r := c.pending(&Rule{kind: choiceRule})
	c.waiting = append(c.waiting, func() {
		c.probing = probing
		c.expand(taken, conjuncts, func(all conjunction) { r.parts = append(r.parts, c.alternatives(all)...) })
	})
	return r
}

// expand takes one schema of each conjunct in every way, and those that they refer to, and passes each set to emit.
func (c *Compiler) expand(taken []schema, conjuncts [][]schema, emit func(conjunction)) {
	const mostTogether = 1000
	if len(conjuncts) == 0 {
		emit(taken)
		return
	}
	if len(taken)+len(conjuncts) > mostTogether {
		refuse("over the limit of %d schemas apply to one value", mostTogether)
	}
	for _, s := range conjuncts[0] {
		c.task = "its anyOf, oneOf, allOf and properties"
		c.spend(4 + (len(taken)+len(conjuncts))/2)
		switch rest := conjuncts[1:]; {
		case s.Kind == jsontree.Bool && s.Text == "true", slices.Contains(taken, s):
			c.expand(taken, rest, emit)
		case s.Kind == jsontree.Object && c.admitsAnything(s):
			with := append(slices.Clip(taken), s)
			c.probeOverlaps(branches(s, "oneOf"), with, slices.Concat(c.implied(s), rest))
			c.expand(with, slices.Concat(c.implied(s), rest), emit)
		case s.Kind != jsontree.Bool && s.Kind != jsontree.Object:
			refuse("%.40s is not a schema: it must be an object, true or false", s)
		}
	}
}

func (c *Compiler) probeOverlaps(oneOf, taken []schema, conjuncts [][]schema) {
	for i := 0; i < len(oneOf) && !c.probing; i++ {
		for _, other := range oneOf[:i] {
			c.spend(len(conjuncts))
			c.overlaps = append(c.overlaps, c.later(true, taken, slices.Concat([][]schema{{other}, {oneOf[i]}}, conjuncts)))
		}
	}
}
