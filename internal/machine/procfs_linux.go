package machine

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// procFS reads Linux's /proc and /sys below a root folder. A file that cannot be read says nothing.
type procFS struct{ root fs.FS }

// cpuQuota rounds down: a thread for the fraction would get the whole team throttled.
func (p procFS) cpuQuota() (cpus int, limited bool) {
	cpus = math.MaxInt
	for _, dir := range p.cgroups("cpu") {
		quota, period, v2 := strings.Cut(p.text(dir, "cpu.max"), " ")
		if !v2 {
			quota, period = p.text(dir, "cpu.cfs_quota_us"), p.text(dir, "cpu.cfs_period_us")
		}
		if number(quota) > 0 && number(period) > 0 {
			cpus, limited = min(cpus, max(1, int(number(quota)/number(period)))), true
		}
	}
	return cpus, limited
}

// memoryFiles names a cgroup version's accounts. Cached file pages count as used, but give way on demand.
var memoryFiles = []struct{ limit, usage, activeFile, inactiveFile string }{
	{"memory.max", "memory.current", "active_file", "inactive_file"},
	{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file", "total_inactive_file"},
}

func (p procFS) availableMemory() (bytes int64, known bool) {
	kilobytes := field(p.text("proc", "meminfo"), "MemAvailable", ":")
	if kilobytes == "" {
		return 0, false
	}
	bytes = number(strings.TrimSuffix(kilobytes, " kB")) * 1024
	for _, dir := range p.cgroups("memory") {
		stat := p.text(dir, "memory.stat")
		for _, files := range memoryFiles {
			if limit := number(p.text(dir, files.limit)); limit > 0 {
				cached := number(field(stat, files.activeFile, " ")) + number(field(stat, files.inactiveFile, " "))
				used := max(0, number(p.text(dir, files.usage))-cached)
				bytes = min(bytes, max(0, limit-used))
			}
		}
	}
	return bytes, true
}

func (p procFS) cpuName() string {
	info := p.text("proc", "cpuinfo")
	return cmp.Or(field(info, "model name", ":"), field(info, "uarch", ":"), field(info, "Model", ":")) // x86, RISC-V, Arm boards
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

// cgroups lists the folders whose limits bind the process: its own group's and every ancestor's.
// A container often sees only the last, since its group is mounted as the root.
func (p procFS) cgroups(controller string) []string {
	var dirs []string
	for line := range strings.Lines(p.text("proc/self", "cgroup")) {
		_, membership, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(membership, ":")
		mount := "sys/fs/cgroup"
		if slices.Contains(strings.Split(controllers, ","), controller) {
			mount = path.Join(mount, controller)
		} else if controllers != "" {
			continue
		}
		for group = path.Join("/", group); group != "/"; group = path.Dir(group) {
			dirs = append(dirs, mount+group)
		}
		dirs = append(dirs, mount)
	}
	return dirs
}

func (p procFS) text(dir, name string) string {
	content, _ := fs.ReadFile(p.root, path.Join(dir, name))
	return strings.TrimSpace(string(content))
}

// field is the value on the first line of text that has the key.
func field(text, key, separator string) string {
	for line := range strings.Lines(text) {
		if name, value, _ := strings.Cut(line, separator); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// number is 0 for "max" and whatever else is no integer.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
