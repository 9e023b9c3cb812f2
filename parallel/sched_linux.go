package parallel

import (
	"runtime"
	"unsafe"

	"github.com/infer/infer/internal/machine"
	"golang.org/x/sys/unix"
)

func allowedCPUs() []int { return machine.AllowedCPUs() }

// bindThread pins the calling goroutine to one CPU. Binding only tunes speed, so a refusal is ignored.
func bindThread(cpu int) (previous unix.CPUSet) {
	runtime.LockOSThread()
	if unix.SchedGetaffinity(0, &previous) == nil {
		var set unix.CPUSet
		set.Set(cpu)
		_ = unix.SchedSetaffinity(0, &set)
	}
	return previous
}

// moveAwayFrom has the system move the calling thread to a CPU that no member was last seen on, if there is one.
// The thread is then free to move again.
func moveAwayFrom(members []member) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	free := allowed
	for i := range members {
		if cpu := members[i].cpu.Load(); cpu != unknownCPU {
			free.Clear(int(cpu))
		}
	}
	if unix.SchedSetaffinity(0, &free) == nil {
		_ = unix.SchedSetaffinity(0, &allowed)
	}
}

func currentCPU() int32 {
	cpu := int32(unknownCPU)
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0)
	return cpu
}

func unbindThread(previous unix.CPUSet) {
	_ = unix.SchedSetaffinity(0, &previous)
	runtime.UnlockOSThread()
}

func yieldCPU() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
