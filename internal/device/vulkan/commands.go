package vulkan

import (
	"cmp"
	"math"
	"time"
	"unsafe"

	"github.com/infer/infer/internal/device/vulkan/vk"
)

const (
	// MaxGroups is the most work-groups along one side of a dispatch that every device takes.
	MaxGroups = 1<<16 - 1
	// MaxTimestamps is the most in a submission.
	MaxTimestamps = 1024
)

// stream records commands, each of which sees the results of those before it. After one has failed to be recorded, the
// rest do nothing, and Submit returns the cause.
type stream struct {
	commandPool vk.CommandPool
	commands    vk.CommandBuffer
	fence       vk.Fence
	timestamps  vk.QueryPool

	recording bool
	stamped   int
	err       error

	// What Vulkan reads and writes by address lies here, so that a command allocates nothing.
	beginning vk.CommandBufferBeginInfo
	barrier   vk.MemoryBarrier
	region    vk.BufferCopy
	boundSet  vk.DescriptorSet
	arguments [MaxArguments]uint32
	batch     vk.SubmitInfo
	ticks     [MaxTimestamps]uint64
}

func (d *Device) createStream() error {
	const doing = "a command buffer"
	d.beginning = vk.CommandBufferBeginInfo{SType: vk.StructureTypeCommandBufferBeginInfo, Flags: vk.CommandBufferUsageOneTimeSubmitBit}
	d.batch = vk.SubmitInfo{SType: vk.StructureTypeSubmitInfo, CommandBufferCount: 1, PCommandBuffers: &d.commands}
	pool := vk.CommandPoolCreateInfo{SType: vk.StructureTypeCommandPoolCreateInfo, QueueFamilyIndex: d.queueFamily}
	queries := vk.QueryPoolCreateInfo{SType: vk.StructureTypeQueryPoolCreateInfo, QueryType: vk.QueryTypeTimestamp, QueryCount: MaxTimestamps}
	err := cmp.Or(
		check(vk.CreateCommandPool(d.device, &pool, nil, &d.commandPool), doing),
		check(vk.CreateQueryPool(d.device, &queries, nil, &d.timestamps), doing),
		check(vk.CreateFence(d.device, &vk.FenceCreateInfo{SType: vk.StructureTypeFenceCreateInfo}, nil, &d.fence), doing),
	)
	if err != nil {
		return err
	}
	return check(vk.AllocateCommandBuffers(d.device, &vk.CommandBufferAllocateInfo{
		SType: vk.StructureTypeCommandBufferAllocateInfo, CommandPool: d.commandPool, CommandBufferCount: 1,
	}, &d.commands), doing)
}

// begin reports whether a command can be recorded.
func (d *Device) begin() bool {
	const doing = "recording commands"
	if !d.recording {
		d.recording, d.stamped = true, 0
		d.err = check(vk.ResetCommandPool(d.device, d.commandPool, 0), doing)
		if d.err == nil {
			d.err = check(vk.BeginCommandBuffer(d.commands, &d.beginning), doing)
		}
	}
	return d.err == nil
}

// access is some stages, and how they use memory.
type access struct{ stages, reads, writes uint32 }

var (
	shaders   = access{vk.PipelineStageComputeShaderBit, vk.AccessShaderReadBit, vk.AccessShaderWriteBit}
	transfers = access{vk.PipelineStageTransferBit, vk.AccessTransferReadBit, vk.AccessTransferWriteBit}
	host      = access{vk.PipelineStageHostBit, vk.AccessHostReadBit, 0}
)

func (d *Device) order(before access, after ...access) {
	var stages uint32
	d.barrier = vk.MemoryBarrier{SType: vk.StructureTypeMemoryBarrier, SrcAccessMask: before.writes}
	for _, next := range after {
		stages |= next.stages
		d.barrier.DstAccessMask |= next.reads | next.writes
	}
	vk.CmdPipelineBarrier(d.commands, before.stages, stages, 0, 1, &d.barrier, 0, nil, 0, nil)
}

