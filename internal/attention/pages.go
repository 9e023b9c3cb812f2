package attention

import (
	"context"
	"math"
	"slices"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/tensor"
)

// Pages is a kv.Storage in the host's memory. A page has a block for each layer and key-value head, which the kernel
// lays out. A released page goes straight back to the system.
type Pages struct {
	heads, blockBytes int
	pages             []page
}

type page struct {
	memory offheap.Arena
	data   []byte // nil while the number is free
}

// NewPages returns an empty storage.
func NewPages(shape Shape, dtype tensor.DType) *Pages {
	return &Pages{heads: shape.KVHeads, blockBytes: shape.BlockLen() * dtype.Size()}
}

// Take makes a page.
func (p *Pages) Take(_ context.Context, layers int) (number int, err error) {
	number = slices.IndexFunc(p.pages, func(pg page) bool { return pg.data == nil })
	if number < 0 {
		number, p.pages = len(p.pages), append(p.pages, page{})
	}
	pg := &p.pages[number]
	pg.data, err = pg.memory.Bytes(layers * p.heads * p.blockBytes)
	pg.memory.Finish()
	return number, err
}

// Copy fills a page from another.
func (p *Pages) Copy(_ context.Context, dst, src int) error {
	copy(p.pages[dst].data, p.pages[src].data)
	return nil
}

// MaxPages is more than any memory holds.
func (p *Pages) MaxPages() int { return math.MaxInt32 }

// Release frees a page.
func (p *Pages) Release(number int) {
	_ = p.pages[number].memory.Free() // unmapping our own whole mapping cannot fail
	p.pages[number] = page{}
}

// block is one head's part of a cache's page.
func (p *Pages) block(cache *kv.Cache, index, layer, head int) []byte {
	number, place := cache.Page(layer, index)
	return p.pages[number].data[(place*p.heads+head)*p.blockBytes:][:p.blockBytes]
}
