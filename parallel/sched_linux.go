package parallel

import (
	"runtime"

	"golang.org/x/sys/unix"
)

func allowedCPUs() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return nil
	}
	var cpus []int
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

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

func unbindThread(previous unix.CPUSet) {
	_ = unix.SchedSetaffinity(0, &previous)
	runtime.UnlockOSThread()
}

func yieldCPU() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
