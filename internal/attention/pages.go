package attention

import (
	"slices"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/offheap"
)

// Pages is a kv.Storage in the host's memory. A page has a block for each layer and key-value head, which the kernel
// lays out. A released page goes straight back to the system.
type Pages struct {
	shape Shape
	pages []page
}

type page struct {
	memory offheap.Arena
	data   []float32 // nil while the number is free
}

// NewPages returns an empty storage.
func NewPages(shape Shape) *Pages { return &Pages{shape: shape} }

// Take makes a page.
func (p *Pages) Take(layers int) (number int, err error) {
	number = slices.IndexFunc(p.pages, func(pg page) bool { return pg.data == nil })
	if number < 0 {
		number, p.pages = len(p.pages), append(p.pages, page{})
	}
	pg := &p.pages[number]
	pg.data, err = pg.memory.Float32s(layers * p.shape.KVHeads * p.shape.BlockLen())
	pg.memory.Finish()
	return number, err
}

// Copy fills a page from another.
func (p *Pages) Copy(dst, src int) { copy(p.pages[dst].data, p.pages[src].data) }

// Release frees a page.
func (p *Pages) Release(number int) {
	_ = p.pages[number].memory.Free() // unmapping our own whole mapping cannot fail
	p.pages[number] = page{}
}

// block is one head's part of a cache's page.
func (p *Pages) block(cache *kv.Cache, index, layer, head int) []float32 {
	size := p.shape.BlockLen()
	number, place := cache.Page(layer, index)
	return p.pages[number].data[(place*p.shape.KVHeads+head)*size:][:size]
}
