package machine

import (
	"fmt"
	"testing"
	"testing/fstest"
)

type files map[string]string

func (f files) procFS() procFS {
	root := fstest.MapFS{}
	for name, content := range f {
		root[name] = &fstest.MapFile{Data: []byte(content + "\n")}
	}
	return procFS{root}
}

const (
	self     = "proc/self/cgroup"
	cgroup   = "sys/fs/cgroup/"
	dockerV1 = "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n3:cpuset:/other\n0::/"
)

func TestCPUQuota(t *testing.T) {
	for name, test := range map[string]struct {
		files files
		want  int // 0 for no quota
	}{
		"no cgroups":   {files{}, 0},
		"v2 unlimited": {files{self: "0::/", cgroup + "cpu.max": "max 100000"}, 0},
		"v2 one CPU":   {files{self: "0::/", cgroup + "cpu.max": "100000 100000"}, 1},
		"v2 half":      {files{self: "0::/", cgroup + "cpu.max": "50000 100000"}, 1},
		"v2 fraction":  {files{self: "0::/", cgroup + "cpu.max": "250000 100000"}, 2},
		"v2 tighter parent": {files{
			self: "0::/pod/app", cgroup + "pod/app/cpu.max": "800000 100000", cgroup + "pod/cpu.max": "300000 100000",
		}, 3},
		"v1 unlimited": {files{self: dockerV1, cgroup + "cpu/cpu.cfs_quota_us": "-1", cgroup + "cpu/cpu.cfs_period_us": "100000"}, 0},
		"v1 container": {files{self: dockerV1, cgroup + "cpu/cpu.cfs_quota_us": "200000", cgroup + "cpu/cpu.cfs_period_us": "50000"}, 4},
	} {
		got, limited := test.files.procFS().cpuQuota()
		if limited != (test.want > 0) || limited && got != test.want {
			t.Errorf("%s: got %d, %v, want %d", name, got, limited, test.want)
		}
	}
}

func TestAvailableMemory(t *testing.T) {
	for name, test := range map[string]struct {
		files files
		want  int64
	}{
		"no cgroups":     {files{}, 8000 * 1024},
		"v2 unlimited":   {files{self: "0::/", cgroup + "memory.max": "max", cgroup + "memory.current": "700"}, 8000 * 1024},
		"v2 over budget": {files{self: "0::/", cgroup + "memory.max": "1000", cgroup + "memory.current": "1100"}, 0},
		"v2 with cached files": {files{
			self: "0::/a/b", cgroup + "a/memory.max": "1000", cgroup + "a/memory.current": "900",
			cgroup + "a/memory.stat": "anon 300\nfile 600\ninactive_file 400\nactive_file 100",
		}, 600},
		"v1 unlimited": {files{self: dockerV1, cgroup + "memory/memory.limit_in_bytes": "9223372036854771712"}, 8000 * 1024},
		"v1 with cached files": {files{
			self: dockerV1, cgroup + "memory/memory.limit_in_bytes": "1000", cgroup + "memory/memory.usage_in_bytes": "900",
			cgroup + "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200\ntotal_active_file 50",
		}, 350},
	} {
		test.files["proc/meminfo"] = "MemTotal:  16000 kB\nMemAvailable:    8000 kB\nSwapFree: 4000 kB"
		if got, known := test.files.procFS().availableMemory(); !known || got != test.want {
			t.Errorf("%s: got %d, %v, want %d", name, got, known, test.want)
		}
	}
	if _, known := (files{}).procFS().availableMemory(); known {
		t.Error("memory is known without /proc")
	}
}

func TestCPUName(t *testing.T) {
	for info, want := range map[string]string{
		"processor\t: 0\nmodel\t\t: 143\nmodel name\t: Xeon": "Xeon",
		"hart\t: 0\nisa\t: rv64gcv\nuarch\t: spacemit,x60":   "spacemit,x60",
		"processor\t: 0\nCPU part\t: 0xd0c":                  "",
	} {
		if got := (files{"proc/cpuinfo": info}).procFS().cpuName(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFastCPUs(t *testing.T) {
	each := func(name string, values ...string) files {
		f := files{}
		for cpu, value := range values {
			f[fmt.Sprint("sys/devices/system/cpu/cpu", cpu, "/", name)] = value
		}
		return f
	}
	const siblings = "topology/thread_siblings_list"
	for name, test := range map[string]struct {
		files          files
		allowed        []int
		cores, threads int
	}{
		"no files":          {files{}, []int{0, 1, 2}, 3, 3},
		"two threads each":  {each(siblings, "0,2", "1,3", "0,2", "1,3"), []int{0, 1, 2, 3}, 2, 4},
		"one core allowed":  {each(siblings, "0,2", "1,3", "0,2", "1,3"), []int{1, 3}, 1, 2},
		"big and little":    {each("cpu_capacity", "414", "414", "1024", "700"), []int{0, 1, 2, 3}, 2, 2},
		"only little":       {each("cpu_capacity", "414", "414", "1024", "700"), []int{0, 1}, 2, 2},
		"a very slow clock": {each("cpufreq/cpuinfo_max_freq", "5000000", "3800000", "2100000"), []int{0, 1, 2}, 2, 2},
	} {
		cores, threads := test.files.procFS().fastCPUs(test.allowed)
		if cores != test.cores || threads != test.threads {
			t.Errorf("%s: %d cores and %d threads", name, cores, threads)
		}
	}
}
