// Package bench times the kernels against each other and against the machine's limits, and checks each result
// against the scalar kernel's. Start at [Run.Execute].
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/infer/infer"
)

// Config is what to run. A zero takes the suite's default.
type Config struct {
	Suites []string
	// Each kernel runs on each instruction set and thread count that can make a difference to it.
	Kernels, ISAs []string
	Threads       []int
	// Options gives the precision, the schedule and the binding.
	Options infer.Options

	Model          string
	Download       func(infer.Download)
	Layers, Tokens int
	Shape          []int
	Quick          bool
	// The throughput suite reads Prompt tokens and writes Generate tokens, after Depth others. 0 leaves a row out.
	Prompt, Generate, Depth int

	Repetitions int
	Timeout     time.Duration
}

// ResolvePrecision settles what the options' precision comes to for the model.
func (c *Config) ResolvePrecision(ctx context.Context) error {
	info, err := infer.Describe(ctx, cmp.Or(c.Model, randomDecoder), infer.ModelOptions{})
	if err != nil {
		return err
	}
	switch asked := c.Options.Precision; {
	case info.Quantised != nil && asked != "exact":
		c.Options.Precision = stored
	case asked == "" || asked == stored:
		c.Options.Precision = "exact"
	}
	return nil
}

const randomDecoder = "random:tinyllama"

// stored is the precision of a quantised file, which an engine does not report before it has one.
const stored = "stored"

// PrecisionOn is the resolved precision, as an engine with these options runs it.
func (c *Config) PrecisionOn(engine *infer.Engine) string {
	if c.Options.Precision == stored {
		return stored
	}
	return engine.Precision()
}

// The suites, and those that run a model or one operator.
var (
	Suites         = []string{"tinyllama", "bert", "batchmatmul", "matmul", "throughput", "roofline"}
	ModelSuites    = []string{"tinyllama", "bert", "throughput"}
	operatorSuites = []string{"batchmatmul", "matmul"}
)

// DefaultSuites are those that run when none is named.
func (c *Config) DefaultSuites() []string {
	if c.reducesPrecision() {
		return []string{"tinyllama", "bert"}
	}
	return []string{"tinyllama", "bert", "batchmatmul", "matmul"}
}

func (c *Config) reducesPrecision() bool {
	return slices.Contains([]string{"bf16", "q8", "q4"}, c.Options.Precision)
}

// RunsAny reports whether one of the suites is to run.
func (c *Config) RunsAny(suites ...string) bool {
	return slices.ContainsFunc(c.Suites, func(suite string) bool { return slices.Contains(suites, suite) })
}

const (
	scalarKernel = "scalar"
	ompKernel    = "matmul_opt_omp"
	gpuKernel    = "matmul_gpu"
)

// benchmark is one piece of work, which each contender does in a row of its own.
type benchmark struct {
	name    string
	variant string // how it differs from the standard work, as a suffix of its rows' names
	kernels []string
	tokens  int // handled in one iteration
	open    func(context.Context, infer.Options) (workload, error)
}

func (b benchmark) rowName(who contender) string {
	return b.name + "/" + who.Kernel + b.variant + who.sweep
}

// workload is a benchmark, set up for one contender.
type workload interface {
	// prepare does what must come before the first iteration, and is not timed.
	prepare(context.Context) error
	run(context.Context) error
	estimate() time.Duration
	// fetch brings to the host any results that an iteration left elsewhere, and is not timed.
	fetch(context.Context) error
	// output is the last iteration's results.
	output() []float32
	// sample is a few results, cheap even for the scalar kernel. After an iteration they derive from its work.
	sample(context.Context) ([]float32, error)
	// profile is the operations of the last iteration.
	profile() []infer.Operation
	Close() error
}

// contender is a kernel with its instruction set and threads.
type contender struct {
	infer.Options        // resolved: no "auto", and no default
	sweep         string // what tells it from others of its kernel, as a suffix of its rows' names
	// isa is what computes. For scalar and the GPU, that of the options only loads.
	isa string
	gpu infer.GPU
}

func (who contender) row() Row {
	return Row{Kernel: who.Kernel, Sweep: who.sweep, ISA: who.isa, Threads: who.Threads, GPU: who.gpu}
}

func (c *Config) benchmarks(ctx context.Context) ([]benchmark, error) {
	decoder, encoder, err := c.models(ctx)
	if err != nil {
		return nil, err
	}
	var all []benchmark
	for _, suite := range c.Suites {
		switch suite {
		case "tinyllama":
			all = append(all, c.forwardBenchmark(decoder))
		case "bert":
			all = append(all, c.encoderBenchmark(encoder))
		case "batchmatmul", "matmul":
			all = append(all, c.operatorBenchmark(suite))
		case "throughput":
			all = append(all, c.throughputBenchmarks(decoder)...)
		}
	}
	return all, nil
}

