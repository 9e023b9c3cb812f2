package generate

import (
	"cmp"
	"context"
	"slices"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/tensor"
)

// batch is one forward pass.
type batch struct {
	jobs    []*job
	spans   []kv.Span
	tokens  []int // the spans' tokens
	outputs int
	logits  []float32
}

func (b *batch) reset() {
	clear(b.jobs)
	b.jobs, b.spans, b.tokens, b.outputs = b.jobs[:0], b.spans[:0], slices.Grow(b.tokens[:0], MaxBatchTokens), 0
}

// step runs one forward pass over the active jobs.
func (l *Loop) step(ctx context.Context) {
	defer l.update()
	l.gather()
	b := &l.batch
	if len(b.spans) == 0 {
		return
	}
	b.logits = slices.Grow(b.logits[:0], b.outputs*l.Vocabulary)[:b.outputs*l.Vocabulary]
	logits := tensor.Matrix{Data: b.logits, Rows: b.outputs, Cols: l.Vocabulary, Stride: l.Vocabulary}
	err := l.Decoder.Forward(ctx, b.spans, logits)
	row := 0
	for i, span := range b.spans {
		if err != nil {
			b.jobs[i].fail(cmp.Or(b.jobs[i].call.ctx.Err(), err))
		} else if span.Outputs > 0 {
			l.deliver(b.jobs[i], span, logits.SliceRows(row, row+span.Outputs))
		}
		row += span.Outputs
	}
}

// include adds a job's next tokens to the batch, and a draft of what may follow its last.
func (l *Loop) include(j *job, count int, draft []int) {
	err := l.reserve(j.cache, count+len(draft))
	if err != nil {
		j.fail(err)
		return
	}
	b := &l.batch
	start := len(b.tokens)
	b.tokens = append(b.tokens, j.tokens[j.cache.Len():][:count]...)
	b.tokens = append(b.tokens, draft...)
	span := kv.Span{Cache: j.cache, Tokens: b.tokens[start:]}
	if count == j.uncomputed() {
		span.Outputs = 1 + len(draft)
	}
	b.jobs, b.spans = append(b.jobs, j), append(b.spans, span)
	b.outputs += span.Outputs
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
