package generate

import (
	"errors"
	"slices"

	"github.com/infer/infer/internal/kv"
)

// prefix is computed tokens that a later prompt may start with.
type prefix struct {
	tokens []int
	cache  *kv.Cache
}

// minSharedTokens are computed about as fast as a page is copied.
const minSharedTokens = 8

func commonLength(a, b []int) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// forkLongestPrefix starts a cache from the finished or running text that has computed most of a prompt.
// The last token is always left to compute, for its logits.
func (l *Loop) forkLongestPrefix(prompt []int) *kv.Cache {
	best, longest := l.Pool.NewCache(), 0
	consider := func(tokens []int, cache *kv.Cache) {
		if n := commonLength(prompt[:len(prompt)-1], tokens); n > longest && n >= minSharedTokens {
			best, longest = cache, n
		}
	}
	for _, p := range l.idle {
		consider(p.tokens, p.cache)
	}
	for _, j := range l.active {
		if j.cache != nil {
			consider(j.tokens[:j.cache.Len()], j.cache)
		}
	}
	// A running text has already reserved its last page for this pass. It only writes beyond what the fork keeps,
	// and the fork copies that page before it writes.
	return best.Fork(longest)
}

// awaitsPrefix says that an earlier job is about to compute much of j's prompt, which j can then share.
func awaitsPrefix(j *job, earlier []*job) bool {
	const worthAPass = 32
	return slices.ContainsFunc(earlier, func(other *job) bool {
		return other.prefilling() && other.cache != nil && commonLength(j.Prompt, other.Prompt) >= other.cache.Len()+worthAPass
	})
}

// keep stores a finished text in place of those that it extends, and evicts the oldest beyond the limit.
func (l *Loop) keep(p prefix) {
	l.idle = slices.DeleteFunc(l.idle, func(old prefix) bool {
		extended := commonLength(old.tokens, p.tokens) == len(old.tokens)
		if extended {
			old.cache.Truncate(0)
		}
		return extended
	})
	p.cache.Truncate(len(p.tokens))
	l.idle = append(l.idle, p)
	for l.idlePages() > l.IdlePages {
		l.evict()
	}
}

func (l *Loop) idlePages() (pages int) {
	for _, p := range l.idle {
		pages += kv.Pages(len(p.tokens))
	}
	return pages
}

// evict frees the oldest finished text.
func (l *Loop) evict() {
	l.idle[0].cache.Truncate(0)
	l.idle = slices.Delete(l.idle, 0, 1)
}

// reserve makes room in a cache, at the cost of finished texts if need be.
func (l *Loop) reserve(cache *kv.Cache, tokens int) error {
	for {
		if err := cache.Reserve(tokens); !errors.Is(err, kv.ErrFull) || len(l.idle) == 0 {
			return err
		}
		l.evict()
	}
}
