package server

import (
	"context"
	"sync"
)

// turns lets so many work at once as it has room for. The others wait in order.
type turns chan struct{}

// await returns once it is the caller's turn. The caller may call end more than once.
func (t turns) await(ctx context.Context) (end func(), err error) {
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Work is light, medium or heavy by the memory that it may take. Up to the first size, it never waits.
const lightBytes, mediumBytes, heavyBytes = 4 << 20, 16 << 20, 64 << 20

// lanes have work wait its turn before it takes memory, but only behind work of about its own size.
type lanes struct{ light, medium, heavy turns }

func newLanes() lanes {
	return lanes{light: make(turns, 4), medium: make(turns, 2), heavy: make(turns, 1)}
}

func (l lanes) await(ctx context.Context, bytes int) (end func(), err error) {
	switch {
	case bytes > heavyBytes:
		return l.heavy.await(ctx)
	case bytes > mediumBytes:
		return l.medium.await(ctx)
	case bytes > lightBytes:
		return l.light.await(ctx)
	}
	return func() {}, nil
}
