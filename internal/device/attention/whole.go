package attention

import (
	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/parallel"
)

// Whole is attention within whole texts, with no cache. It returns the pairs of a token and a position that it sees.
func (k *Kernel) Whole(operands Operands, rules Rules, spans []kv.Span) (pairs int) {
	k.Operands, k.Rules, k.method, k.tasks = operands, rules, k.whole, k.tasks[:0]
	row := 0
	for _, span := range spans {
		length := len(span.Tokens)
		k.addQueries(task{row: row, length: length}, length, k.partsOfAHead(len(spans)))
		row, pairs = row+length, pairs+k.pairs(0, length)
	}
	k.team.For(len(k.tasks), parallel.Clauses{Threads: k.threads}, k.wholeBody)
	return pairs
}

// partsOfAHead is 1 unless the heads are too few to share out evenly, since each part lays out all the keys again.
func (k *Kernel) partsOfAHead(texts int) int {
	heads := texts * k.KVHeads
	if heads%k.threads == 0 {
		return 1
	}
	return (3*k.threads + heads - 1) / heads
}

// wholeTasks lay each head's keys and values out in the thread's own blocks, where they stay in the cache.
func (k *Kernel) wholeTasks(thread, lo, hi int) {
	w := k.workers.At(thread)
	for i := lo; i < hi; i++ {
		t := &k.tasks[i]
		if i == lo || t.lo == 0 {
			k.layOut(w, t)
		}
		if i+1 < len(k.tasks) {
			k.prefetchOperands(&k.tasks[i+1])
		}
		queries := t.hi - t.lo
		parts := (queries + maxQueries - 1) / maxQueries
		for part := range parts {
			k.attend(w, t, t.lo+part*queries/parts, t.lo+(part+1)*queries/parts)
		}
	}
}

func (k *Kernel) layOut(w *worker, t *task) {
	blockLen := kv.BlockLen(k.Dim)
	size := kv.Pages(t.length) * blockLen
	if len(w.own) < size {
		w.own = make([]float32, size)
	}
	w.blocks = w.blocks[:0]
	for page := range kv.Pages(t.length) {
		w.blocks = append(w.blocks, offheap.AsBytes(w.own[page*blockLen:][:blockLen]))
		k.store(w, w.blocks[page], t, page*kv.PageTokens, min((page+1)*kv.PageTokens, t.length))
	}
}

func (k *Kernel) prefetchOperands(t *task) {
	if t.length > 2*kv.PageTokens {
		return // they would leave the cache before their turn
	}
	ukernel.Prefetch(k.kvHead(k.K, t, 0, t.length))
	ukernel.Prefetch(k.kvHead(k.V, t, 0, t.length))
	ukernel.Prefetch(k.queryHeads(k.Q, t, t.lo, t.hi))
}
