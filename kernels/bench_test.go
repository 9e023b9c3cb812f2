package kernels

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/tensor"
	"github.com/infer/infer/weights"
)

// BenchmarkLinear cycles through more weights than any cache holds, as a model does.
func BenchmarkLinear(b *testing.B) {
	formats := []struct {
		name      string
		stored    tensor.DType
		precision Precision
	}{{"f32", tensor.F32, Exact}, {"f16", tensor.F16, Exact}, {"bf16", tensor.BF16, Exact}, {"dot", tensor.BF16, BF16}, {"q8", tensor.BF16, Q8}, {"q4", tensor.BF16, Q4}}
	for _, isa := range ukernel.ISAs() {
		for _, format := range formats {
			for _, shape := range [][2]int{{5632, 2048}, {2048, 5632}, {1536, 576}, {3072, 768}, {1536, 384}} {
				b.Run(fmt.Sprintf("%s/%s/%dx%d", isa.Name, format.name, shape[0], shape[1]), func(b *testing.B) {
					if isa.Table == nil {
						b.Skip(isa.Reason)
					}
					benchmarkLinear(b, newBackend(b, Config{ISA: isa.Name, Precision: format.precision}, 0), format.stored, shape[0], shape[1])
				})
			}
		}
	}
}

func benchmarkLinear(b *testing.B, backend *Backend, stored tensor.DType, outputs, inputs int) {
	store := backend.NewStore()
	defer store.Close()
	source, err := weights.Random(stored, 1).Tensor("weight", outputs, inputs)
	var layers []*Weights
	for total := 0; total < 400<<20 && err == nil; total += len(layers[0].panels.Data) {
		var w *Weights
		w, err = store.Pack(tensor.Linear{Weight: source})
		layers = append(layers, w)
	}
	if err != nil {
		b.Fatal(err)
	}
	for _, rows := range []int{1, 4, 8, 40, 128, 512} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 1))
			p := Product{A: randomMatrix(random, rows, inputs, 16, 1), Out: randomMatrix(random, rows, outputs, 16, 1)}
			for i := 0; b.Loop(); i++ {
				p.Weights = layers[i%len(layers)]
				if err := backend.BatchMatMul(p); err != nil {
					b.Fatal(err)
				}
			}
			flops, bytes := p.Weights.Cost()
			nanoseconds := float64(b.Elapsed()) / float64(b.N)
			b.ReportMetric(float64(rows*flops)/nanoseconds, "GFLOP/s")
			b.ReportMetric(float64(bytes)/nanoseconds, "GB/s")
		})
	}
}
