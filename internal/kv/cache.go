package kv

import (
	"context"
	"slices"
)

// Cache is the keys and values of one sequence.
type Cache struct {
	pool   *Pool
	lanes  []pageRun
	length int
}

// pageRun is a lane's pages, from those that have been freed on.
type pageRun struct {
	freed int
	pages []*page
}

// NewCache returns an empty cache. Truncate(0) releases what it has taken.
func (p *Pool) NewCache() *Cache { return &Cache{pool: p, lanes: make([]pageRun, len(p.lanes))} }

// Len is the number of positions computed.
func (c *Cache) Len() int { return c.length }

// Size is the room that the cache takes.
func (c *Cache) Size() (size int) {
	for i, run := range c.lanes {
		size += len(run.pages) * c.pool.lanes[i].layers
	}
	return size
}

// Reserve makes room for n more positions, up to MaxSpan. A partly filled page that others share is copied first.
func (c *Cache) Reserve(ctx context.Context, n int) error {
	for i, lane := range c.pool.lanes {
		run := &c.lanes[i]
		next := c.length/PageTokens - run.freed
		if next < len(run.pages) && run.pages[next].users > 1 {
			own, err := c.pool.copy(ctx, run.pages[next])
			if err != nil {
				return err
			}
			c.pool.release(run.pages[next])
			run.pages[next] = own
		}
		for run.freed+len(run.pages) < Pages(c.length+n) {
			pg, err := c.pool.take(ctx, lane.layers)
			if err != nil {
				return err
			}
			run.pages = append(run.pages, pg)
		}
	}
	return nil
}

// Advance counts n reserved positions as filled, and frees the pages that now lie behind their windows.
func (c *Cache) Advance(n int) {
	c.length += n
	for i, lane := range c.pool.lanes {
		run := &c.lanes[i]
		behind := max(lane.firstPage(c.length-slack)-run.freed, 0)
		c.release(run, 0, behind)
		run.freed += behind
	}
}

func (c *Cache) release(run *pageRun, lo, hi int) {
	for _, pg := range run.pages[lo:hi] {
		c.pool.release(pg)
	}
	run.pages = slices.Delete(run.pages, lo, hi)
}

// CanResume reports whether a text could go on from its first n positions, with the pages that are left.
func (c *Cache) CanResume(n int) bool {
	for i, lane := range c.pool.lanes {
		if lane.firstPage(n) < c.lanes[i].freed {
			return false
		}
	}
	return true
}

// Truncate keeps the first n positions or, if it cannot resume from there, none.
func (c *Cache) Truncate(n int) {
	c.length = min(c.length, n)
	if !c.CanResume(c.length) {
		c.length = 0
	}
	for i := range c.lanes {
		run := &c.lanes[i]
		run.freed = min(run.freed, Pages(c.length))
		c.release(run, Pages(c.length)-run.freed, len(run.pages))
	}
}

// Fork returns a cache that starts with the first n positions of this one, which can resume from there, and shares their pages.
func (c *Cache) Fork(n int) *Cache {
	fork := c.pool.NewCache()
	fork.length = n
	for i, run := range c.lanes {
		fork.lanes[i] = pageRun{run.freed, slices.Clone(run.pages[:Pages(n)-run.freed])}
		for _, pg := range fork.lanes[i].pages {
			pg.users++
		}
	}
	return fork
}

// Page is the number of a layer's page with this index, and the layer's place among those in it.
func (c *Cache) Page(layer, index int) (number, place int) {
	at := c.pool.places[layer]
	run := &c.lanes[at.lane]
	return run.pages[index-run.freed].number, at.layer
}
