package attention

import (
	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/ukernel"
	"github.com/infer/infer/parallel"
)

// Cached stores each span's keys and values in its cache, and lets its tokens attend under causal rules.
// It returns the pairs of a token and a position that it sees, and the positions read.
func (k *Kernel) Cached(operands Operands, rules Rules, spans []kv.Span, pages *Pages) (pairs, positions int) {
	k.Operands, k.Rules, k.pages = operands, rules, pages
	k.storeSpans(spans)

	k.tasks = k.tasks[:0]
	row := 0
	for _, span := range spans {
		count, end := len(span.Tokens), span.Cache.Len()+len(span.Tokens)
		row += count
		if k.OutputsOnly {
			count = span.Outputs
		}
		if count > 0 {
			k.addQueries(task{cache: span.Cache, row: row - count, position: end - count}, count, len(spans))
			pairs, positions = pairs+k.pairs(end-count, end), positions+end-k.sight(end-count, end).first
		}
	}
	k.team.For(len(k.tasks), parallel.Clauses{Serial: k.serial}, k.cachedBody)
	return pairs, positions
}

func (k *Kernel) storeSpans(spans []kv.Span) {
	const fewTokens = 8 // stored sooner than another thread could start
	k.tasks = k.tasks[:0]
	row := 0
	for _, span := range spans {
		t := task{cache: span.Cache, row: row, position: span.Cache.Len()}
		for t.head = range k.KVHeads {
			for t.lo = 0; t.lo < len(span.Tokens); t.lo = t.hi {
				t.hi = min(t.lo+kv.PageTokens-(t.position+t.lo)%kv.PageTokens, len(span.Tokens))
				k.tasks = append(k.tasks, t)
			}
		}
		row += len(span.Tokens)
	}
	k.team.For(len(k.tasks), parallel.Clauses{Serial: k.serial || row < fewTokens}, k.storeBody)
}

func (k *Kernel) storeTasks(_, lo, hi int) {
	for i := lo; i < hi; i++ {
		t := &k.tasks[i]
		k.store(k.pages.block(t.cache, (t.position+t.lo)/kv.PageTokens, k.Layer, t.head), t, t.lo, t.hi)
	}
}

// addQueries cuts a sequence's queries into tasks. Heads that share keys stay together, to share one pass over
// them, unless that would leave threads without work.
func (k *Kernel) addQueries(t task, tokens, sequences int) {
	queries := tokens * k.group
	parts := min(max((queries+maxQueries-1)/maxQueries, k.team.Threads()/(sequences*k.KVHeads)), queries)
	for t.head = range k.KVHeads {
		for part := range parts {
			t.lo, t.hi = part*queries/parts, (part+1)*queries/parts
			k.tasks = append(k.tasks, t)
		}
	}
}

func (k *Kernel) cachedTasks(thread, lo, hi int) {
	w := k.workers.At(thread)
	for i := lo; i < hi; i++ {
		t := &k.tasks[i]
		firstPage, endPage := k.look(w, t, t.lo, t.hi, 0)
		w.blocks = append(w.blocks[:0], make([][]float32, firstPage)...)
		for page := firstPage; page < endPage; page++ {
			w.blocks = append(w.blocks, k.pages.block(t.cache, page, k.Layer, t.head))
		}
		if i+1 < len(k.tasks) {
			next := &k.tasks[i+1]
			ukernel.Prefetch(k.queryHeads(k.Q, next, next.lo, next.hi))
		}
		k.attend(w, t, t.lo, t.hi)
	}
}
