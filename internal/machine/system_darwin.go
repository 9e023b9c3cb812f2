package machine

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func cpuQuota() (int, bool) { return 0, false }

func fastCPUs() (cores, threads int) {
	count, _ := unix.SysctlUint32("hw.nperflevels")
	levels := make([]coreLevel, count)
	for i := range levels {
		prefix := fmt.Sprintf("hw.perflevel%d.", i)
		name, _ := unix.Sysctl(prefix + "name")
		physical, _ := unix.SysctlUint32(prefix + "physicalcpu")
		logical, _ := unix.SysctlUint32(prefix + "logicalcpu")
		levels[i] = coreLevel{name, int(physical), int(logical)}
	}
	return fastLevels(levels)
}

func availableMemory() (int64, bool) {
	bytes, err := unix.SysctlUint64("hw.memsize")
	return int64(bytes), err == nil
}

func cpuName() string {
	name, _ := unix.Sysctl("machdep.cpu.brand_string")
	return name
}

func freeDisk(path string) (int64, bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err == nil
}
