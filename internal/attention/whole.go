package attention

import (
	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/parallel"
)

// Whole is attention within whole texts, with no cache. It returns the pairs of a token and a position that it sees.
func (k *Kernel) Whole(operands Operands, rules Rules, spans []kv.Span) (pairs int) {
	k.Operands, k.Rules, k.tasks = operands, rules, k.tasks[:0]
	row := 0
	for _, span := range spans {
		length := len(span.Tokens)
		for head := range k.KVHeads {
			k.tasks = append(k.tasks, task{head: head, row: row, hi: length})
		}
		row, pairs = row+length, pairs+k.pairs(0, length)
	}
	k.team.For(len(k.tasks), parallel.Clauses{Serial: k.serial}, k.wholeBody)
	return pairs
}

// wholeTasks lay each head's keys and values out in the thread's own blocks, where they stay in the cache.
func (k *Kernel) wholeTasks(thread, lo, hi int) {
	w := k.workers.At(thread)
	for i := lo; i < hi; i++ {
		t, length := &k.tasks[i], k.tasks[i].hi
		size := kv.Pages(length) * k.BlockLen()
		if len(w.own) < size {
			w.own = make([]float32, size)
		}
		w.blocks = w.blocks[:0]
		for page := range kv.Pages(length) {
			w.blocks = append(w.blocks, w.own[page*k.BlockLen():][:k.BlockLen()])
			k.store(w.blocks[page], t, page*kv.PageTokens, min((page+1)*kv.PageTokens, length))
		}
		if i+1 < len(k.tasks) {
			k.prefetchOperands(&k.tasks[i+1])
		}
		for query, queries := 0, length*k.group; query < queries; query += maxQueries {
			end := min(query+maxQueries, queries)
			k.look(w, t, query, end, length)
			k.attend(w, t, query, end)
		}
	}
}

func (k *Kernel) prefetchOperands(t *task) {
	ukernel.Prefetch(k.kvHead(k.K, t, 0, t.hi))
	ukernel.Prefetch(k.kvHead(k.V, t, 0, t.hi))
	ukernel.Prefetch(k.queryHeads(k.Q, t, 0, t.hi*k.group))
}
