package grammar

import (
	"maps"
	"unsafe"
)

// maxRuleBytes limits the memory that a compiler's rules keep, which each request that is being answered may hold.
const maxRuleBytes = 8 << 20

// leastBytes is what a loose tool may keep however much the others do.
const leastBytes = 16 << 10

// checkSize refuses a rule that keeps too much. A loose tool leaves half of what is left to the others.
func (c *Compiler) checkSize(top *Rule) {
	counted := maps.Clone(c.counted)
	room, bytes := maxRuleBytes-c.kept, top.bytes(counted)
	if c.level != exact {
		room = max(room/2, leastBytes)
	}
	if bytes > room {
		refuse("it is over the limit of %d MiB once compiled: make it smaller, or write what recurs once, with $ref", maxRuleBytes>>20)
	}
	c.kept, c.counted = c.kept+bytes, counted
}

// bytes is about the memory of a rule and all its parts, but for the automata that are counted. It adds the others to those.
func (r *Rule) bytes(counted map[*automaton]bool) (bytes int) {
	rules := map[*Rule]bool{nil: true}
	for pending := []*Rule{r}; len(pending) > 0; {
		r, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if rules[r] {
			continue
		}
		bytes += r.ownBytes()
		if r.automaton != nil && !counted[r.automaton] {
			bytes += r.automaton.bytes() + r.multiples.bytes()
		}
		rules[r], counted[r.automaton] = true, true
		pending = append(append(pending, r.parts...), r.more)
	}
	return bytes
}

func sliceBytes[T any](s []T) int { return cap(s) * int(unsafe.Sizeof(*new(T))) }

func (r *Rule) ownBytes() int {
	bytes := int(unsafe.Sizeof(*r)) + sliceBytes(r.parts) + sliceBytes(r.literals) + sliceBytes(r.canFinish)
	for _, literal := range r.literals {
		bytes += len(literal)
	}
	if r.members != nil {
		bytes += int(unsafe.Sizeof(members{})+unsafe.Sizeof(memberSet{})) + r.members.names.ownBytes() + r.members.taken.bytes()
		for _, needs := range r.members.needs {
			bytes += 2 * (int(unsafe.Sizeof(needs)) + sliceBytes(needs)) // and neededBy
		}
	}
	return bytes
}

func (a *automaton) bytes() int {
	bytes := sliceBytes(a.edges) + sliceBytes(a.distance) + sliceBytes(a.takesPlain)
	for _, edges := range a.edges {
		bytes += sliceBytes(edges)
	}
	return bytes
}

func (t *nameTree) bytes() int {
	if t == nil {
		return 0
	}
	bytes := int(unsafe.Sizeof(*t)) + sliceBytes(t.branches)
	for _, branch := range t.branches {
		bytes += branch.rest.bytes()
	}
	return bytes
}

func (m *multiples) bytes() int {
	if m == nil {
		return 0
	}
	bytes := sliceBytes(m.counts) + sliceBytes(m.endings)
	for _, endings := range m.endings {
		bytes += sliceBytes(endings)
	}
	return bytes
}
