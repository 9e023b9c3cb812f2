package machine

import (
	"context"
	"sync"
)

// Turns lets so many work at once as it has room for, which bounds their memory. The others wait in order.
type Turns chan struct{}

// Await returns once it is the caller's turn. The caller may call end more than once.
func (t Turns) Await(ctx context.Context) (end func(), err error) {
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
