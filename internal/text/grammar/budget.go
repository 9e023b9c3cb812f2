package grammar

import "errors"

var errCancelled = errors.New("it is no longer wanted")

// Work is in steps that take about a tenth of a microsecond, and up to 50 bytes.
const quickWork, maxWork = 50_000, 2_000_000

// slowTurn holds a value while a compiler is past quickWork. So however many costly schemas come at once, they take one
// core and one compiler's memory, and the usual ones do not wait for them.
var slowTurn = make(chan struct{}, 1)

// budget is the work that a compiler has done, and on what. A nil one has no limit.
type budget struct {
	spent int
	// limit is on spent, for the work at hand.
	limit   int
	task    string
	hasTurn bool
	// Cancel, if not nil, ends a wait for other compilers once it is closed.
	Cancel <-chan struct{}
}

func (b *budget) spend(work int) {
	if b == nil {
		return
	}
	b.spent += work
	if b.spent > b.limit {
		b.spent = b.limit // the work is not done
		refuse("it is over the limit of %d steps to compile, at %s: make that simpler", maxWork, b.task)
	}
	if b.spent > quickWork && !b.hasTurn {
		b.takeTurn()
	}
}

// share limits the work at hand to half of what is left, so that one costly part leaves some for the others.
func (b *budget) share(atLeast int) { b.limit = b.spent + max((b.limit-b.spent)/2, atLeast) }

func (b *budget) takeTurn() {
	select {
	case slowTurn <- struct{}{}:
		b.hasTurn = true
	case <-b.Cancel:
		panic(refusal{errCancelled})
	}
}

func (b *budget) endTurn() {
	if b.hasTurn {
		<-slowTurn
		b.hasTurn = false
	}
}
