//go:build ignore

// This is the program that kernel_cost.py traces. It computes each product between two calls of mark, and names it.
package main

import (
	"bytes"
	"fmt"
	"log"
	"runtime"
	"runtime/debug"

	"github.com/infer/infer/kernels"
	"github.com/infer/infer/tensor"
)

type shape struct{ rows, depth, cols int }

var formats = []struct {
	name      string
	dtype     tensor.DType
	precision kernels.Precision
}{
	{"BF16", tensor.BF16, kernels.Exact},
	{"F16", tensor.F16, kernels.Exact},
	{"F32", tensor.F32, kernels.Exact},
	{"q8", tensor.BF16, kernels.Q8},
	{"q4", tensor.BF16, kernels.Q4},
}

//go:noinline
func mark() {}

// Only the first thread is counted, and by the start of main the scheduler may have moved to another.
func init() { runtime.LockOSThread() }

func main() {
	debug.SetGCPercent(-1)
	for _, s := range []shape{{40, 256, 256}, {1, 2048, 64}} {
		for _, format := range formats {
			for _, config := range []kernels.Config{
				{Variant: kernels.Scalar},
				{Variant: kernels.MatmulOpt, ISA: "generic"},
				{Variant: kernels.MatmulOpt, ISA: "rvv"},
			} {
				config.Precision = format.precision
				if err := multiply(config, format.dtype, s); err != nil {
					log.Fatal(err)
				}
			}
			fmt.Printf("%d×%d · %[2]d×%d\t%v\n", s.rows, s.depth, s.cols, format.name)
		}
	}
}

func multiply(config kernels.Config, dtype tensor.DType, s shape) error {
	backend, err := kernels.New(config)
	if err != nil {
		return err
	}
	store := backend.NewStore()
	defer store.Close()
	stored := bytes.Repeat(dtype.Append(nil, []float32{0.5}), s.cols*s.depth)
	weight := tensor.Tensor{DType: dtype, Shape: []int{s.cols, s.depth}, Data: bytes.NewReader(stored)}
	weights, err := store.Pack(tensor.Linear{Weight: weight})
	if err != nil {
		return err
	}
	product := kernels.Product{Out: tensor.NewMatrix(s.rows, s.cols), A: tensor.NewMatrix(s.rows, s.depth), Weights: weights}
	if err := backend.BatchMatMul(product); err != nil { // the first call allocates scratch
		return err
	}
	mark()
	defer mark()
	return backend.BatchMatMul(product)
}
