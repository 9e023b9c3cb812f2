// Package grammar holds a model's output to a JSON schema, or to rules made of schemas and fixed texts. It only ever
// leaves out valid texts: JSON is spaced as Python writes it, and an object's properties come in the schema's order.
package grammar

import (
	"math"
	"slices"
)

// Special goes before the spelling of a special token in a literal. No UTF-8 text has this byte.
const Special = "\xff"

const unbounded = math.MaxInt32

type ruleKind uint8

const (
	choiceRule ruleKind = iota
	sequenceRule
	literalRule
	bytesRule  // an automaton over bytes
	stringRule // the rest of a JSON string, by an automaton over characters
	arrayRule  // the rest of an array
	objectRule // the rest of an object
)

// Rule is a set of texts. It never changes once it is made, and is safe for concurrent use.
type Rule struct {
	kind ruleKind
	// parts are a choice's or a sequence's, an array's first items, or an object's listed members.
	parts []*Rule
	// more is an array's other items, or an object's other members.
	more     *Rule
	required []bool // for each listed member
	// least and most count characters, items or members.
	least, most int

	literals  []string // sorted
	automaton *automaton
	// canFinish says, for each count under least and each state, whether a string can still get a fitting length.
	canFinish [][]bool
	// isFree marks text that is no part of any structure.
	isFree bool

	// live says that the set is not empty.
	live bool
	// For each listed member: how many from it on are required, and how many can be written.
	requiredFrom, liveFrom []int
}

var (
	nothing      = &Rule{}
	quote        = Literal(`"`)
	comma, colon = Literal(", "), Literal(": ")
	openArray    = Literal("[")
	closeArray   = Literal("]")
	openObject   = Literal("{")
	closeObject  = Literal("}")
)

// Literal is any one of some texts.
func Literal(texts ...string) *Rule {
	sorted := slices.Compact(slices.Sorted(slices.Values(texts)))
	return &Rule{kind: literalRule, literals: sorted, live: len(texts) > 0}
}

// Sequence is one text of each rule, in order.
func Sequence(parts ...*Rule) *Rule { return (&Rule{kind: sequenceRule, parts: parts}).checked() }

// Choice is a text of any of the rules.
func Choice(parts ...*Rule) *Rule { return (&Rule{kind: choiceRule, parts: parts}).checked() }

// Repeat is any number of texts of a rule, of which none may be empty.
func Repeat(part *Rule) *Rule {
	r := Choice(Sequence())
	r.parts = append(r.parts, Sequence(part, r))
	return r
}

// FreeText gives two rules for text that starts with none of the openings: text without the marker, and text that ends
// where the marker first does. An empty marker is never found.
func FreeText(marker string, openings ...string) (without, through *Rule) {
	allowed := anyBytes
	for _, opening := range openings {
		if opening != "" {
			allowed = product(nil, allowed, startingWith(opening), false)
		}
	}
	text := func(a *automaton) *Rule { return (&Rule{kind: bytesRule, automaton: a, isFree: true}).checked() }
	switch {
	case marker == "":
		return text(allowed), nothing
	case marker[:1] == Special:
		return text(allowed), Sequence(text(allowed), Literal(marker))
	}
	through = text(product(nil, allowed, searching(marker, true), true))
	through.isFree = false
	return text(product(nil, allowed, searching(marker, false), true)), through
}

func (r *Rule) checked() *Rule {
	r.checkLife()
	return r
}

func isLive(r *Rule) bool { return r.live }

func isDead(r *Rule) bool { return !r.live }

// checkLife goes by what is known of the parts so far.
func (r *Rule) checkLife() {
	switch r.kind {
	case choiceRule:
		r.live = slices.ContainsFunc(r.parts, isLive)
	case sequenceRule:
		r.live = !slices.ContainsFunc(r.parts, isDead)
	case bytesRule:
		r.live = r.automaton.distance[0] < unbounded
	case stringRule:
		r.live = r.isViable(0, 0)
	case arrayRule:
		listed := min(r.least, len(r.parts))
		r.live = r.least <= r.most && !slices.ContainsFunc(r.parts[:listed], isDead) && (listed == r.least || r.more.live)
	case objectRule:
		r.live = r.countMembers() && r.least <= r.most && r.hasRoom(0, 0)
	}
}

// countMembers reports whether the required ones can all be written.
func (r *Rule) countMembers() (possible bool) {
	possible = true
	r.requiredFrom, r.liveFrom = make([]int, len(r.parts)+1), make([]int, len(r.parts)+1)
	for i, member := range slices.Backward(r.parts) {
		r.requiredFrom[i], r.liveFrom[i] = r.requiredFrom[i+1], r.liveFrom[i+1]
		if r.required[i] {
			r.requiredFrom[i]++
			possible = possible && member.live
		}
		if member.live {
			r.liveFrom[i]++
		}
	}
	return possible
}

// hasRoom says that an object with so many members can reach a fitting number with the listed ones from next on.
func (r *Rule) hasRoom(next, count int) bool {
	return count+r.requiredFrom[next] <= r.most && (r.more.live || count+r.liveFrom[next] >= r.least)
}

// isViable says that a string can be finished from a state, after so many characters.
func (r *Rule) isViable(state int32, count int) bool {
	if count < len(r.canFinish) {
		return r.canFinish[count][state]
	}
	distance := int(r.automaton.distance[state])
	return r.least <= r.most && distance < unbounded && distance <= r.most-count
}

// counted stops counting where it no longer matters, so that states recur.
func (r *Rule) counted(count int) int32 {
	if r.most == unbounded {
		count = min(count, max(r.least, len(r.parts), 1))
	}
	return int32(count)
}
