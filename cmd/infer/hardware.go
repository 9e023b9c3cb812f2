package main

import (
	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
)

// hardware is what --json says of the machine behind a timing.
type hardware struct {
	GPU      string `json:"gpu,omitempty"`
	Emulated bool   `json:"emulated,omitempty"`
}

func hardwareOf(engine *infer.Engine) hardware {
	gpu := engine.GPU()
	if gpu == nil {
		return hardware{Emulated: console.Emulated()}
	}
	return hardware{GPU: gpu.Name, Emulated: console.Emulated() || gpu.IsSoftware()}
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
