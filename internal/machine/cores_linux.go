package machine

import (
	"fmt"

	"golang.org/x/sys/unix"
)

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

// fastCPUs leaves out those with under 45% of the best one's speed: its capacity where Linux rates that, or else its clock.
func (p procFS) fastCPUs(allowed []int) (cores, threads int) {
	folder := func(cpu int) string { return fmt.Sprint("sys/devices/system/cpu/cpu", cpu) }
	speeds, best := map[int]int64{}, int64(0)
	for _, cpu := range allowed {
		speeds[cpu] = number(p.text(folder(cpu), "cpu_capacity"))
		if speeds[cpu] == 0 {
			speeds[cpu] = number(p.text(folder(cpu), "cpufreq/cpuinfo_max_freq"))
		}
		best = max(best, speeds[cpu])
	}
	seen := map[string]bool{}
	for _, cpu := range allowed {
		if 100*speeds[cpu] < 45*best {
			continue
		}
		siblings := p.text(folder(cpu), "topology/thread_siblings_list")
		if siblings == "" || !seen[siblings] {
			cores++
		}
		seen[siblings], threads = true, threads+1
	}
	return cores, threads
}
