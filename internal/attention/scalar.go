package attention

import (
	"math"
	"slices"

	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/tensor"
)

// scalar is attention as the paper has it, one query at a time. A block is rows of a key followed by its value.
type scalar struct{ dim int }

func (s scalar) keyAndValue(block []float32, slot int) (key, value []float32) {
	row := block[2*slot*s.dim:]
	return row[:s.dim], row[s.dim : 2*s.dim]
}

func (s scalar) store(block []float32, slot int, keys, values tensor.Matrix) {
	for i := range keys.Rows {
		key, value := s.keyAndValue(block, slot+i)
		copy(key, keys.Row(i))
		copy(value, values.Row(i))
	}
}

func (s scalar) attend(w *worker, count int) {
	for i := range count {
		query, mixed := w.queries.Row(i), w.mixed.Row(i)
		seen := w.sights[i]
		w.weights = w.weights[:0]
		for position := seen.first; position < seen.end; position++ {
			key, _ := s.keyAndValue(w.blocks[position/kv.PageTokens], position%kv.PageTokens)
			score := dot(query, key)
			if w.relative != nil {
				score += s.relativeTerm(w, i, position, key)
			}
			w.weights = append(w.weights, score)
		}
		peak := slices.Max(w.weights)
		clear(mixed)
		w.totals[i] = 0
		for offset, score := range w.weights {
			position := seen.first + offset
			_, value := s.keyAndValue(w.blocks[position/kv.PageTokens], position%kv.PageTokens)
			weight := float32(math.Exp(float64(score - peak)))
			for d := range value {
				mixed[d] += weight * value[d]
			}
			w.totals[i] += weight
		}
	}
}

func dot(x, y []float32) (sum float32) {
	for d := range y {
		sum += x[d] * y[d]
	}
	return sum
}
