package infer

import (
	"runtime"

	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/internal/machine"
)

// CPU describes the processor.
type CPU struct {
	Arch, Name string
	// CPUs is how many threads can run at once, within the affinity mask and the cgroup quota.
	CPUs int
	// ISAs are this architecture's instruction sets, slowest first.
	ISAs []ISA
}

// ISA says whether the processor can run an instruction set, and why.
type ISA struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	Reason    string `json:"reason"`
	// VectorBits is the width of a vector register, and 0 for portable Go or an instruction set that is off.
	VectorBits int `json:"vlen"`
}

// DetectCPU examines the processor.
func DetectCPU() CPU {
	cpu := CPU{Arch: runtime.GOARCH, Name: machine.CPUName(), CPUs: machine.CPUs()}
	for _, isa := range ukernel.ISAs() {
		entry := ISA{Name: isa.Name, Available: isa.Table != nil, Reason: isa.Reason}
		if entry.Available {
			entry.VectorBits = isa.Table.VectorBits
		}
		cpu.ISAs = append(cpu.ISAs, entry)
	}
	return cpu
}
