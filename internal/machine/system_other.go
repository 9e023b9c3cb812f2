//go:build !linux && !darwin && !windows

package machine

func cpuQuota() (int, bool) { return 0, false }

func fastCPUs() (cores, threads int) { return 0, 0 }

func availableMemory() (int64, bool) { return 0, false }

func cpuName() string { return "" }

func freeDisk(string) (int64, bool) { return 0, false }
