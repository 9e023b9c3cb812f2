package weights

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/infer/infer/tensor"
)

func valuesOf(t *testing.T, source Source, name string, shape ...int) []float32 {
	t.Helper()
	stored, err := source.Tensor(name, shape...)
	if err != nil {
		t.Fatal(err)
	}
	values, err := stored.Float32s()
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestRandomValuesSuitTheirRoles(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.F32, tensor.F16, tensor.BF16} {
		source := Random(dtype, 1)
		for _, test := range []struct {
			name  string
			shape []int
			mean  float64
		}{{"up_proj.weight", []int{100, 100}, 0}, {"norm.weight", []int{10000}, 1}, {"dense.bias", []int{10000}, 0}} {
			var sum, squares float64
			for _, value := range valuesOf(t, source, test.name, test.shape...) {
				offset := float64(value) - test.mean
				sum, squares = sum+offset, squares+offset*offset
			}
			// Each bound is five standard errors or more.
			if bias, deviation := sum/10000, math.Sqrt(squares/10000); math.Abs(bias) > 0.001 || math.Abs(deviation-0.02) > 0.001 {
				t.Errorf("%v %s: mean %g, deviation %g", dtype, test.name, test.mean+bias, deviation)
			}
		}
	}
}

func TestRandomDependsOnSeedAndNameAlone(t *testing.T) {
	source := Random(tensor.F32, 1)
	values := valuesOf(t, source, "a", 8, 8)
	if slices.Equal(values, valuesOf(t, source, "b", 8, 8)) || slices.Equal(values, valuesOf(t, Random(tensor.F32, 2), "a", 8, 8)) {
		t.Error("another name or seed gave the same values")
	}
	// No reference exists for this sum. It was recorded on amd64, for other platforms to match.
	const recorded = 0x16f6879e
	values = append(values, valuesOf(t, source, "norm.weight", 4096)...)
	if sum := crc32.ChecksumIEEE(tensor.F32.Append(nil, values)); sum != recorded {
		t.Errorf("checksum %#x, want %#x", sum, recorded)
	}
}

func TestRandomReadsTheSameInAnyPieces(t *testing.T) {
	const size = 2 * 3 * gainPoolLen
	stored, err := Random(tensor.BF16, 1).Tensor("norm.weight", size/2)
	if err != nil {
		t.Fatal(err)
	}
	whole := make([]byte, size+1)
	if n, err := stored.Data.ReadAt(whole, 0); n != size || !errors.Is(err, io.EOF) {
		t.Fatalf("reading past the end gave %d, %v", n, err)
	}
	piece := make([]byte, 1001)
	for offset := 0; offset+len(piece) <= size; offset += len(piece) {
		if _, err := stored.Data.ReadAt(piece, int64(offset)); err != nil || !bytes.Equal(piece, whole[offset:][:len(piece)]) {
			t.Fatalf("the piece at %d differs (%v)", offset, err)
		}
	}
}
