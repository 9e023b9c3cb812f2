// Package vulkan runs compute shaders on one device: its buffers, its pipelines, and one stream of commands. Start at [Open].
package vulkan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/infer/infer/internal/device/vulkan/vk"
)

// apiVersion is Vulkan 1.1, the first with subgroups. We need no extension and no optional feature.
const apiVersion = 1<<22 | 1<<12

// Kind is a sort of device.
type Kind string

// The kinds.
const (
	Discrete   Kind = "discrete"
	Integrated Kind = "integrated"
	Virtual    Kind = "virtual"
	Software   Kind = "software"
)

// Adapter describes a device that has not been opened.
type Adapter struct {
	Name string
	Kind Kind
	// Lacks names what keeps us from using it, if anything does.
	Lacks string
	// Memory is the size of the heaps that it computes from.
	Memory int64
	// SubgroupSize is 0 where compute shaders have no ballot.
	SubgroupSize int
	// These are the most threads and shared bytes of a work-group, and the most bytes that a shader can see of a buffer.
	GroupSize, SharedBytes, ViewBytes int

	handle          vk.PhysicalDevice
	memory          vk.PhysicalDeviceMemoryProperties
	heaps           []heap
	queueFamily     uint32
	timestampBits   uint32
	tickNanoseconds float32
}

// instance lasts as long as the process: making one loads every driver.
var instance = sync.OnceValues(func() (handle vk.Instance, err error) {
	err = vk.Load()
	if err != nil {
		return 0, fmt.Errorf("there is no Vulkan loader (%w): install it (libvulkan1 on Debian; on macOS, brew install vulkan-loader molten-vk), put its path in %s, %s",
			err, vk.LoaderVariable, useTheCPU)
	}
	info := vk.InstanceCreateInfo{
		SType:            vk.StructureTypeInstanceCreateInfo,
		PApplicationInfo: &vk.ApplicationInfo{SType: vk.StructureTypeApplicationInfo, PApplicationName: cString("infer"), ApiVersion: apiVersion},
	}
	extensions := enumerate(func(count *uint32, first *vk.ExtensionProperties) {
		vk.EnumerateInstanceExtensionProperties(nil, count, first)
	})
	if hasExtension(extensions, vk.KhrPortabilityEnumerationExtensionName) { // without it, the loader hides MoltenVK
		info.Flags = vk.InstanceCreateEnumeratePortabilityBitKhr
		info.EnabledExtensionCount, info.PpEnabledExtensionNames = 1, new(cString(vk.KhrPortabilityEnumerationExtensionName))
	}
	err = check(vk.CreateInstance(&info, nil, &handle), "starting Vulkan")
	return handle, err
})

// Adapters lists the devices, the likely fastest first. Where there is none, the error says why.
func Adapters() ([]Adapter, error) {
	if !Built {
		return nil, ErrNotBuilt
	}
	started, err := instance()
	if err != nil {
		return nil, err
	}
	var adapters []Adapter
	for _, handle := range enumerate(func(count *uint32, first *vk.PhysicalDevice) { vk.EnumeratePhysicalDevices(started, count, first) }) {
		adapters = append(adapters, describe(handle))
	}
	if len(adapters) == 0 {
		return nil, errNoDevice
	}
	order := []Kind{Discrete, Integrated, Virtual, Software}
	slices.SortStableFunc(adapters, func(a, b Adapter) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	return adapters, nil
}

func describe(handle vk.PhysicalDevice) Adapter {
	var properties vk.PhysicalDeviceProperties
	vk.GetPhysicalDeviceProperties(handle, &properties)
	kinds := map[uint32]Kind{
		vk.PhysicalDeviceTypeDiscreteGpu: Discrete, vk.PhysicalDeviceTypeIntegratedGpu: Integrated, vk.PhysicalDeviceTypeCpu: Software,
	}
	limits := &properties.Limits
	a := Adapter{
		Name: goString(properties.DeviceName[:]), Kind: cmp.Or(kinds[properties.DeviceType], Virtual),
		GroupSize:   int(min(limits.MaxComputeWorkGroupInvocations, limits.MaxComputeWorkGroupSize[0])),
		SharedBytes: int(limits.MaxComputeSharedMemorySize), ViewBytes: int(limits.MaxStorageBufferRange),
		handle: handle, tickNanoseconds: limits.TimestampPeriod,
	}
	vk.GetPhysicalDeviceMemoryProperties(handle, &a.memory)
	a.heaps = ownHeaps(a.Kind, &a.memory)
	for _, h := range a.heaps {
		a.Memory += h.size
	}

	families := enumerate(func(count *uint32, first *vk.QueueFamilyProperties) {
		vk.GetPhysicalDeviceQueueFamilyProperties(handle, count, first)
	})
	family := slices.IndexFunc(families, func(f vk.QueueFamilyProperties) bool { return f.QueueFlags&vk.QueueComputeBit != 0 })
	switch {
	case properties.ApiVersion < apiVersion:
		a.Lacks = "Vulkan 1.1"
	case family < 0:
		a.Lacks = "compute shaders"
	default:
		a.queueFamily, a.timestampBits, a.SubgroupSize = uint32(family), families[family].TimestampValidBits, ballotSize(handle)
	}
	return a
}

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

func ballotSize(handle vk.PhysicalDevice) int {
	const needed = vk.SubgroupFeatureBasicBit | vk.SubgroupFeatureBallotBit
	subgroups := vk.PhysicalDeviceSubgroupProperties{SType: vk.StructureTypePhysicalDeviceSubgroupProperties}
	properties := vk.PhysicalDeviceProperties2{SType: vk.StructureTypePhysicalDeviceProperties2, PNext: unsafe.Pointer(&subgroups)}
	vk.GetPhysicalDeviceProperties2(handle, &properties)
	if subgroups.SupportedStages&vk.ShaderStageComputeBit == 0 || subgroups.SupportedOperations&needed != needed {
		return 0
	}
	return int(subgroups.SubgroupSize)
}

// enumerate asks for a list's length, and then for the list. A query that fails gives none.
func enumerate[T any](query func(count *uint32, first *T)) []T {
	var count uint32
	query(&count, nil)
	list := make([]T, count+1)
	query(&count, &list[0])
	return list[:count]
}

func hasExtension(extensions []vk.ExtensionProperties, name string) bool {
	return slices.ContainsFunc(extensions, func(e vk.ExtensionProperties) bool { return goString(e.ExtensionName[:]) == name })
}

func cString(text string) *byte { return &append([]byte(text), 0)[0] }

func goString(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}
