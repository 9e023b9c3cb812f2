package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/kernels"
	"github.com/infer/infer/parallel"
	"github.com/infer/infer/tensor"
)

// productShape is a batch of products of M×K by K×N.
type productShape struct{ batch, m, n, k int }

func (s productShape) flops() float64 { return 2 * float64(s.batch*s.m) * float64(s.n*s.k) }

func (s productShape) bytes() float64 { return 4 * float64(s.batch) * float64(s.m*s.k+s.k*s.n+s.m*s.n) }

func (c *Config) operatorBenchmark(suite string) benchmark {
	b := benchmark{name: "DL_OPS_MATMUL", kernels: c.allKernels()}
	standard, quick := []int{40, 4096, 4096}, []int{8, 512, 512}
	if suite == "batchmatmul" {
		b.name, standard, quick = "DL_OPS_BATCH_MATMUL", []int{128, 256, 256, 256}, []int{4, 64, 64, 64}
	}
	sizes := standard
	if len(c.Shape) == len(standard) {
		sizes = c.Shape
	} else if c.Quick {
		sizes = quick
	}
	if !slices.Equal(sizes, standard) {
		b.variant = "/shape:" + strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", "x")
	}
	if len(sizes) == 3 {
		sizes = append([]int{1}, sizes...)
	}
	b.open = func(_ context.Context, options infer.Options) (workload, error) {
		shape := productShape{sizes[0], sizes[1], sizes[2], sizes[3]}
		if options.Kernel == gpuKernel {
			return newGPUOperator(options, shape)
		}
		return newOperator(options, shape)
	}
	return b
}

// operator multiplies f32 matrices, packing included. At a reduced precision the right-hand sides are weights, packed
// beforehand as a model's are.
type operator struct {
	shape    productShape
	team     *parallel.Team
	backend  *kernels.Backend
	memory   offheap.Arena
	weights  *kernels.Store
	products []kernels.Product
	results  []float32
	bytes    int64         // of the operands and results, as they are stored
	elapsed  time.Duration // of the last iteration
	hasRun   bool
}

// newTeam makes the team that an engine with these options would have.
func newTeam(options infer.Options) (*parallel.Team, error) {
	config, err := parallel.ParseConfig(options.Threads, options.Schedule, options.ProcBind)
	if err != nil {
		return nil, err
	}
	return parallel.NewTeam(config)
}

