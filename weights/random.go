package weights

import (
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/infer/infer/tensor"
)

// The pools' lengths are prime, so that the rows of a matrix all start at different places.
const (
	smallPoolLen = 1_048_573
	gainPoolLen  = 16_381
)

// Random is a Source with every name and shape, for timing a model without its files. Values are about
// normal with deviation 0.02, around 1 for vectors whose names end in "weight" (the gains of norms) and
// around 0 otherwise. They repeat from a small pool, and are the same on every platform.
func Random(dtype tensor.DType, seed uint64) Source {
	generator := rand.NewPCG(seed, 0)
	return random{
		dtype: dtype,
		small: dtype.Append(nil, noise(generator, smallPoolLen, 0)),
		gains: dtype.Append(nil, noise(generator, gainPoolLen, 1)),
	}
}

// noise sums four uniform integers for each value. Unlike a logarithm, that gives the same bits everywhere.
func noise(generator *rand.PCG, n int, mean float32) []float32 {
	const sumMean, sumDeviation = 2 * 0xffff, 37837.2
	values := make([]float32, n)
	for i := range values {
		bits := generator.Uint64()
		sum := int32(bits&0xffff + bits>>16&0xffff + bits>>32&0xffff + bits>>48)
		// The outer conversion keeps the compiler from fusing the multiplication with the addition.
		values[i] = mean + float32(float32(sum-sumMean)*(0.02/sumDeviation))
	}
	return values
}

type random struct {
	dtype        tensor.DType
	small, gains []byte
}

func (random) Has(string) bool { return true }

func (r random) Tensor(name string, shape ...int) (tensor.Tensor, error) {
	if slices.ContainsFunc(shape, func(size int) bool { return size < 0 }) {
		return tensor.Tensor{}, fmt.Errorf("tensor %q cannot have the shape %v", name, shape)
	}
	pool := r.small
	if len(shape) == 1 && strings.HasSuffix(name, "weight") {
		pool = r.gains
	}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	width := int64(r.dtype.Size())
	t := tensor.Tensor{DType: r.dtype, Shape: slices.Clone(shape)}
	t.Data = io.NewSectionReader(cycle(pool), int64(hash.Sum32())*width, int64(t.Len())*width)
	return t, nil
}

// cycle reads as its bytes repeated without end.
type cycle []byte

func (c cycle) ReadAt(p []byte, offset int64) (int, error) {
	n := copy(p, c[offset%int64(len(c)):])
	for n < len(p) {
		n += copy(p[n:], c)
	}
	return n, nil
}
