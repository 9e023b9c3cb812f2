package tokenizer

import "fmt"

// behavior says what becomes of the delimiters that a text is split at.
type behavior string

const (
	removed            behavior = "Removed"
	isolated           behavior = "Isolated"
	contiguous         behavior = "Contiguous"
	mergedWithPrevious behavior = "MergedWithPrevious"
	mergedWithNext     behavior = "MergedWithNext"
)

func (b behavior) check() error {
	switch b {
	case removed, isolated, contiguous, mergedWithPrevious, mergedWithNext:
		return nil
	}
	return fmt.Errorf("behavior %q is %w", b, errUnsupported)
}

// joins reports whether a part stays in one piece with the part before it.
func (b behavior) joins(afterDelimiter, isDelimiter bool) bool {
	switch b {
	case contiguous:
		return afterDelimiter == isDelimiter
	case mergedWithPrevious:
		return !afterDelimiter && isDelimiter
	case mergedWithNext:
		return afterDelimiter && !isDelimiter
	}
	return false
}

type splitter struct {
	delimiter pattern
	behavior  behavior
	invert    bool // the delimiters are what lies between the matches
}

func isolate(p pattern) preTokenizer { return splitter{p, isolated, false}.split }

func (s splitter) split(t text, emit func(text)) error {
	var piece struct {
		start, end      int
		endsInDelimiter bool
	}
	finishPiece := func() {
		if piece.start < piece.end && (!piece.endsInDelimiter || s.behavior != removed) {
			emit(t.slice(piece.start, piece.end))
		}
		piece.start = piece.end
	}
	addPart := func(end int, isDelimiter bool) {
		if !s.behavior.joins(piece.endsInDelimiter, isDelimiter) {
			finishPiece()
		}
		piece.end, piece.endsInDelimiter = end, isDelimiter
	}
	err := s.delimiter(t.s, func(start, end int) {
		if piece.end < start {
			addPart(start, s.invert)
		}
		addPart(end, !s.invert)
	})
	if piece.end < len(t.s) {
		addPart(len(t.s), s.invert)
	}
	finishPiece()
	return err
}
