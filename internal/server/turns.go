package server

import (
	"context"

	"github.com/infer/infer/internal/machine"
)

// Work is light, medium or heavy by the memory that it may take. Up to the first size, it never waits.
const lightBytes, mediumBytes, heavyBytes = 4 << 20, 16 << 20, 64 << 20

// lanes have work wait its turn before it takes memory, but only behind work of about its own size.
type lanes struct{ light, medium, heavy machine.Turns }

func newLanes() lanes {
	return lanes{light: make(machine.Turns, 4), medium: make(machine.Turns, 2), heavy: make(machine.Turns, 1)}
}

func (l lanes) await(ctx context.Context, bytes int) (end func(), err error) {
	switch {
	case bytes > heavyBytes:
		return l.heavy.Await(ctx)
	case bytes > mediumBytes:
		return l.medium.Await(ctx)
	case bytes > lightBytes:
		return l.light.Await(ctx)
	}
	return func() {}, nil
}
