//go:build gpu

package gpu

import (
	"errors"
	"slices"
	"testing"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/vulkan/vk"
	"github.com/infer/infer/internal/device/vulkan/vktest"
	"github.com/infer/infer/kernels"
)

func TestAnAPUsBuffersGoOnIntoItsLargeHeap(t *testing.T) {
	const smallHeap, largeHeap, bufferBytes = transferBytes + 5<<20, 1 << 30, 2 << 20
	vktest.EditProperties(t, func(p *vk.PhysicalDeviceProperties) { p.DeviceType = vk.PhysicalDeviceTypeIntegratedGpu })
	// Type 0 is local, and 1 the host's. The driver serves both from its own first type.
	vktest.EditMemory(t, func(p *vk.PhysicalDeviceMemoryProperties) {
		p.MemoryHeapCount, p.MemoryTypeCount = 2, 2
		p.MemoryHeaps[0].Size, p.MemoryHeaps[1].Size = smallHeap, largeHeap
		p.MemoryTypes[0] = vk.MemoryType{PropertyFlags: vk.MemoryPropertyDeviceLocalBit}
		p.MemoryTypes[1] = vk.MemoryType{PropertyFlags: vk.MemoryPropertyHostVisibleBit | vk.MemoryPropertyHostCoherentBit, HeapIndex: 1}
	})
	vktest.Intercept(t, &vk.Addresses.GetBufferMemoryRequirements, func(c *vktest.Call) vk.Result {
		defer func() { vktest.Pointer[vk.MemoryRequirements](c, 2).MemoryTypeBits = 0b11 }()
		return c.Forward()
	})
	var (
		types   []uint32
		refuses [2]bool
	)
	vktest.Intercept(t, &vk.Addresses.AllocateMemory, func(c *vktest.Call) vk.Result {
		info := vktest.Pointer[vk.MemoryAllocateInfo](c, 1)
		if refuses[info.MemoryTypeIndex] {
			return vk.ErrorOutOfDeviceMemory
		}
		types, info.MemoryTypeIndex = append(types, info.MemoryTypeIndex), 0
		return c.Forward()
	})
	device := open(t, kernels.Exact)
	types = nil
	first := must(device.vulkan.NewBuffer(bufferBytes))
	must(device.vulkan.NewBuffer(bufferBytes))
	must(device.vulkan.NewBuffer(bufferBytes)) // the small heap is full
	device.vulkan.Free(first)
	must(device.vulkan.NewBuffer(bufferBytes))
	refuses[0] = true // as if another program had taken the rest
	must(device.vulkan.NewBuffer(1 << 10))
	if !slices.Equal(types, []uint32{0, 0, 1, 0, 1}) {
		t.Errorf("the buffers have the types %v", types)
	}
	if want := int64(smallHeap + largeHeap - transferBytes - 3*bufferBytes - 1<<10); device.Unused() != want {
		t.Errorf("%d bytes are unused, want %d", device.Unused(), want)
	}
	refuses[1] = true
	_, err := device.vulkan.NewBuffer(bufferBytes)
	if !errors.Is(err, offheap.ErrNoMemory) {
		t.Errorf("with both heaps full: %v", err)
	}
}
