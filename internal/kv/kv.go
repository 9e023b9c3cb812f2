// Package kv is the decoder's memory of keys and values: pages from a bounded pool, taken as a sequence grows.
// It numbers and counts them; a device has their bytes. Nothing here is safe for concurrent use, except reading.
package kv

import (
	"fmt"
	"slices"

	"github.com/infer/infer/internal/offheap"
)

// PageTokens is the positions in a page, and so in a block of the softmax.
const PageTokens = 128

// Pages is how many pages that many positions take.
func Pages(tokens int) int { return (tokens + PageTokens - 1) / PageTokens }

// Shape is what a page holds on the host: a block of float32 values for each layer and key-value head.
type Shape struct{ Layers, Heads, BlockLen int }

// PageBytes is the size of a page.
func (s Shape) PageBytes() int { return 4 * s.Layers * s.Heads * s.BlockLen }

// ErrFull says that the pool is at its limit.
var ErrFull = fmt.Errorf("%w for the KV cache: shorten the text, let go of other sequences, or free some memory", offheap.ErrNoMemory)

// Storage has the bytes of pages, and knows their format.
type Storage interface {
	// Take makes a page for the keys and values of so many layers.
	Take(layers int) (number int, err error)
	Copy(dst, src int)
	Release(number int)
}

// Pool counts the pages in use.
type Pool struct {
	storage             Storage
	layers, limit, used int
}

// NewPool returns a pool of at most limit pages.
func NewPool(storage Storage, layers, limit int) *Pool {
	return &Pool{storage: storage, layers: layers, limit: limit}
}

// Limit is the most pages that can be in use.
func (p *Pool) Limit() int { return p.limit }

// Used is the pages in use.
func (p *Pool) Used() int { return p.used }

type page struct{ number, users int }

func (p *Pool) take() (*page, error) {
	if p.used >= p.limit {
		return nil, ErrFull
	}
	number, err := p.storage.Take(p.layers)
	if err != nil {
		return nil, err
	}
	p.used++
	return &page{number: number, users: 1}, nil
}

func (p *Pool) release(pg *page) {
	pg.users--
	if pg.users == 0 {
		p.used--
		p.storage.Release(pg.number)
	}
}

// Cache is the keys and values of one sequence.
type Cache struct {
	pool   *Pool
	pages  []*page
	length int
}

// NewCache returns an empty cache. Truncate(0) releases what it has taken.
func (p *Pool) NewCache() *Cache { return &Cache{pool: p} }

// Len is the number of positions held.
func (c *Cache) Len() int { return c.length }

// Reserve makes room for n more positions. A partly filled page that others share is copied first.
func (c *Cache) Reserve(n int) error {
	if next := c.length / PageTokens; next < len(c.pages) && c.pages[next].users > 1 {
		own, err := c.pool.take()
		if err != nil {
			return err
		}
		c.pool.storage.Copy(own.number, c.pages[next].number)
		c.pool.release(c.pages[next])
		c.pages[next] = own
	}
	for len(c.pages) < Pages(c.length+n) {
		pg, err := c.pool.take()
		if err != nil {
			return err
		}
		c.pages = append(c.pages, pg)
	}
	return nil
}

// Advance counts n reserved positions as filled.
func (c *Cache) Advance(n int) { c.length += n }

// Truncate keeps the first n positions.
func (c *Cache) Truncate(n int) {
	c.length = min(c.length, n)
	keep := Pages(c.length)
	for _, pg := range c.pages[keep:] {
		c.pool.release(pg)
	}
	c.pages = slices.Delete(c.pages, keep, len(c.pages))
}

// Fork returns a cache that starts with the first n positions of this one, and shares their pages.
func (c *Cache) Fork(n int) *Cache {
	fork := &Cache{pool: c.pool, pages: slices.Clone(c.pages[:Pages(n)]), length: n}
	for _, pg := range fork.pages {
		pg.users++
	}
	return fork
}

// Page is the number of the page with this index.
func (c *Cache) Page(index int) int { return c.pages[index].number }

// Span is one sequence's part of a forward pass: tokens that follow those in its cache, with room reserved for them.
type Span struct {
	// Cache is nil for a whole text that will not be continued.
	Cache  *Cache
	Tokens []int
	// Outputs is how many of the last tokens need logits.
	Outputs int
}
