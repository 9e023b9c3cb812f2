package vulkan

import (
	"errors"
	"fmt"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/vulkan/vk"
)

// Built says whether this build can use a GPU. Code that stops where it is false is left out of the binary.
const Built = vk.Built

// useTheCPU ends the messages of those errors that leave no other way on.
const useTheCPU = "or use the kernel omp"

var (
	// ErrNotBuilt is the answer of a build without the tag gpu.
	ErrNotBuilt = errors.New("this build is static, and has no GPU support: take a release archive whose name ends in -gpu, " +
		"or build with `go build -tags gpu ./cmd/infer`")
	// ErrNoSuchDevice is for a number past the end of the list.
	ErrNoSuchDevice = errors.New("there is no GPU number")
	// ErrLost says that a device has stopped for good.
	ErrLost = errors.New("the GPU was lost, as happens when its driver resets it or it is unplugged: " +
		"start the program again, " + useTheCPU)

	errNoDevice = errors.New("no Vulkan device was found: install your GPU's Vulkan driver (mesa-vulkan-drivers for AMD and Intel " +
		"on Debian), give any container access to it, " + useTheCPU)
)

// check words the result of what was being done.
func check(result vk.Result, doing string) error {
	switch {
	case result >= 0:
		return nil
	case result == vk.ErrorDeviceLost:
		return ErrLost
	case result == vk.ErrorIncompatibleDriver:
		return errNoDevice
	case result == vk.ErrorOutOfDeviceMemory, result == vk.ErrorOutOfHostMemory, result == vk.ErrorTooManyObjects:
		return fmt.Errorf("%w on the GPU for %s: close other programs that use it, take a smaller model, precision or context, %s",
			offheap.ErrNoMemory, doing, useTheCPU)
	}
	return fmt.Errorf("the GPU's driver failed at %s (VkResult %d): update it, %s", doing, result, useTheCPU)
}
