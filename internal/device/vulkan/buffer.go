package vulkan

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/vulkan/vk"
	"github.com/infer/infer/internal/machine"
)

// ViewAlignment suits the start of a shader's view on every device.
const ViewAlignment = 256

// Buffer is an allocation. A device allows as few as 4096 of them.
type Buffer struct {
	View
	// Mapped is the bytes of a buffer that lies with the host.
	Mapped []byte
	memory vk.DeviceMemory
	heap   int // for one that does not, its place among the device's own
}

// View is some of a buffer's bytes.
type View struct {
	buffer       vk.Buffer
	offset, size int
}

// Size is in bytes.
func (v View) Size() int { return v.size }

// Slice is the bytes from lo up to hi.
func (v View) Slice(lo, hi int) View { return View{v.buffer, v.offset + lo, hi - lo} }

// NewBuffer takes memory of the device's own, from the first heap that has room. It holds anything at first.
func (d *Device) NewBuffer(size int) (b *Buffer, err error) {
	for i, h := range d.heaps {
		isLast := i == len(d.heaps)-1
		if !isLast && d.taken[i].Load()+int64(size) > h.size {
			continue
		}
		b, err = d.allocate(size, h.types, vk.MemoryPropertyDeviceLocalBit, 0)
		if err == nil {
			b.heap = i
			d.taken[i].Add(int64(size))
		}
		if !errors.Is(err, offheap.ErrNoMemory) {
			break
		}
	}
	return b, err
}

// NewHostBuffer takes memory that both the host and the device can reach.
func (d *Device) NewHostBuffer(size int) (*Buffer, error) {
	const shared = vk.MemoryPropertyHostVisibleBit | vk.MemoryPropertyHostCoherentBit
	b, err := d.allocate(size, anyMemoryType, shared|vk.MemoryPropertyHostCachedBit, shared)
	if err != nil {
		return nil, err
	}
	var start unsafe.Pointer
	err = check(vk.MapMemory(d.device, b.memory, 0, uint64(size), 0, &start), "mapping memory")
	if err != nil {
		d.destroy(b)
		return nil, err
	}
	b.Mapped = unsafe.Slice((*byte)(start), size)
	return b, nil
}

func (d *Device) allocate(size int, types uint32, wishes ...uint32) (*Buffer, error) {
	b, doing := &Buffer{View: View{size: size}}, "a buffer of "+machine.FormatBytes(int64(size))
	err := check(vk.CreateBuffer(d.device, &vk.BufferCreateInfo{
		SType: vk.StructureTypeBufferCreateInfo, Size: uint64(size),
		Usage: vk.BufferUsageStorageBufferBit | vk.BufferUsageTransferSrcBit | vk.BufferUsageTransferDstBit,
	}, nil, &b.buffer), doing)
	if err != nil {
		return nil, err
	}
	var needs vk.MemoryRequirements
	vk.GetBufferMemoryRequirements(d.device, b.buffer, &needs)
	types &= needs.MemoryTypeBits
	if types == 0 {
		d.destroy(b)
		return nil, fmt.Errorf("%w on the GPU for %s: take a smaller model, precision or context, %s", offheap.ErrNoMemory, doing, useTheCPU)
	}
	info := vk.MemoryAllocateInfo{SType: vk.StructureTypeMemoryAllocateInfo, AllocationSize: needs.Size, MemoryTypeIndex: d.memoryType(types, wishes...)}
	var memory vk.DeviceMemory // a call that fails may leave anything in it
	err = check(vk.AllocateMemory(d.device, &info, nil, &memory), doing)
	if err == nil {
		b.memory = memory
		err = check(vk.BindBufferMemory(d.device, b.buffer, b.memory, 0), doing)
	}
	if err != nil {
		d.destroy(b)
		return nil, err
	}
	d.buffers[b] = struct{}{}
	return b, nil
}

const anyMemoryType = 1<<32 - 1

// memoryType is the first of the allowed ones to have all the properties of a wish. Vulkan grants our last wishes.
func (a *Adapter) memoryType(allowed uint32, wishes ...uint32) uint32 {
	for _, wish := range wishes {
		for i := range a.memory.MemoryTypeCount {
			if allowed&(1<<i) != 0 && a.memory.MemoryTypes[i].PropertyFlags&wish == wish {
				return i
			}
		}
	}
	return 0
}

// Free frees a buffer, unless Close has. No command may be waiting for Submit.
func (d *Device) Free(b *Buffer) {
	_, exists := d.buffers[b]
	if !exists {
		return
	}
	if b.Mapped == nil {
		d.taken[b.heap].Add(-int64(b.size))
	}
	d.forgetSets()
	d.destroy(b)
}

func (d *Device) destroy(b *Buffer) {
	delete(d.buffers, b)
	vk.DestroyBuffer(d.device, b.buffer, nil)
	vk.FreeMemory(d.device, b.memory, nil)
}

// Available is the part of the device's heaps that we have not taken. Other programs may have.
func (d *Device) Available() int64 {
	available := d.Memory
	for i := range d.taken {
		available -= d.taken[i].Load()
	}
	return available
}
