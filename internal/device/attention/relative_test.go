package attention

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

func TestRelativeTermsEqualFloat64(t *testing.T) {
	const heads, dim, bucketCount, scale = 2, 12, 150, 0.4
	random := rand.New(rand.NewPCG(3, 4))
	noise := func(rows, cols int) tensor.Matrix {
		m := tensor.NewMatrix(rows, cols)
		for i := range m.Data {
			m.Data[i] = float32(random.NormFloat64())
		}
		return m
	}
	tokens := func() tensor.Matrix { return noise(testLength, heads*dim) }
	o := Operands{Out: tokens(), Q: tokens(), K: tokens(), V: tokens()}
	biases, queries, keys := noise(bucketCount, heads), noise(bucketCount, heads*dim), noise(bucketCount, heads*dim)
	buckets := make([]int, 2*testLength-1)
	for i := range buckets {
		buckets[i] = bucketCount - 1 - i*bucketCount/len(buckets)
	}
	product := func(x, y []float32, head int) (sum float64) {
		for d := head * dim; d < (head+1)*dim; d++ {
			sum += scale * float64(x[d]) * float64(y[d])
		}
		return sum
	}
	want := func(r Rules, token, head int) float64 {
		var mixed, total float64
		for other := max(token-r.Window+1, 0); other < min(token+r.Window, testLength); other++ {
			query, key, bucket := o.Q.Row(token), o.K.Row(other), buckets[other-token+testLength-1]
			term := float64(biases.Row(bucket)[head])
			if r.Relative[0].biases == nil {
				term = product(query, keys.Row(bucket), head) + product(queries.Row(bucket), key, head)
			}
			weight := math.Exp(product(query, key, head) + term)
			mixed, total = mixed+weight*float64(o.V.Row(other)[head*dim]), total+weight
		}
		return mixed / total
	}

	for _, variant := range []kernels.Variant{kernels.Scalar, kernels.MatmulOptOMP} {
		k := newKernel(t, Shape{Heads: heads, KVHeads: heads, Dim: dim}, tensor.F32, variant)
		withBiases, withVectors := k.NewBiases(buckets, biases.Data), k.NewVectors(buckets, queries, keys, scale)
		for i, r := range []Rules{{Relative: withBiases, Window: 999}, {Relative: withVectors, Window: 999}, {Relative: withVectors, Window: 9}} {
			r.Scale = scale
			k.Whole(o, r, []kv.Span{{Tokens: make([]int, testLength)}})
			for token := 0; token < testLength; token += 13 {
				head := token % heads
				got := float64(o.Out.Row(token)[head*dim])
				if expected := want(r, token, head); !(math.Abs(got-expected) < 1e-5) {
					t.Fatalf("%v, rules %d, token %d: got %v, want %v", variant, i, token, got, expected)
				}
			}
		}
	}
}
