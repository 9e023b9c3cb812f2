package attention

import (
	"context"
	"math"
	"slices"

	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/offheap"
)

// Pages is a kv.Storage in the host's memory. A page has a part for each layer of its lane. A released page goes straight
// back to the system. The zero value is empty.
type Pages struct{ pages []page }

type page struct {
	memory    offheap.Arena
	data      []byte // nil while the number is free
	partBytes int
}

// Take makes a page.
func (p *Pages) Take(_ context.Context, lane kv.Lane) (number int, err error) {
	number = slices.IndexFunc(p.pages, func(pg page) bool { return pg.data == nil })
	if number < 0 {
		number, p.pages = len(p.pages), append(p.pages, page{})
	}
	pg := &p.pages[number]
	pg.partBytes = int(lane.PageBytes) / lane.Layers
	pg.data, err = pg.memory.Bytes(int(lane.PageBytes))
	pg.memory.Finish()
	return number, err
}

// Copy fills a page from another.
func (p *Pages) Copy(_ context.Context, dst, src int) error {
	copy(p.pages[dst].data, p.pages[src].data)
	return nil
}

// MaxPages is more than any memory holds.
func (p *Pages) MaxPages(kv.Lane) int { return math.MaxInt32 }

// Release frees a page.
func (p *Pages) Release(number int) {
	_ = p.pages[number].memory.Free() // unmapping our own whole mapping cannot fail
	p.pages[number] = page{}
}

// Part is a layer's, by its place in the lane.
func (p *Pages) Part(number, place int) []byte {
	pg := &p.pages[number]
	return pg.data[place*pg.partBytes:][:pg.partBytes]
}

// block is what a page of a task's cache has for its head.
func (k *Kernel) block(t *task, index int) []byte {
	part := k.pages.Part(t.cache.Page(k.Layer, index))
	size := len(part) / k.KVHeads
	return part[t.head*size:][:size]
}
