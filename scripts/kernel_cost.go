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

//go:noinline
func mark() {}

func main() {
	runtime.LockOSThread()
	debug.SetGCPercent(-1)
	for _, s := range []shape{{40, 256, 256}, {1, 2048, 64}} {
		for _, dtype := range []tensor.DType{tensor.BF16, tensor.F16, tensor.F32} {
			for _, config := range []kernels.Config{
				{Variant: kernels.Scalar},
				{Variant: kernels.MatmulOpt, ISA: "generic"},
				{Variant: kernels.MatmulOpt, ISA: "rvv"},
			} {
				if err := multiply(config, dtype, s); err != nil {
					log.Fatal(err)
				}
			}
			fmt.Printf("%d×%d · %[2]d×%d\t%v\n", s.rows, s.depth, s.cols, dtype)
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
	weights, err := store.Pack(kernels.Linear{Weight: weight})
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
