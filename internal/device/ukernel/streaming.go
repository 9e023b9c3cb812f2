package ukernel

// streams is how many panels a streaming tile reads at once.
const streams = 4

// withStreams returns the entry with a Wide tile for a core that reads several streams of memory faster than one.
func (e Entry) withStreams(tile TileFunc) *Entry {
	e.Wide, e.WidePanels = tile, streams
	return &e
}

// WaysToRead are a selected table's entries for float32 under any tuning, which differ in how a single row reads memory.
func (t *Table) WaysToRead() []*Entry {
	ways := []*Entry{t.untuned.Entry(F32)}
	streaming := t.untuned.streaming[F32]
	if streaming != nil {
		ways = append(ways, ways[0].withStreams(streaming))
	}
	return ways
}
