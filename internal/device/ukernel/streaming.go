package ukernel

// streams is how many panels a streaming tile reads at once.
const streams = 4

// streamingTiles are Wide tiles for a core that reads several streams of memory faster than one.
type streamingTiles struct {
	formats map[Format]TileFunc
	// These go with the storedTiles of the same names.
	q4, q4Halves, q6Halves, q8Halves TileFunc
}

// withStreams returns the entry with a streaming tile for single rows, or with no Wide tile for nil.
func (e Entry) withStreams(tile TileFunc) *Entry {
	e.Wide, e.WidePanels = tile, streams
	if tile == nil {
		e.WidePanels = 0
	}
	return &e
}

// WaysToRead are a selected table's entries for float32 under any tuning, which differ in how a single row reads memory.
func (t *Table) WaysToRead() []*Entry {
	ways := []*Entry{t.untuned.Entry(F32)}
	streaming := t.untuned.streaming.formats[F32]
	if streaming != nil {
		ways = append(ways, ways[0].withStreams(streaming))
	}
	return ways
}
