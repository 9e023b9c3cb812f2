package kv

import (
	"context"
	"slices"
)

// slack is how far a window can always go back, as it does after a wrong guess.
const slack = 64

// pageRun is a text's keys and values, from the pages that have been freed behind its window on.
type pageRun struct {
	Lane
	pool  *Pool
	freed int
	pages []*page
}

// Page is the number of the page with this index of a layer's keys and values, and the layer's place among those in it.
func (c *Cache) Page(layer, index int) (number, place int) {
	at := c.pool.places[layer]
	run := c.lanes[at.lane].(*pageRun)
	return run.pages[index-run.freed].number, at.layer
}

// firstPage is the first that a token at a position sees.
func (r *pageRun) firstPage(position int) int {
	if r.Window == 0 {
		return 0
	}
	return max(position-r.Window+1, 0) / PageTokens
}

func (r *pageRun) reserve(ctx context.Context, from, to int, _ Returns) error {
	next := from/PageTokens - r.freed
	if next < len(r.pages) && r.pages[next].users > 1 {
		err := r.unshare(ctx, next)
		if err != nil {
			return err
		}
	}
	for r.freed+len(r.pages) < Pages(to) {
		pg, err := r.pool.take(ctx, r.Lane)
		if err != nil {
			return err
		}
		r.pages = append(r.pages, pg)
	}
	return nil
}

func (r *pageRun) unshare(ctx context.Context, index int) error {
	own, err := r.pool.take(ctx, r.Lane)
	if err != nil {
		return err
	}
	err = r.pool.storage.Copy(ctx, own.number, r.pages[index].number)
	if err != nil {
		r.pool.release(own)
		return err
	}
	r.pool.release(r.pages[index])
	r.pages[index] = own
	return nil
}

func (r *pageRun) advance(to int) {
	behind := max(r.firstPage(to-slack)-r.freed, 0)
	r.release(0, behind)
	r.freed += behind
}

func (r *pageRun) release(lo, hi int) {
	for _, pg := range r.pages[lo:hi] {
		r.pool.release(pg)
	}
	r.pages = slices.Delete(r.pages, lo, hi)
}

func (r *pageRun) resumePoint(length int) int {
	if r.firstPage(length) < r.freed {
		return 0
	}
	return length
}

func (r *pageRun) truncate(length int) {
	r.freed = min(r.freed, Pages(length))
	r.release(Pages(length)-r.freed, len(r.pages))
}

func (r *pageRun) rest(length int) { r.truncate(length) }

func (r *pageRun) fork(length int) laneState {
	fork := *r
	fork.freed = min(r.freed, Pages(length))
	fork.pages = slices.Clone(r.pages[:Pages(length)-fork.freed])
	for _, pg := range fork.pages {
		pg.users++
	}
	return &fork
}

func (r *pageRun) bytes() int64 { return int64(len(r.pages)) * r.PageBytes }
