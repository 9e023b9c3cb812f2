package generate

// drafter guesses what comes next by finding the text's end earlier in it, and repeating what followed there.
// Checking a guess costs a row in the next pass, so it guesses little on a short match, and asks for longer matches
// after guesses have failed.
type drafter struct{ wariness int }

const (
	shortestMatch = 3
	longestMatch  = 12
	maxWariness   = 6
)

func (d *drafter) draft(tokens []int, limit int) []int {
	match, after := 0, 0
	for end := len(tokens) - 1; end > 0 && match < longestMatch && limit > 0; end-- {
		n := 0
		for n < min(end, longestMatch) && tokens[end-1-n] == tokens[len(tokens)-1-n] {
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
	return tokens[after:min(after+limit, len(tokens))]
}

// learn takes the outcome of a draft.
func (d *drafter) learn(accepted int) {
	if accepted == 0 {
		d.wariness = min(d.wariness+1, maxWariness)
	} else {
		d.wariness = max(d.wariness-accepted/2, 0)
	}
}
