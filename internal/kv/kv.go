// Package kv is the decoder's memory of keys and values: pages from a bounded pool, taken as a sequence grows.
// It numbers and counts them; a device has their bytes. Nothing here is safe for concurrent use, except reading.
package kv

import (
	"context"
	"fmt"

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

// Storage has the bytes of pages, and knows their format. It may have to wait for its device.
type Storage interface {
	// Take makes a page for the keys and values of so many layers.
	Take(ctx context.Context, layers int) (number int, err error)
	Copy(ctx context.Context, dst, src int) error
	Release(number int)
	// MaxPages is the most that it can hold, however much memory there is.
	MaxPages() int
}

// Pool counts the room in use.
type Pool struct {
	Layout
	storage     Storage
	limit, used int
}

// NewPool returns a pool of up to a size, or of what the storage can hold.
func NewPool(storage Storage, layout Layout, limit int) *Pool {
	return &Pool{Layout: layout, storage: storage, limit: min(limit, storage.MaxPages()*len(layout.places))}
}

// Limit is the most room that can be in use.
func (p *Pool) Limit() int { return p.limit }

// Used is the room in use.
func (p *Pool) Used() int { return p.used }

type page struct{ number, layers, users int }

func (p *Pool) take(ctx context.Context, layers int) (*page, error) {
	if p.used+layers > p.limit {
		return nil, ErrFull
	}
	number, err := p.storage.Take(ctx, layers)
	if err != nil {
		return nil, err
	}
	p.used += layers
	return &page{number: number, layers: layers, users: 1}, nil
}

func (p *Pool) copy(ctx context.Context, original *page) (*page, error) {
	pg, err := p.take(ctx, original.layers)
	if err != nil {
		return nil, err
	}
	err = p.storage.Copy(ctx, pg.number, original.number)
	if err != nil {
		p.release(pg)
		return nil, err
	}
	return pg, nil
}

func (p *Pool) release(pg *page) {
	pg.users--
	if pg.users == 0 {
		p.used -= pg.layers
		p.storage.Release(pg.number)
	}
}

// Span is one sequence's part of a forward pass: tokens that follow those in its cache, with room reserved for them.
type Span struct {
	// Cache is nil for a whole text that will not be continued.
	Cache  *Cache
	Tokens []int
	// Outputs is how many of the last tokens need logits.
	Outputs int
	// TextLength counts the tokens of a text that goes on after these, in a later pass.
	TextLength int
}
