package generate

import (
	"slices"
	"time"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/tensor"
)

const (
	// MaxActive is the most texts in progress at once. Others wait, in order.
	MaxActive = 32
	// sharedBatchTokens bounds a pass in which a text is being decoded, so that a long prompt does not stall it.
	sharedBatchTokens = 96
	// draftRows bounds the rows of a pass that guesses may bring it to. Beyond that, rows are no longer nearly free.
	draftRows = 16
)

// batch is one forward pass.
type batch struct {
	jobs   []*job
	spans  []kv.Span
	tokens []int // the spans' tokens
	logits []float32
	wanted func() bool // anyListener, bound once
}

func (b *batch) anyListener() bool {
	return slices.ContainsFunc(b.jobs, func(j *job) bool { return j.ctx.Err() == nil })
}

// step runs one forward pass over all active jobs.
func (l *Loop) step() {
	l.retire()
	l.admit()
	b := &l.batch
	outputs := l.gather()
	b.logits = slices.Grow(b.logits[:0], outputs*l.Vocabulary)[:outputs*l.Vocabulary]
	logits := tensor.Matrix{Data: b.logits, Rows: outputs, Cols: l.Vocabulary, Stride: l.Vocabulary}
	if len(b.spans) > 0 && l.Decoder.Forward(b.spans, logits, b.wanted) {
		row := 0
		for i, span := range b.spans {
			if span.Outputs > 0 {
				l.deliver(b.jobs[i], span, logits.SliceRows(row, row+span.Outputs))
			}
			row += span.Outputs
		}
	}
	clear(b.jobs)
	l.retire()
}

// gather fills the batch: first a token of each text that is being decoded, then prompts as far as there is room.
func (l *Loop) gather() (outputs int) {
	b := &l.batch
	b.jobs, b.spans, b.tokens = b.jobs[:0], b.spans[:0], slices.Grow(b.tokens[:0], MaxBatchTokens)
	room, spare := MaxBatchTokens, draftRows-len(l.active)
	for _, j := range l.active {
		if !j.prefilling() {
			draft := j.drafter.draft(j.tokens, min(j.Speculate, spare, j.MaxTokens-j.Steps-1))
			outputs += l.include(j, j.tokens[len(j.tokens)-1:], draft, true)
			room, spare = sharedBatchTokens, spare-len(draft)
		}
	}
	for i, j := range l.active {
		if !j.prefilling() || len(b.tokens) >= room || j.cache == nil && awaitsPrefix(j, l.active[:i]) {
			continue
		}
		if j.cache == nil {
			j.cache, j.started = l.forkLongestPrefix(j.Prompt), time.Now()
			j.Cached = j.cache.Len()
		}
		rest := j.Prompt[j.cache.Len():]
		count := min(len(rest), room-len(b.tokens))
		outputs += l.include(j, rest[:count], nil, count == len(rest))
	}
	return outputs
}

// include adds a job's span to the batch, and returns the rows of logits that it needs.
func (l *Loop) include(j *job, tokens, draft []int, chooses bool) int {
	if err := l.reserve(j.cache, len(tokens)+len(draft)); err != nil {
		j.fail(err)
		return 0
	}
	b := &l.batch
	start := len(b.tokens)
	b.tokens = append(append(b.tokens, tokens...), draft...)
	span := kv.Span{Cache: j.cache, Tokens: b.tokens[start:]}
	if chooses {
		span.Outputs = 1 + len(draft)
	}
	b.jobs, b.spans = append(b.jobs, j), append(b.spans, span)
	return span.Outputs
}

// deliver chooses tokens row by row, as it would have without a draft, for as long as they are the draft's.
func (l *Loop) deliver(j *job, span kv.Span, logits tensor.Matrix) {
	draft := span.Tokens[len(span.Tokens)-span.Outputs+1:]
	j.Drafted += len(draft)
	accepted := 0
	for ; ; accepted, j.Accepted = accepted+1, j.Accepted+1 {
		j.advance(&l.sampler, logits.Row(accepted), l.EndTokens)
		if j.ended || accepted == len(draft) || j.tokens[len(j.tokens)-1] != draft[accepted] {
			break
		}
	}
	if len(draft) > 0 {
		j.drafter.learn(accepted)
		j.cache.Truncate(j.cache.Len() - len(draft) + accepted)
	}
}

// retire removes the jobs that have ended or lost their listeners.
func (l *Loop) retire() {
	l.active = slices.DeleteFunc(l.active, func(j *job) bool {
		over := j.ended || j.ctx.Err() != nil
		if over && j.cache != nil {
			l.keep(prefix{j.tokens[:j.cache.Len()], j.cache})
		}
		return over
	})
}

// admit starts waiting jobs while the pool could hold all active ones at their longest, so none runs out midway.
func (l *Loop) admit() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = slices.DeleteFunc(l.waiting, func(j *job) bool {
		if l.closed {
			j.fail(ErrClosed)
		}
		return l.closed || j.ctx.Err() != nil
	})
	promised := 0
	for _, j := range l.active {
		promised += j.pages()
	}
	for len(l.waiting) > 0 && len(l.active) < MaxActive {
		next := l.waiting[0]
		if promised += next.pages(); promised > l.Pool.Limit() && len(l.active) > 0 {
			return
		}
		l.active, l.waiting = append(l.active, next), slices.Delete(l.waiting, 0, 1)
	}
}
