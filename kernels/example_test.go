package kernels_test

import (
	"fmt"
	"log"

	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

func Example() {
	backend, err := kernels.New(kernels.Config{Variant: kernels.MatmulOpt})
	if err != nil {
		log.Fatal(err)
	}
	a := tensor.Matrix{Data: []float32{1, 2, 3, 4}, Rows: 2, Cols: 2, Stride: 2}
	out := tensor.NewMatrix(2, 2)
	err = backend.BatchMatMul(kernels.Product{Out: out, A: a, B: a})
	fmt.Println(out.Data, err)
	// Output: [7 10 15 22] <nil>
}
