package infer

import (
	"errors"

	"github.com/infer/infer/internal/device/cpu"
	"github.com/infer/infer/internal/device/gpu"
	"github.com/infer/infer/internal/device/vulkan"
	"github.com/infer/infer/internal/mistake"
)

const gpuKernel = "matmul_gpu"

func usesGPU(kernel string) bool { return kernel == "gpu" || kernel == gpuKernel }

// GPU describes a Vulkan device.
type GPU struct {
	Name string `json:"name"`
	// Kind is "discrete", "integrated", "virtual", or "software" for a driver that runs on the CPU.
	Kind        string `json:"kind"`
	MemoryBytes int64  `json:"memory_bytes"`
	// SubgroupSize is 0 for a device without subgroups.
	SubgroupSize int `json:"subgroup_size"`
	// Lacks names what keeps the kernel "gpu" from using it, if anything does.
	Lacks string `json:"lacks,omitempty"`
}

// IsSoftware says that the device's timings are not a GPU's.
func (g GPU) IsSoftware() bool { return g.Kind == string(vulkan.Software) }

// DetectGPUs lists the devices, the likely fastest first. Where there is none, the error says why, and what to do.
func DetectGPUs() ([]GPU, error) {
	adapters, err := vulkan.Adapters()
	return convert(adapters, describeGPU), err
}

func describeGPU(a vulkan.Adapter) GPU {
	return GPU{Name: a.Name, Kind: string(a.Kind), MemoryBytes: a.Memory, SubgroupSize: a.SubgroupSize, Lacks: a.Lacks}
}

func openGPU(number int, host *cpu.Device) (*gpu.Device, error) {
	device, err := gpu.Open(number, host)
	if errors.Is(err, vulkan.ErrNotBuilt) || errors.Is(err, vulkan.ErrNoSuchDevice) {
		return nil, mistake.Invalid(err)
	}
	return device, err
}

// GPU is the device that the engine computes on, or nil for the CPU.
func (e *Engine) GPU() *GPU {
	if e.gpu == nil {
		return nil
	}
	return new(describeGPU(e.gpu.Adapter))
}
