package loop

import (
	"slices"
	"strings"
)

// stopper passes text on until a stop string, holding back whatever might turn out to begin one.
type stopper struct {
	stops []string
	held  string
	// specials are where held spells out special tokens. They are never shown, and a stop string matches them only whole.
	specials []byteRange
}

type byteRange struct{ start, end int }

// add returns the text that is now safe to show, and whether a stop string has ended it.
func (s *stopper) add(text string) (safe string, stopped bool) {
	s.held += text
	cut := len(s.held)
	for at := len(s.held) - 1; at >= 0; at-- {
		if s.splitsSpecial(at) {
			continue
		}
		rest := s.held[at:]
		for _, stop := range s.stops {
			if strings.HasPrefix(rest, stop) && !s.splitsSpecial(at+len(stop)) {
				cut, stopped = at, true
			} else if !stopped && strings.HasPrefix(stop, rest) {
				cut = at
			}
		}
	}
	safe = s.release(cut)
	if stopped {
		s.flush()
	}
	return safe, stopped
}

// addSpecial is add for a special token, which counts only if a stop string has it.
func (s *stopper) addSpecial(spelling string) (safe string, stopped bool) {
	if !slices.ContainsFunc(s.stops, func(stop string) bool { return strings.Contains(stop, spelling) }) {
		return "", false
	}
	s.specials = append(s.specials, byteRange{len(s.held), len(s.held) + len(spelling)})
	return s.add(spelling)
}

func (s *stopper) splitsSpecial(at int) bool {
	return slices.ContainsFunc(s.specials, func(r byteRange) bool { return r.start < at && at < r.end })
}

// flush returns the text that was held back.
func (s *stopper) flush() string { return s.release(len(s.held)) }

// release takes bytes off the start of what is held, and returns those to show.
func (s *stopper) release(count int) string {
	shown := s.held[:count]
	s.held = s.held[count:]
	for i, r := range slices.Backward(s.specials) {
		s.specials[i] = byteRange{r.start - count, r.end - count}
		if r.end <= count {
			shown = shown[:r.start] + shown[r.end:]
			s.specials = slices.Delete(s.specials, i, i+1)
		}
	}
	return shown
}
