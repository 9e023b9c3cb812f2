package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/internal/vulkan"
)

// pages is a kv.Storage on the device. A dispatch sees only one buffer, so each layer has one for all its pages. It grows
// as they are taken, and never shrinks.
type pages struct {
	*memory
	slotBytes int
	racks     map[int]*rack // by the layers of a page
	taken     []page        // by number
}

// rack is the buffers of so many layers, in each of which a page has the same slot.
type rack struct {
	layers []*vulkan.Buffer
	slots  int
	free   []int // the numbers of pages
}

type page struct {
	rack *rack
	slot int
}

func (m *memory) NewPages(heads nn.Heads) kv.Storage {
	slotBytes := kv.PageTokens * 2 * heads.KVHeads * roundUp(heads.Dim, 4) * m.host.CacheType.Size()
	m.pages = &pages{memory: m, slotBytes: slotBytes, racks: map[int]*rack{}}
	return m.pages
}

// MaxPages is the most that a layer's buffer can hold.
func (p *pages) MaxPages() int { return p.viewBytes / p.slotBytes }

func (p *pages) Take(ctx context.Context, layers int) (number int, err error) {
	if p.racks[layers] == nil {
		p.racks[layers] = &rack{layers: make([]*vulkan.Buffer, layers)}
	}
	r := p.racks[layers]
	if len(r.free) == 0 {
		err = p.prepareUnless(ctx, func() error { return p.grow(r) })
	}
	if err != nil {
		return 0, err
	}
	number, r.free = r.free[len(r.free)-1], r.free[:len(r.free)-1]
	return number, nil
}

// grow adds half as many slots again or, where memory is short, one.
func (p *pages) grow(r *rack) error {
	const leastSlots = 4
	if r.slots == p.MaxPages() {
		return kv.ErrFull
	}
	err := p.resize(r, min(max(r.slots*3/2, leastSlots), p.MaxPages()))
	if errors.Is(err, offheap.ErrNoMemory) {
		err = p.resize(r, r.slots+1)
	}
	if errors.Is(err, offheap.ErrNoMemory) {
		return fmt.Errorf("on the GPU, %w", kv.ErrFull)
	}
	return err
}

// resize replaces one buffer at a time. After an error some are larger than they need be.
func (p *pages) resize(r *rack, slots int) error {
	for i, old := range r.layers {
		buffer, err := p.newBuffer(slots * p.slotBytes)
		if err != nil {
			return err
		}
		if r.slots > 0 {
			p.vulkan.Copy(buffer.View, old.Slice(0, r.slots*p.slotBytes))
		}
		if !p.submit() {
			p.free(buffer)
			return p.err
		}
		p.free(old)
		r.layers[i] = buffer
	}
	for ; r.slots < slots; r.slots++ {
		r.free = slices.Insert(r.free, 0, len(p.taken))
		p.taken = append(p.taken, page{r, r.slots})
	}
	return nil
}

func (p *pages) Copy(ctx context.Context, dst, src int) error {
	return p.prepareUnless(ctx, func() error {
		for _, buffer := range p.taken[dst].rack.layers {
			p.vulkan.Copy(p.slot(buffer, dst), p.slot(buffer, src))
		}
		return nil
	})
}

func (p *pages) slot(buffer *vulkan.Buffer, number int) vulkan.View {
	start := p.taken[number].slot * p.slotBytes
	return buffer.Slice(start, start+p.slotBytes)
}

func (p *pages) Release(number int) {
	r := p.taken[number].rack
	r.free = append(r.free, number)
}

// find returns a layer's buffer, and the slot in it of a cache's page.
func (p *pages) find(cache *kv.Cache, layer, index int) (buffer vulkan.View, slot int) {
	number, place := cache.Page(layer, index)
	return p.taken[number].rack.layers[place].View, p.taken[number].slot
}
