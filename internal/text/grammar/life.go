package grammar

import "slices"

func (r *Rule) checked() *Rule {
	r.checkLife()
	return r
}

func isLive(r *Rule) bool { return r.live }

func isDead(r *Rule) bool { return !r.live }

// checkLife goes by what is known of the parts so far.
func (r *Rule) checkLife() {
	switch r.kind {
	case choiceRule:
		r.live = slices.ContainsFunc(r.parts, isLive)
	case sequenceRule, otherRule:
		r.live = !slices.ContainsFunc(r.parts, isDead)
	case bytesRule:
		r.live = !r.automaton.isEmpty() && (r.multiples == nil || r.multiples.canGoOn(r.automaton, 0, 0))
	case stringRule:
		r.live = r.isViable(0, 0)
	case arrayRule:
		listed := min(r.least, len(r.parts))
		r.live = r.least <= r.most && !slices.ContainsFunc(r.parts[:listed], isDead) && (listed == r.least || r.more.live)
	case objectRule:
		r.live = r.checkMembers()
	}
}

// restsOn lists the rules whose life decides this one's.
func (r *Rule) restsOn() []*Rule {
	switch r.kind {
	case arrayRule:
		return append(slices.Clone(r.parts), r.more)
	case objectRule:
		return slices.Concat(r.parts, r.more.parts)
	}
	return slices.Clone(r.parts)
}

// findLive works upwards from the rules that are plainly live, in waves. It then drops the choices that are dead.
func (c *Compiler) findLive() {
	c.task = "its recursion"
	users := map[*Rule][]*Rule{}
	for _, r := range slices.Backward(c.made) {
		r.checkLife()
	}
	dead := slices.DeleteFunc(slices.Clone(c.made), isLive)
	for _, r := range dead {
		for _, part := range slices.DeleteFunc(r.restsOn(), isLive) {
			users[part] = append(users[part], r)
		}
	}
	for wave := dead; len(wave) > 0; {
		var next []*Rule
		isNext := map[*Rule]bool{}
		for _, r := range slices.DeleteFunc(wave, isLive) {
			c.spend(1 + len(r.parts)/16)
			r.checkLife()
			for _, user := range users[r] {
				if r.live && !isNext[user] {
					next, isNext[user] = append(next, user), true
				}
			}
		}
		wave = next
	}
	for _, r := range c.made {
		switch r.kind {
		case objectRule:
			r.checkMembers()
		case choiceRule:
			r.parts = slices.Clone(slices.DeleteFunc(r.parts, isDead))
		default:
		}
	}
}