// models puts the model that the user named in the suites of its family.
func (c *Config) models(ctx context.Context) (decoder, encoder string, err error) {
	decoder, encoder = randomDecoder, "random:bert"
	if c.Model == "" {
		return decoder, encoder, nil
	}
	info, err := infer.Describe(ctx, c.Model, infer.ModelOptions{})
	if err != nil {
		return "", "", err
	}
	fitting := []string{"bert"}
	if info.Can(infer.TaskGenerate) {
		decoder, fitting = c.Model, []string{"tinyllama", "throughput"}
	} else {
		encoder = c.Model
	}
	if !c.RunsAny(fitting...) {
		err = fmt.Errorf("%w: %s fits none of these suites: run %s", infer.ErrInvalid, c.Model, strings.Join(fitting, " or "))
	}
	return decoder, encoder, err
}

// sized picks a size: the one asked for, else the quick or the standard one. Any but the standard joins the variant.
func (c *Config) sized(variant *string, name string, asked, quick, standard int) int {
	if c.Quick {
		asked = cmp.Or(asked, quick)
	}
	if asked == 0 || asked == standard {
		return standard
	}
	*variant += fmt.Sprintf("/%s:%d", name, asked)
	return asked
}

func (c *Config) kernelsOr(fallback ...string) []string {
	if c.Kernels == nil {
		return fallback
	}
	return c.Kernels
}

func (c *Config) allKernels() []string { return c.kernelsOr(scalarKernel, "matmul_opt", ompKernel) }

func (c *Config) contenders(kernels []string) ([]contender, error) {
	var all []contender
	for _, kernel := range kernels {
		for _, isa := range c.ISAs {
			for _, threads := range c.Threads {
				next, err := c.resolve(kernel, isa, threads)
				if err != nil {
					return nil, err
				}
				if !slices.Contains(all, next) {
					all = append(all, next)
				}
			}
		}
	}
	return all, nil
}

func (c *Config) resolve(kernel, isa string, threads int) (contender, error) {
	followsISA := kernel != scalarKernel && kernel != gpuKernel
	if !followsISA {
		isa, threads = c.ISAs[0], c.Threads[0] // which only decide what its precision comes to, and how it loads
	}
	options := c.Options
	options.Kernel, options.ISA, options.Threads, options.Profile = kernel, isa, threads, true
	engine, err := infer.NewEngine(options)
	if err != nil {
		return contender{}, err
	}
	next := contender{Options: options, isa: engine.ISA()}
	next.Threads, next.Precision = engine.Threads(), c.PrecisionOn(engine)
	if followsISA {
		next.ISA = next.isa
	}
	if kernel == gpuKernel {
		next.gpu = *engine.GPU()
	}
	if len(c.ISAs) > 1 && followsISA {
		next.sweep += "/isa:" + next.ISA
	}
	if len(c.Threads) > 1 && kernel == ompKernel {
		next.sweep += fmt.Sprint("/threads:", next.Threads)
	}
	return next, engine.Close()
}

// Validate checks the suites and sizes.
func (c *Config) Validate() error {
	for _, suite := range c.Suites {
		if !slices.Contains(Suites, suite) {
			return fmt.Errorf("unknown suite %q: use %s", suite, strings.Join(Suites, ", "))
		}
	}
	shaped := map[int]string{3: "matmul", 4: "batchmatmul"}[len(c.Shape)]
	switch {
	case min(c.Layers, c.Tokens, c.Prompt, c.Generate, c.Depth, c.Repetitions) < 0 || max(c.Tokens, c.Prompt, c.Generate, c.Depth) > maxSize:
		return fmt.Errorf("counts of layers, tokens and repetitions must be from 0 to %d", maxSize)
	case c.reducesPrecision() && (c.RunsAny(operatorSuites...) || !c.RunsAny(ModelSuites...)):
		return fmt.Errorf("--precision %s is for the suites that run a model (%s), and matmul and batchmatmul time only f32: "+
			"leave the flag out, or name those suites", c.Options.Precision, strings.Join(ModelSuites, ", "))
	case c.RunsAny("throughput") && c.Prompt == 0 && c.Generate == 0:
		return errors.New("with -p 0 and -n 0 the throughput suite has nothing to time: raise one")
	case c.Timeout <= 0:
		return fmt.Errorf("--timeout must be positive, not %v", c.Timeout)
	case len(c.Shape) > 0 && (!slices.Contains(c.Suites, shaped) || slices.Min(c.Shape) < 1 || slices.Max(c.Shape) > maxSize):
		return fmt.Errorf("--shape takes M,N,K for the matmul suite or B,M,N,K for batchmatmul, each from 1 to %d", maxSize)
	}
	return nil
}

const maxSize = 1 << 20
