package grammar

import (
	"math"
	"slices"
)

// nodesPerStep is how many nodes of a trie are tried in the time of one step of a thread.
const nodesPerStep = 16

// maskWork is the next token's mask, as far as it is worked out.
type maskWork struct {
	isBegun bool
	mask    []uint64
	err     error
	// The nodes of the first trie before at have been tried, and path has the states on the way there.
	tries []trie
	at    int
	path  []*state
	// visited counts nodes, and work the steps of threads.
	visited, work int
}

// Prepare works on the next mask for about so many steps, of a tenth of a microsecond each, and says whether it is
// ready. The next call goes on from there. How the work is split changes nothing in the result.
func (m *Matcher) Prepare(work int) (ready bool) {
	w := &m.next
	m.hasMasked = true
	if m.state().mask != nil {
		return true
	}
	if !w.isBegun {
		m.beginMask()
	}
	for len(w.tries) > 0 && work > 0 {
		work -= m.walk(min(work, maxTokenWork))
		if w.work > maxTokenWork || m.isOverrun {
			w.tries, w.err = nil, ErrAmbiguous
		} else if w.at == len(w.tries[0]) {
			m.endTrie()
		}
	}
	return len(w.tries) == 0
}

// Allowed has a bit for each token that can come next. It is the matcher's own, and holds until the text grows.
func (m *Matcher) Allowed() ([]uint64, error) {
	m.Prepare(math.MaxInt)
	switch {
	case m.current.mask != nil:
		return m.current.mask, nil
	case m.next.err != nil:
		return nil, m.next.err
	}
	return m.next.mask, nil
}

func (m *Matcher) beginMask() {
	w, v := &m.next, m.vocabulary
	room, isAll := m.current.plainRoom()
	*w = maskWork{isBegun: true, mask: append(w.mask[:0], v.plainUpTo[room]...), tries: []trie{v.other, v.plain}, path: w.path}
	if isAll {
		w.tries = w.tries[:1]
	}
	if w.path == nil {
		w.path = make([]*state, v.longest+1)
	}
	w.path[0] = m.current
	for _, id := range v.endTokens {
		if m.MayEnd() {
			allow(w.mask, int32(id))
		}
	}
}

func (m *Matcher) endTrie() {
	const worthKeeping = 1000 // nodes
	w := &m.next
	w.tries, w.at = w.tries[1:], 0
	switch {
	case len(w.tries) > 0:
	case !slices.ContainsFunc(w.mask, func(word uint64) bool { return word != 0 }):
		w.err = ErrUnspellable
	case w.visited > worthKeeping:
		m.current.mask = slices.Clone(w.mask)
		m.bytes += 8 * len(w.mask)
	}
}

// walk goes on through the trie at hand until it has spent about so many steps, and says how many it did.
func (m *Matcher) walk(steps int) (spent int) {
	w := &m.next
	nodes, path, mask, i, visited := w.tries[0], w.path, w.mask, w.at, 0
	m.work = 0
	for most := steps * nodesPerStep; i < len(nodes) && visited < most; visited++ {
		n := &nodes[i]
		if path[n.depth].next[n.b] == unknown {
			m.makeRoom(path[:n.depth+1])
			m.current = path[0]
			m.learn(path[n.depth], n.b)
			most = (steps - m.work) * nodesPerStep
		}
		next := path[n.depth].next[n.b]
		if next == dead {
			i += int(n.size)
			continue
		}
		if n.token >= 0 {
			allow(mask, n.token)
		}
		path[n.depth+1] = m.all[next]
		i++
	}
	w.at, w.visited, w.work = i, w.visited+visited, w.work+m.work
	return m.work + visited/nodesPerStep
}
