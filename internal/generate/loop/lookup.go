package loop

import "context"

// lookup is a drafter that finds the text's end earlier in it, and repeats what followed there. Checking a guess costs
// a row in the next pass, so it guesses little on a short match, and asks for longer matches after guesses have failed.
type lookup struct{ wariness int }

const (
	shortestMatch = 3
	longestMatch  = 12
	maxWariness   = 6
)

func (d *lookup) draft(_ context.Context, j *job, limit int) []int {
	return d.continuation(j.tokens, limit)
}

func (*lookup) release() bool { return false }

// continuation follows the longest match, and of those the latest.
func (d *lookup) continuation(text []int, limit int) []int {
	match, after := 0, 0
	for end := len(text) - 1; end > 0 && match < longestMatch; end-- {
		n := 0
		for n < min(end, longestMatch) && text[end-1-n] == text[len(text)-1-n] {
			n++
		}
		if n > match {
			match, after = n, end
		}
	}
	if match < shortestMatch+d.wariness {
		return nil
	}
	if match < longestMatch {
		limit = min(limit, match-1)
	}
	return text[after:min(after+limit, len(text))]
}

func (d *lookup) learn(accepted int) {
	if accepted == 0 {
		d.wariness = min(d.wariness+1, maxWariness)
	} else {
		d.wariness = max(d.wariness-accepted/2, 0)
	}
}
