package machine

import (
	"os"

	"golang.org/x/sys/unix"
)

func host() procFS { return procFS{os.DirFS("/")} }

func cpuQuota() (int, bool) { return host().cpuQuota() }

// AllowedCPUs are those that the calling thread may run on.
func AllowedCPUs() (allowed []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set) // it stays empty on failure
	for cpu := 0; len(allowed) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			allowed = append(allowed, cpu)
		}
	}
	return allowed
}

func fastCPUs() (cores, threads int) { return host().fastCPUs(AllowedCPUs()) }

func availableMemory() (int64, bool) { return host().availableMemory() }

func cpuName() string { return host().cpuName() }

func freeDisk(path string) (int64, bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	// Some network and FUSE file systems report no blocks at all.
	return int64(stat.Bavail * uint64(stat.Frsize)), err == nil && stat.Blocks > 0
}
