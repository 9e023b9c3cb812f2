package machine

import "golang.org/x/sys/unix"

func cpuQuota() (int, bool) { return 0, false }

func fastCPUs() (cores, threads int) {
	physical, _ := unix.SysctlUint32("hw.perflevel0.physicalcpu")
	logical, _ := unix.SysctlUint32("hw.perflevel0.logicalcpu")
	return int(physical), int(logical)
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
