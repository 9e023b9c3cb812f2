//go:build gpu

// Package vktest stands between our code and the real Vulkan driver, so that tests can count its calls, make them fail,
// or have it pass for a lesser device.
package vktest

import (
	"log"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/infer/infer/internal/device/vulkan"
	"github.com/infer/infer/internal/device/vulkan/vk"
)

// Call is one call of a command.
type Call struct {
	original  uintptr
	arguments [10]uintptr
}

// Forward lets the driver have it.
func (c *Call) Forward() vk.Result {
	result, _, _ := purego.SyscallN(c.original, c.arguments[:]...)
	return vk.Result(result)
}

// Pointer is an argument that is one.
func Pointer[T any](c *Call, argument int) *T { return *(**T)(unsafe.Pointer(&c.arguments[argument])) }

// Intercept has a function answer for one of vk.Addresses, until the test ends.
func Intercept(t testing.TB, address *uintptr, answer func(*Call) vk.Result) {
	t.Cleanup(replace(address, answer))
}

func replace(address *uintptr, answer func(*Call) vk.Result) (restore func()) {
	err := vk.Load()
	if err != nil {
		log.Fatal(err)
	}
	original := *address
	*address = purego.NewCallback(func(a, b, c, d, e, f, g, h, i, j uintptr) uintptr {
		return uintptr(answer(&Call{original, [...]uintptr{a, b, c, d, e, f, g, h, i, j}}))
	})
	return func() { *address = original }
}

func count(t testing.TB, address *uintptr) *atomic.Int64 {
	calls := new(atomic.Int64)
	Intercept(t, address, func(c *Call) vk.Result {
		calls.Add(1)
		return c.Forward()
	})
	return calls
}

// Traffic counts what is asked of the device.
type Traffic struct{ Submissions, Dispatches, Allocations, CopiedBytes *atomic.Int64 }

// Watch counts until the test ends.
func Watch(t testing.TB) Traffic {
	traffic := Traffic{
		Submissions: count(t, &vk.Addresses.QueueSubmit), Dispatches: count(t, &vk.Addresses.CmdDispatch),
		Allocations: count(t, &vk.Addresses.AllocateMemory), CopiedBytes: new(atomic.Int64),
	}
	Intercept(t, &vk.Addresses.CmdCopyBuffer, func(c *Call) vk.Result {
		traffic.CopiedBytes.Add(int64(Pointer[vk.BufferCopy](c, 4).Size))
		return c.Forward()
	})
	return traffic
}

// LoseDevice makes submissions fail while the result is true.
func LoseDevice(t testing.TB) *atomic.Bool {
	isLost := new(atomic.Bool)
	Intercept(t, &vk.Addresses.QueueSubmit, func(c *Call) vk.Result {
		if isLost.Load() {
			return vk.ErrorDeviceLost
		}
		return c.Forward()
	})
	return isLost
}

// LimitAllocations makes them fail once the result has counted down to 0.
func LimitAllocations(t testing.TB) *atomic.Int64 {
	left := new(atomic.Int64)
	Intercept(t, &vk.Addresses.AllocateMemory, func(c *Call) vk.Result {
		if left.Add(-1) < 0 {
			return vk.ErrorOutOfDeviceMemory
		}
		return c.Forward()
	})
	return left
}

func editing[T any](edit func(*T)) func(*Call) vk.Result {
	return func(c *Call) vk.Result {
		result := c.Forward()
		edit(Pointer[T](c, 1))
		return result
	}
}

// EditProperties changes what devices say of themselves.
func EditProperties(t testing.TB, edit func(*vk.PhysicalDeviceProperties)) {
	Intercept(t, &vk.Addresses.GetPhysicalDeviceProperties, editing(edit))
}

// EditMemory changes what they say of their memory.
func EditMemory(t testing.TB, edit func(*vk.PhysicalDeviceMemoryProperties)) {
	Intercept(t, &vk.Addresses.GetPhysicalDeviceMemoryProperties, editing(edit))
}

// ShrinkHeaps changes the memory that they say they have.
func ShrinkHeaps(t testing.TB, bytes uint64) {
	EditMemory(t, func(p *vk.PhysicalDeviceMemoryProperties) {
		for i := range p.MemoryHeaps {
			p.MemoryHeaps[i].Size = bytes
		}
	})
}

// Main runs a package's tests. If INFER_TEST_SUBGROUP is set, the device must have that size of subgroup; for 0, it is
// made to have none, and the least limits that Vulkan allows. INFER_TEST_NO_BARRIERS drops those between dispatches.
func Main(m *testing.M) {
	wanted := os.Getenv("INFER_TEST_SUBGROUP")
	if wanted == "0" {
		replace(&vk.Addresses.GetPhysicalDeviceProperties2, editing(func(p *vk.PhysicalDeviceProperties2) {
			(*vk.PhysicalDeviceSubgroupProperties)(p.PNext).SupportedOperations = vk.SubgroupFeatureBasicBit
		}))
		replace(&vk.Addresses.GetPhysicalDeviceProperties, editing(func(p *vk.PhysicalDeviceProperties) {
			p.Limits.MaxComputeWorkGroupInvocations, p.Limits.MaxComputeSharedMemorySize = 128, 16<<10
		}))
	}
	if os.Getenv("INFER_TEST_NO_BARRIERS") != "" {
		replace(&vk.Addresses.CmdPipelineBarrier, func(c *Call) vk.Result {
			if c.arguments[1] == c.arguments[2] { // the stages before and after it
				return 0
			}
			return c.Forward()
		})
	}
	adapters, err := vulkan.Adapters()
	if err != nil {
		log.Fatal(err)
	}
	if wanted != "" && strconv.Itoa(adapters[0].SubgroupSize) != wanted {
		log.Fatalf("%s has subgroups of %d, want %s", adapters[0].Name, adapters[0].SubgroupSize, wanted)
	}
	m.Run()
}
