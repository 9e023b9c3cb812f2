// Package machine reports what this computer, or the container in it, lets the process use.
package machine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
)

// CPUs is the number of threads that can run at once within GOMAXPROCS, the affinity mask and the cgroup quota.
func CPUs() int {
	cpus := min(runtime.GOMAXPROCS(0), runtime.NumCPU())
	if quota, limited := cpuQuota(); limited {
		return min(cpus, quota)
	}
	return cpus
}

// DefaultThreads is a thread for each fast core. A core's second thread adds no arithmetic, but a few cores cannot use
// all of memory's bandwidth, so up to four threads may share them.
func DefaultThreads() int {
	cores, threads := fastCPUs()
	if cores == 0 {
		return CPUs()
	}
	return min(max(cores, min(threads, 4)), CPUs())
}

// AvailableMemory is what the process can allocate without swapping or being killed. Outside Linux it is all the RAM.
func AvailableMemory() (bytes int64, known bool) {
	return availableMemory()
}

// FreeDisk is the space that this user can fill on the disk that holds path, which need not exist yet.
func FreeDisk(path string) (bytes int64, known bool) {
	for {
		bytes, known = freeDisk(path)
		parent := filepath.Dir(path)
		if known || parent == path {
			return bytes, known
		}
		path = parent
	}
}

// CPUName is the processor's model, or its architecture where the system names none.
func CPUName() string { return cmp.Or(cpuName(), runtime.GOARCH) }

// FormatBytes writes a size in decimal units, as the hub does: "2.2 GB", "269 MB".
func FormatBytes(n int64) string {
	units := []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	size, unit := float64(n), 0
	for size >= 999.5 {
		size /= 1000
		unit++
	}
	if unit > 0 && size < 9.95 {
		return fmt.Sprintf("%.1f %s", size, units[unit])
	}
	return fmt.Sprintf("%.0f %s", size, units[unit])
}
