package machine

import (
	"os"

	"golang.org/x/sys/unix"
)

func host() procFS { return procFS{os.DirFS("/")} }

func cpuQuota() (int, bool) { return host().cpuQuota() }

func fastCPUs() (cores, threads int) {
	var set unix.CPUSet
	err := unix.SchedGetaffinity(0, &set)
	if err != nil {
		return 0, 0
	}
	var allowed []int
	for cpu := 0; len(allowed) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			allowed = append(allowed, cpu)
		}
	}
	return host().fastCPUs(allowed)
}

func availableMemory() (int64, bool) { return host().availableMemory() }

func cpuName() string { return host().cpuName() }

func freeDisk(path string) (int64, bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	// Some network and FUSE file systems report no blocks at all.
	return int64(stat.Bavail * uint64(stat.Frsize)), err == nil && stat.Blocks > 0
}
