package kv

import "slices"

const (
	// MaxSpan is the most tokens that a cache grows by at once.
	MaxSpan = 512
	// slack is how far a windowed cache can always go back, as it does after a wrong guess.
	slack = 64
)

// Layout sorts a model's layers into lanes, which have pages of their own. A lane's layers have one window, so its
// pages can be freed once they lie behind that.
type Layout struct {
	lanes  []lane
	places []place // of each layer
}

// lane has a window of 0 if its layers see the whole text.
type lane struct{ window, layers int }

type place struct{ lane, layer int }

// NewLayout takes each layer's window, or 0 for none.
func NewLayout(windows ...int) Layout {
	var l Layout
	for _, window := range windows {
		i := slices.IndexFunc(l.lanes, func(other lane) bool { return other.window == window })
		if i < 0 {
			i, l.lanes = len(l.lanes), append(l.lanes, lane{window: window})
		}
		l.places = append(l.places, place{i, l.lanes[i].layers})
		l.lanes[i].layers++
	}
	return l
}

// Size is the most room that a cache takes on its way to a length. All sizes count a page once for each of its layers.
func (l Layout) Size(length int) (size int) {
	for _, lane := range l.lanes {
		pages := Pages(length)
		if lane.window > 0 {
			pages = min(pages, Pages(lane.window+slack+MaxSpan)+1)
		}
		size += pages * lane.layers
	}
	return size
}

// firstPage is the first that a token at a position sees.
func (l lane) firstPage(position int) int {
	if l.window == 0 {
		return 0
	}
	return max(position-l.window+1, 0) / PageTokens
}
