package loop

import "math/bits"

// adjust applies the rules that come before the sampler's.
func (j *job) adjust(logits []float32) error {
	for id, bias := range j.Bias {
		logits[id] += bias
	}
	for id, count := range j.written {
		logits[id] -= j.PresencePenalty + j.FrequencyPenalty*float32(count)
	}
	if j.Constraint == nil {
		return nil
	}
	allowed, err := j.Constraint.Allowed()
	for i, word := range allowed {
		for barred, lanes := ^word, logits[64*i:]; barred != 0 && bits.TrailingZeros64(barred) < len(lanes); barred &= barred - 1 {
			lanes[bits.TrailingZeros64(barred)] = -infinity
		}
	}
	return err
}

// isConstrained says that the text is now inside a schema, where stop strings do not apply.
func (j *job) isConstrained() bool { return j.Constraint != nil && !j.Constraint.IsFree() }

// constrain moves the constraint past a token, and notes the tokens that must follow.
func (j *job) constrain(token int) {
	if j.Constraint == nil {
		return
	}
	j.Constraint.Take(token) // it was allowed
	j.mask = maskProgress{}
	if len(j.forced) > 0 {
		j.forced = j.forced[1:]
	}
	if len(j.forced) == 0 {
		j.forced = j.Constraint.Forced()
	}
}

// skipAhead takes the forced tokens at once, so that one pass reads them all. If their logits are wanted, each has a
// step as any other token does.
func (j *job) skipAhead(endTokens []int) {
	for len(j.forced) > 0 && !j.ended && j.Logprobs == 0 && !j.KeepLogits {
		j.advance(choice{token: Candidate{ID: j.forced[0]}}, endTokens)
	}
}
