package attention

import (
	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/tensor"
)

// Relative is terms of the scores that depend on the bucket of a key's offset from its query. It is for a kernel
// whose heads share no keys.
type Relative []relativeHead

// relativeHead has either biases, or a query and a key for each bucket.
type relativeHead struct {
	// These have an entry for each offset, with that of 0 in the middle.
	buckets []int
	biases  []float32

	queries tensor.Matrix // scaled as the tokens' are
	keys    []byte        // as the method arranges them
}

// fromQuery is the part of a list by offset that has an entry for each position, as the query at one sees them.
func fromQuery[T int | float32](byOffset []T, query int) []T { return byOffset[len(byOffset)/2-query:] }

// NewBiases adds a number for each bucket and head. buckets has an entry for each offset, with that of 0 in the middle.
func (k *Kernel) NewBiases(buckets []int, biases []float32) Relative {
	heads := make(Relative, k.Heads)
	for head := range heads {
		heads[head].biases = make([]float32, len(buckets))
		for offset, bucket := range buckets {
			heads[head].biases[offset] = biases[bucket*k.Heads+head]
		}
	}
	return heads
}

// NewVectors adds the scaled products of each token's query and key with a bucket's key and query. These have a row for
// each bucket, with the heads side by side. The buckets must go one way as the offset grows.
func (k *Kernel) NewVectors(buckets []int, queries, keys tensor.Matrix, scale float32) Relative {
	heads := make(Relative, k.Heads)
	for head := range heads {
		lo, hi := head*k.Dim, (head+1)*k.Dim
		scaled := tensor.NewMatrix(queries.Rows, k.Dim)
		for bucket := range queries.Rows {
			k.math.Scale(scaled.Row(bucket), queries.Row(bucket)[lo:hi], scale)
		}
		heads[head] = relativeHead{buckets: buckets, queries: scaled, keys: k.whole.arrange(keys.SliceCols(lo, hi))}
	}
	return heads
}

func (s scalar) arrange(keys tensor.Matrix) (rows []byte) {
	for i := range keys.Rows {
		rows = tensor.F32.Append(rows, keys.Row(i))
	}
	return rows
}

// relativeTerm is what the worker's query i adds to its score for the key at a position.
func (s scalar) relativeTerm(w *worker, i, position int, key []float32) float32 {
	r := w.relative
	if r.biases != nil {
		return fromQuery(r.biases, w.position+i)[position]
	}
	bucket := fromQuery(r.buckets, w.position+i)[position]
	return dot(w.queries.Row(i), offheap.AsFloat32s(r.keys)[bucket*s.dim:][:s.dim]) + dot(r.queries.Row(bucket), key)
}

func (t tiled) arrange(keys tensor.Matrix) []byte {
	cols := t.entry.Cols()
	panels := make([]float32, (keys.Rows+cols-1)/cols*cols*t.Dim)
	for row := 0; row < keys.Rows; row += cols {
		part := keys.SliceRows(row, min(row+cols, keys.Rows))
		t.entry.Pack(offheap.AsBytes(panels[row*t.Dim:]), ukernel.RowsOf(part), t.Dim, nil)
	}
	return offheap.AsBytes(panels)
}

// addRelative adds to the scores of count queries for so many keys, which begin at the position start.
func (t tiled) addRelative(w *worker, count, start, positions int, keys []byte) {
	r := w.relative
	if r.biases != nil {
		for i := range count {
			scores := w.scores.Row(i)[:positions]
			t.table.Add(scores, scores, fromQuery(r.biases, w.position+i)[start:])
		}
		return
	}
	first := t.meetBuckets(w, count, start, positions, keys)
	ofKeys, stride := w.keysByBucket.Data, w.keysByBucket.Stride
	for i := range count {
		scores, ofQuery := w.scores.Row(i)[:positions], w.queriesByBucket.Row(i)
		for j, bucket := range fromQuery(r.buckets, w.position+i)[start:][:positions] {
			scores[j] += ofQuery[bucket-first] + ofKeys[(bucket-first)*stride+j]
		}
	}
}

// meetBuckets multiplies those queries and keys with the buckets that lie between them, and returns the first bucket
// of both products.
func (t tiled) meetBuckets(w *worker, count, start, positions int, keys []byte) (first int) {
	r, p, cols := w.relative, &w.product, t.entry.Cols()
	if w.keysByBucket.Rows < r.queries.Rows {
		w.queriesByBucket = scratch(maxQueries, r.queries.Rows+kv.ValueAlignment)
		w.keysByBucket = scratch(r.queries.Rows, kv.PageTokens)
	}
	farthestBack := fromQuery(r.buckets, w.position+count-1)[start]
	farthestOn := fromQuery(r.buckets, w.position)[start+positions-1]
	lo, hi := min(farthestBack, farthestOn), max(farthestBack, farthestOn)+1
	first = lo / cols * cols

	p.Depth, p.Accumulate = t.Dim, false
	p.A, p.B = ukernel.RowsOf(r.queries.SliceRows(lo, hi)), t.panels(keys, t.Dim, positions)
	p.C = w.keysByBucket.SliceRows(lo-first, hi-first)
	t.entry.Multiply(p)

	p.A, p.B = ukernel.RowsOf(w.queries.SliceRows(0, count)), t.panels(r.keys[4*first*t.Dim:], t.Dim, hi-first)
	p.C = w.queriesByBucket
	t.entry.Multiply(p)
	return first
}
