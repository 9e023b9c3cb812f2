package grammar

import "slices"

// multiples tells which numbers of an automaton have a divisor. States for the remainders would grow with it, so the
// remainder is in the thread. A nil one has every number.
type multiples struct {
	divisor int64
	// counts marks the states whose next digit is part of the remainder, and is not a zero past the divisor's places.
	counts  []bool
	endings [][]ending
}

// ending is the ways to finish a number with so many more digits, short of so many of the divisor's places. Between
// bounds they are consecutive: so many, from a first. The first and the scale, 10^digits, are modulo the divisor.
type ending struct {
	digits, placesShort int32
	first, many, scale  int32
	// factor is what the digits must be a multiple of, as the missing places are zeros.
	factor int32
}

func newMultiples(b *budget, n numbers, a *automaton, states []numberState) *multiples {
	m := &multiples{divisor: int64(n.divisor), counts: make([]bool, len(states)), endings: make([][]ending, len(states))}
	// Every edge adds a character, and the states are in the order of the fewest that reach them.
	for from, s := range slices.Backward(states) {
		m.counts[from] = s.part <= inWhole || s.places < n.places
		if a.distance[from] == 0 {
			short := n.places - s.places
			m.endings[from] = []ending{{placesShort: int32(short), many: 1, scale: 1, factor: int32(coarsen(n.divisor, short))}}
		}
		for _, e := range a.edges[from] {
			for character := e.lo; character <= e.hi; character++ {
				b.spend(1 + len(m.endings[e.to])/4)
				m.addEndings(from, character, e.to)
			}
		}
		b.spend(len(m.endings[from]))
	}
	return m
}

// addEndings is given a state's characters in order. What it gives the start is never used, as that has both signs.
func (m *multiples) addEndings(from int, character rune, to int32) {
	for _, e := range m.endings[to] {
		if m.isCounted(int32(from), character) {
			e.digits++
			e.first = int32((int64(character-'0')*int64(e.scale) + int64(e.first)) % m.divisor)
			e.scale = int32(10 * int64(e.scale) % m.divisor)
		}
		endings := m.endings[from]
		at := slices.IndexFunc(endings, func(own ending) bool { return own.digits == e.digits && own.placesShort == e.placesShort })
		switch {
		case at < 0:
			m.endings[from] = append(endings, e)
		case m.isCounted(int32(from), character):
			endings[at].many = min(endings[at].many+e.many, int32(m.divisor))
		}
	}
}

func (m *multiples) isCounted(from int32, character rune) bool {
	return character >= '0' && m.counts[from]
}

func (e ending) hasMultiple(remainder int32) bool {
	first := (int64(remainder)*int64(e.scale) + int64(e.first)) % int64(e.factor)
	return first == 0 || int32(first)+e.many > e.factor
}

// after gives the remainder along an edge, and says whether a multiple can still come of it.
func (m *multiples) after(from, remainder int32, character rune, to int32) (next int32, isViable bool) {
	if m == nil {
		return 0, true
	}
	if m.isCounted(from, character) {
		remainder = int32((10*int64(remainder) + int64(character-'0')) % m.divisor)
	}
	return remainder, slices.ContainsFunc(m.endings[to], func(e ending) bool { return e.hasMultiple(remainder) })
}

// isOne says that a number that ends in an accepting state is a multiple.
func (m *multiples) isOne(state, remainder int32) bool {
	return m == nil || m.endings[state][0].hasMultiple(remainder)
}

func (m *multiples) canGoOn(a *automaton, state, remainder int32) bool {
	for _, e := range a.edges[state] {
		for character := e.lo; character <= e.hi; character++ {
			_, isViable := m.after(state, remainder, character, e.to)
			if isViable {
				return true
			}
		}
	}
	return false
}
