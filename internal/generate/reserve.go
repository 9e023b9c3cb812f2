package generate

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/infer/infer/internal/kv"
)

// reserve makes room in a cache. If need be it takes pages from finished texts, then from those that have lost their
// places, and last from sequences that their owners have dropped.
func (l *Loop) reserve(ctx context.Context, cache *kv.Cache, tokens int) error {
	for {
		err := cache.Reserve(ctx, tokens)
		if !errors.Is(err, kv.ErrFull) {
			return err
		}
		if len(l.idle) > 0 {
			l.evict()
		} else if !l.evictPaused() && !l.collectSequences() {
			return err
		}
	}
}

// evictPaused frees the cache of a text that has no place in the pass, the newest first.
func (l *Loop) evictPaused() (found bool) {
	for _, c := range slices.Backward(l.calls) {
		for _, j := range slices.Backward(c.front()) {
			if !j.active && j.cache != nil {
				j.forget()
				return true
			}
		}
	}
	return false
}

// collectSequences runs the garbage collector, which does not see the pool filling, to learn which sequences are dropped.
func (l *Loop) collectSequences() (found bool) {
	before := len(l.sequences)
	if before > 0 {
		runtime.GC()
		l.trimSequences()
	}
	return len(l.sequences) < before
}
