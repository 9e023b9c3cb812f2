package kv

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
)

// ledger is a Storage whose pages hold a token for each layer and position.
type ledger struct {
	pages [][][PageTokens]int
	live  int
}

func (l *ledger) Take(_ context.Context, layers int) (int, error) {
	l.pages = append(l.pages, make([][PageTokens]int, layers))
	l.live += layers
	return len(l.pages) - 1, nil
}

func (l *ledger) Copy(_ context.Context, dst, src int) error {
	copy(l.pages[dst], l.pages[src])
	return nil
}

func (l *ledger) MaxPages() int { return 1000 }

func (l *ledger) Release(number int) {
	l.live -= len(l.pages[number])
	l.pages[number] = nil
}

func (l *ledger) slot(c *Cache, layer, position int) *int {
	number, place := c.Page(layer, position/PageTokens)
	return &l.pages[number][place][position%PageTokens]
}

func TestFiveWindowedLayersInSixTakeUnderThreeTenthsOfTheCache(t *testing.T) {
	const length = 8192
	layout, full := NewLayout(512, 512, 512, 512, 512, 0), NewLayout(make([]int, 6)...).Size(length)
	for _, span := range []int{1, 96, 511, MaxSpan} {
		storage, peak := &ledger{}, 0
		cache := NewPool(storage, layout, full).NewCache()
		for cache.Len() < length {
			count := min(span, length-cache.Len())
			err := cache.Reserve(t.Context(), count)
			if err != nil {
				t.Fatal(err)
			}
			peak = max(peak, storage.live)
			cache.Advance(count)
		}
		if peak > layout.Size(length) || 10*layout.Size(length) >= 3*full {
			t.Errorf("spans of %d took %d, and were promised %d of %d", span, peak, layout.Size(length), full)
		}
	}
}

// Caches grow, go back and fork at random, and each token must find in its window what its own text wrote there.
func TestEveryTokenSeesItsOwnText(t *testing.T) {
	windows := []int{1, 0, 100, 300, 100}
	random, storage := rand.New(rand.NewPCG(1, 2)), &ledger{}
	pool := NewPool(storage, NewLayout(windows...), 1<<20)
	caches, texts := []*Cache{pool.NewCache(), pool.NewCache(), pool.NewCache()}, make([][]int, 3)
	for range 3000 {
		i, other := random.IntN(3), random.IntN(3)
		back := random.IntN([]int{slack + 1, 600}[random.IntN(2)])
		kept := max(len(texts[other])-back, 0)
		switch {
		case random.IntN(4) > 0:
		case i == other:
			caches[i].Truncate(kept)
			texts[i] = texts[i][:caches[i].Len()]
		case caches[other].CanResume(kept):
			caches[i].Truncate(0)
			caches[i], texts[i] = caches[other].Fork(kept), slices.Clone(texts[other][:kept])
		}

		cache, start, count := caches[i], len(texts[i]), 1+random.IntN([]int{9, MaxSpan}[random.IntN(2)])
		err := cache.Reserve(t.Context(), count)
		if err != nil {
			t.Fatal(err)
		}
		for range count {
			texts[i] = append(texts[i], random.Int())
		}
		for layer, window := range windows {
			for position := start; position < start+count; position++ {
				*storage.slot(cache, layer, position) = texts[i][position] + layer
			}
			for position := start - 1; position >= 0 && (window == 0 || start-position < window); position -= 1 + position%7 {
				if *storage.slot(cache, layer, position) != texts[i][position]+layer {
					t.Fatalf("layer %d has another text's position %d", layer, position)
				}
			}
		}
		cache.Advance(count)
		if !cache.CanResume(cache.Len() - min(count, slack)) {
			t.Fatal("the cache cannot take back its last tokens")
		}
	}
	for _, cache := range caches {
		cache.Truncate(0)
	}
	if storage.live != 0 || pool.Used() != 0 {
		t.Errorf("%d and %d are left", storage.live, pool.Used())
	}
}
