package vulkan

import (
	"cmp"
	"slices"

	"github.com/infer/infer/internal/device/vulkan/vk"
)

// heap is some of the memory that buffers of the device's own can lie in.
type heap struct {
	// types has a bit for each memory type that lies in it.
	types   uint32
	size    int64
	isLocal bool
}

// ownHeaps lists them in the order in which they are filled: local ones first, and the larger of those. A card's other
// heaps lie across the bus, or are windows on the first. An integrated GPU's are all the same RAM, of which the local
// part can be as little as 256 MiB.
func ownHeaps(kind Kind, memory *vk.PhysicalDeviceMemoryProperties) []heap {
	all := make([]heap, memory.MemoryHeapCount)
	for i, memoryType := range memory.MemoryTypes[:memory.MemoryTypeCount] {
		h := &all[memoryType.HeapIndex]
		h.types |= 1 << i
		h.size = int64(memory.MemoryHeaps[memoryType.HeapIndex].Size)
		h.isLocal = h.isLocal || memoryType.PropertyFlags&vk.MemoryPropertyDeviceLocalBit != 0
	}
	slices.SortStableFunc(all, func(a, b heap) int { return cmp.Compare(b.size, a.size) })
	local := slices.DeleteFunc(slices.Clone(all), func(h heap) bool { return !h.isLocal })
	if kind != Integrated {
		return local[:1] // Vulkan promises one
	}
	return append(local, slices.DeleteFunc(all, func(h heap) bool { return h.isLocal || h.types == 0 })...)
}