// Dispatch runs a grid of work-groups.
func (d *Device) Dispatch(pipeline Pipeline, views Views, groups [2]int, arguments [MaxArguments]uint32) {
	if d.begin() {
		d.boundSet, d.err = d.set(views)
	}
	if d.err != nil {
		return
	}
	d.arguments = arguments
	vk.CmdBindPipeline(d.commands, vk.PipelineBindPointCompute, pipeline)
	vk.CmdBindDescriptorSets(d.commands, vk.PipelineBindPointCompute, d.pipelineLayout, 0, 1, &d.boundSet, 0, nil)
	vk.CmdPushConstants(d.commands, d.pipelineLayout, vk.ShaderStageComputeBit, 0, 4*MaxArguments, unsafe.Pointer(&d.arguments))
	vk.CmdDispatch(d.commands, uint32(groups[0]), uint32(groups[1]), 1)
	d.order(shaders, shaders)
}

func (d *Device) transfer(record func()) {
	if d.begin() {
		d.order(shaders, transfers)
		record()
		d.order(transfers, shaders, transfers, host)
	}
}

// Copy puts src at the start of dst.
func (d *Device) Copy(dst, src View) {
	d.region = vk.BufferCopy{SrcOffset: uint64(src.offset), DstOffset: uint64(dst.offset), Size: uint64(src.size)}
	d.transfer(func() { vk.CmdCopyBuffer(d.commands, src.buffer, dst.buffer, 1, &d.region) })
}

// Clear fills a view with zeros.
func (d *Device) Clear(dst View) {
	d.transfer(func() { vk.CmdFillBuffer(d.commands, dst.buffer, uint64(dst.offset), uint64(dst.size), 0) })
}

// Write puts whole words at the start of dst. They travel among the commands, so they should be few.
func (d *Device) Write(dst View, data []byte) {
	const mostAtOnce = 1 << 16
	if len(data) == 0 {
		return
	}
	d.transfer(func() {
		for at := 0; at < len(data); at += mostAtOnce {
			size := min(len(data)-at, mostAtOnce)
			vk.CmdUpdateBuffer(d.commands, dst.buffer, uint64(dst.offset+at), uint64(size), unsafe.Pointer(&data[at]))
		}
	})
}

// Stamp reads the device's clock, if it has one, once the commands so far have ended.
func (d *Device) Stamp() {
	if d.timestampBits == 0 || !d.begin() {
		return
	}
	if d.stamped == 0 {
		vk.CmdResetQueryPool(d.commands, d.timestamps, 0, MaxTimestamps)
	}
	vk.CmdWriteTimestamp(d.commands, vk.PipelineStageBottomOfPipeBit, d.timestamps, uint32(d.stamped))
	d.stamped++
}

// Lap is the time from one of the last submission's stamps to the next.
func (d *Device) Lap(stamp int) time.Duration {
	ticks := (d.ticks[stamp+1] - d.ticks[stamp]) & (1<<d.timestampBits - 1)
	return time.Duration(float64(ticks) * float64(d.tickNanoseconds))
}

// Recording says that there are commands since the last submission.
func (d *Device) Recording() bool { return d.recording }

// Discard drops them.
func (d *Device) Discard() { d.recording = false }

// Submit runs them, and waits.
func (d *Device) Submit() error {
	const doing = "running commands"
	if !d.recording {
		return nil
	}
	d.recording = false
	err := d.err
	if err == nil {
		err = cmp.Or(check(vk.EndCommandBuffer(d.commands), doing), check(vk.ResetFences(d.device, 1, &d.fence), doing))
	}
	if err == nil {
		err = check(vk.QueueSubmit(d.queue, 1, &d.batch, d.fence), doing)
	}
	if err == nil {
		err = check(vk.WaitForFences(d.device, 1, &d.fence, vk.True, math.MaxUint64), doing)
	}
	if err != nil || d.stamped == 0 {
		return err
	}
	const tickBytes, flags = 8, vk.QueryResult64Bit | vk.QueryResultWaitBit
	return check(vk.GetQueryPoolResults(d.device, d.timestamps, 0, uint32(d.stamped), unsafe.Sizeof(d.ticks), unsafe.Pointer(&d.ticks), tickBytes, flags), doing)
}
