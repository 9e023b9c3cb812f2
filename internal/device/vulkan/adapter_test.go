package vulkan

import (
	"slices"
	"testing"

	"github.com/infer/infer/internal/device/vulkan/vk"
)

func TestAnIntegratedGPUOwnsEveryHeapAndACardItsLargest(t *testing.T) {
	const local, visible, mebibyte = vk.MemoryPropertyDeviceLocalBit, vk.MemoryPropertyHostVisibleBit, 1 << 20
	// As AMD's drivers describe an APU and a card alike: a window for the host, the host's memory, and the device's.
	memory := vk.PhysicalDeviceMemoryProperties{MemoryHeapCount: 4, MemoryTypeCount: 4}
	copy(memory.MemoryHeaps[:], []vk.MemoryHeap{{Size: 256 * mebibyte}, {Size: 14000 * mebibyte}, {Size: 3840 * mebibyte}, {Size: mebibyte}})
	copy(memory.MemoryTypes[:], []vk.MemoryType{
		{PropertyFlags: local | visible, HeapIndex: 0}, {PropertyFlags: visible, HeapIndex: 1},
		{PropertyFlags: local, HeapIndex: 2}, {PropertyFlags: visible, HeapIndex: 1},
	})
	for kind, want := range map[Kind][]heap{
		Discrete:   {{0b0100, 3840 * mebibyte, true}},
		Integrated: {{0b0100, 3840 * mebibyte, true}, {0b0001, 256 * mebibyte, true}, {0b1010, 14000 * mebibyte, false}},
	} {
		if got := ownHeaps(kind, &memory); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", kind, got, want)
		}
	}
}