func newOperator(options infer.Options, shape productShape) (*operator, error) {
	variant, variantErr := kernels.ParseVariant(options.Kernel)
	precision, precisionErr := kernels.ParsePrecision(options.Precision)
	err := cmp.Or(variantErr, precisionErr)
	if err != nil {
		return nil, err
	}
	needed := shape.bytes()
	if precision != kernels.Exact { // at most 2 bytes for each packed weight, and one matrix transposed
		needed += float64(2*shape.batch+4) * float64(shape.k*shape.n)
	}
	if available, known := machine.AvailableMemory(); known && needed > float64(available) {
		return nil, fmt.Errorf("%w: the matrices take %.3g GB, and %s is available: use a smaller --shape",
			infer.ErrNoMemory, needed/1e9, machine.FormatBytes(available))
	}
	o := &operator{shape: shape, bytes: int64(shape.bytes())}
	o.team, err = newTeam(options)
	if err != nil {
		return nil, err
	}
	o.backend, err = kernels.New(kernels.Config{Variant: variant, ISA: options.ISA, Tuning: options.Tuning, Precision: precision, Team: o.team})
	if err == nil {
		err = o.fill()
	}
	if err == nil && precision != kernels.Exact {
		err = o.pack()
	}
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

// fill makes the same operands for every contender, scaled so that results are near 1.
func (o *operator) fill() error {
	s := o.shape
	values, err := o.memory.Float32s(int(s.bytes() / 4))
	if err != nil {
		return err
	}
	o.results, values = values[:s.batch*s.m*s.n], values[s.batch*s.m*s.n:]
	random, scale := rand.NewPCG(1, 1), float32(math.Sqrt(3/math.Sqrt(float64(s.k)))/(1<<31))
	for i := range values {
		values[i] = float32(int32(random.Uint64())) * scale
	}
	results := o.results
	take := func(from *[]float32, rows, cols int) tensor.Matrix {
		m := tensor.Matrix{Data: (*from)[:rows*cols], Rows: rows, Cols: cols, Stride: cols}
		*from = (*from)[rows*cols:]
		return m
	}
	for range s.batch {
		o.products = append(o.products, kernels.Product{Out: take(&results, s.m, s.n), A: take(&values, s.m, s.k), B: take(&values, s.k, s.n)})
	}
	return nil
}

func (o *operator) pack() (err error) {
	o.weights = o.backend.NewStore()
	for i := range o.products {
		p := &o.products[i]
		p.Weights, err = o.weights.Pack(tensor.Linear{Weight: transposed(p.B)})
		if err != nil {
			return err
		}
		_, packedBytes := p.Weights.Cost()
		o.bytes += int64(packedBytes - 4*len(p.B.Data))
	}
	return nil
}

func transposed(m tensor.Matrix) tensor.Tensor {
	values := make([]float32, m.Rows*m.Cols)
	for row := range m.Rows {
		for col, value := range m.Row(row) {
			values[col*m.Rows+row] = value
		}
	}
	return tensor.Tensor{DType: tensor.F32, Shape: []int{m.Cols, m.Rows}, Data: bytes.NewReader(offheap.AsBytes(values))}
}

func (*operator) prepare(context.Context) error { return nil }

func (*operator) fetch(context.Context) error { return nil }

func (o *operator) run(ctx context.Context) (err error) {
	start := now()
	o.team.Bound(func() { err = o.multiply(ctx) })
	o.elapsed, o.hasRun = now().Sub(start), true
	return err
}

// multiply makes one call where that is quick. Else it goes by bands, so that it can be stopped.
func (o *operator) multiply(ctx context.Context) error {
	quickFlops, band := 2e10, 1024
	if o.backend.Variant() == kernels.Scalar {
		quickFlops, band = 1e7, 32
	}
	if o.shape.flops() <= quickFlops {
		return cmp.Or(ctx.Err(), o.backend.BatchMatMul(o.products...))
	}
	for _, p := range o.products {
		for _, part := range bands(p, band) {
			err := cmp.Or(ctx.Err(), o.backend.BatchMatMul(part))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// bands cuts a product by its columns or, since packed weights cannot be cut, by its rows.
func bands(p kernels.Product, size int) (parts []kernels.Product) {
	if p.Weights != nil {
		for lo := 0; lo < p.Out.Rows; lo += size {
			hi := min(lo+size, p.Out.Rows)
			parts = append(parts, kernels.Product{Out: p.Out.SliceRows(lo, hi), A: p.A.SliceRows(lo, hi), Weights: p.Weights})
		}
		return parts
	}
	for lo := 0; lo < p.Out.Cols; lo += size {
		hi := min(lo+size, p.Out.Cols)
		parts = append(parts, kernels.Product{Out: p.Out.SliceCols(lo, hi), A: p.A, B: p.B.SliceCols(lo, hi)})
	}
	return parts
}

// estimate goes by what one core of a recent desktop does.
func (o *operator) estimate() time.Duration {
	flopsPerNanosecond := 60.0
	if o.backend.ISA() == "generic" {
		flopsPerNanosecond = 2
	}
	return time.Duration(o.shape.flops() / flopsPerNanosecond)
}

func (o *operator) output() []float32 { return o.results }

// sample is the first row of the first product, and the last of the last.
func (o *operator) sample(context.Context) (rows []float32, err error) {
	for _, corner := range [][2]int{{0, 0}, {o.shape.batch - 1, o.shape.m - 1}} {
		p, row := o.products[corner[0]], corner[1]
		p.Out, p.A = p.Out.SliceRows(row, row+1), p.A.SliceRows(row, row+1)
		if !o.hasRun {
			err = errors.Join(err, o.backend.BatchMatMul(p))
		}
		rows = append(rows, p.Out.Row(0)...)
	}
	return rows, err
}

func (o *operator) profile() []infer.Operation {
	return []infer.Operation{{Name: "BatchMatMul", Calls: 1, Time: o.elapsed, Flops: int64(o.shape.flops()), Bytes: o.bytes}}
}

func (o *operator) Close() error {
	o.team.Close()
	if o.weights == nil {
		return o.memory.Free()
	}
	return errors.Join(o.weights.Close(), o.memory.Free())
}
