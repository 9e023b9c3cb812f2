package generate

import "strings"

// stopper passes text on until a stop string, holding back whatever might turn out to begin one.
type stopper struct {
	stops []string
	held  string
}

// add returns the text that is now safe to show, and whether a stop string has ended it.
func (s *stopper) add(text string) (safe string, stopped bool) {
	text = s.held + text
	cut := len(text)
	for _, stop := range s.stops {
		if at := strings.Index(text, stop); at >= 0 {
			cut, stopped = min(cut, at), true
		}
	}
	if stopped {
		s.held = ""
		return text[:cut], true
	}
	for _, stop := range s.stops {
		for at := max(len(text)-len(stop)+1, 0); at < cut; at++ {
			if strings.HasPrefix(stop, text[at:]) {
				cut = at
			}
		}
	}
	s.held = text[cut:]
	return text[:cut], false
}
