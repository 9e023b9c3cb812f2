package main

import (
	"context"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
)

// withEngine runs work on the engine that the flags describe, under the profilers that they ask for.
func (f *computeFlags) withEngine(work func(*infer.Engine) error) error {
	return withCPUProfile(f.cpuProfile, func() error { return f.useEngine(f.options, work) })
}

func (f *computeFlags) useEngine(options infer.Options, work func(*infer.Engine) error) error {
	engine, err := infer.NewEngine(options)
	if err != nil {
		return err
	}
	defer engine.Close()
	if options.Precision == "bf16" && engine.Precision() != options.Precision {
		console.Notef("note: --precision %s needs an instruction that this CPU, --isa or --kernel lacks, so this runs as %s",
			options.Precision, engine.Precision())
	}
	noteGPU(engine.GPU())
	defer reportProfile(engine, f.json)
	return work(engine)
}

// openModel is Engine.Open, with a word about a precision that does not apply.
func openModel(ctx context.Context, engine *infer.Engine, name string, options infer.ModelOptions) (*infer.Model, error) {
	model, err := engine.Open(ctx, name, options)
	if err != nil {
		return nil, err
	}
	if engine.Precision() != "exact" && model.Precision() != engine.Precision() {
		console.Notef("note: %s is quantised already, so --precision %s changes only the weights that are not", name, engine.Precision())
	}
	return model, nil
}

func noteEmulation() {
	if console.Emulated() {
		console.Notef("note: %s", console.EmulationNote)
	}
}

func noteGPU(gpu *infer.GPU) {
	switch {
	case gpu == nil:
	case gpu.IsSoftware():
		console.Notef("note: %q is a software device, which emulates a GPU on the CPU: its timings are not hardware speed", gpu.Name)
	default:
		console.Notef("matmul_gpu runs on %q", gpu.Name)
	}
}
