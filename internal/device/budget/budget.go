// Package budget shares an engine's memory between its models' weights and the states of their texts. Start at [Budget.Claim].
package budget

import (
	"fmt"
	"math"
	"sync"

	"github.com/infer/infer/internal/machine"
)

// Budget is safe for concurrent use. Weights come first, and states may take what they leave.
type Budget struct {
	limit int64
	free  func() (bytes int64, known bool)

	mu sync.Mutex
	// models is what they take. The machine does not yet count the part of it that is still loading.
	models, loading   int64
	states, stateRoom int64
	// leastState is what the shortest text of the most demanding model takes. States always have room for that.
	leastState int64
}

// New takes a limit, or 0 for none but the machine's, and what tells how much more that, or its container, can give.
func New(limit int64, free func() (bytes int64, known bool)) *Budget {
	if limit == 0 {
		limit = math.MaxInt64
	}
	b := &Budget{limit: limit, free: free}
	b.stateRoom = b.stateRoomBeside(0)
	return b
}

// rooms is what is left for more weights and all states, under the limit and on the machine.
func (b *Budget) rooms() (underLimit, onMachine int64) {
	free, known := b.free()
	if !known {
		return b.limit - b.models, math.MaxInt64
	}
	return b.limit - b.models, free + b.states - b.loading
}

// stateRoomBeside leaves a quarter of the machine's free memory to other uses.
func (b *Budget) stateRoomBeside(weights int64) int64 {
	underLimit, onMachine := b.rooms()
	return max(min(underLimit-weights, (onMachine-weights)/4*3), b.leastState)
}

// Need is what a model asks for.
type Need struct {
	Weights int64
	// LeastState is what its shortest text takes.
	LeastState int64
}

// Shortage is why a model does not fit.
type Shortage struct {
	Needed, Left int64
	// IsByLimit says that the machine has more.
	IsByLimit bool
}

func (s *Shortage) String() string {
	left := "is available"
	if s.IsByLimit {
		left = "of the memory allowed is left"
	}
	return fmt.Sprintf("needs about %s, and %s %s", machine.FormatBytes(s.Needed), machine.FormatBytes(max(s.Left, 0)), left)
}

// Check says how much states could take if a model were added, or why it cannot be.
func (b *Budget) Check(need Need) (stateRoom int64, shortage *Shortage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.check(need)
}

func (b *Budget) check(need Need) (stateRoom int64, shortage *Shortage) {
	underLimit, onMachine := b.rooms()
	needed := need.Weights + max(need.LeastState, b.leastState)
	if needed > min(underLimit, onMachine) {
		return 0, &Shortage{Needed: needed, Left: min(underLimit, onMachine), IsByLimit: underLimit < onMachine}
	}
	return max(b.stateRoomBeside(need.Weights), need.LeastState), nil
}

// Claim is a model's share.
type Claim struct {
	budget         *Budget
	bytes, loading int64
}

// Claim sets memory aside for a model that is about to load. States may then be over their room, until some are returned.
func (b *Budget) Claim(need Need) (*Claim, *Shortage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, shortage := b.check(need)
	if shortage != nil {
		return nil, shortage
	}
	b.leastState = max(b.leastState, need.LeastState)
	c := &Claim{budget: b}
	c.change(need.Weights, need.Weights)
	return c, nil
}

// Settle says what the model really takes: once it has loaded, and 0 once it is freed.
func (c *Claim) Settle(bytes int64) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.change(bytes, 0)
}

func (c *Claim) change(bytes, loading int64) {
	b := c.budget
	b.models += bytes - c.bytes
	b.loading += loading - c.loading
	c.bytes, c.loading = bytes, loading
	b.stateRoom = b.stateRoomBeside(0)
}

// States returns what they take, and the most that they may.
func (b *Budget) States() (used, room int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.states, b.stateRoom
}

// TakeState reports whether there was room.
func (b *Budget) TakeState(bytes int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.states+bytes > b.stateRoom {
		return false
	}
	b.states += bytes
	return true
}

// ReturnState undoes TakeState.
func (b *Budget) ReturnState(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.states -= bytes
}
