package machine

import (
	"math"
	"path/filepath"
	"runtime"
	"testing"
)

func TestCPUsFollowsGOMAXPROCSUpToTheAffinityMask(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if got := CPUs(); got != 1 {
		t.Errorf("with GOMAXPROCS=1, got %d", got)
	}
	runtime.GOMAXPROCS(runtime.NumCPU() + 3)
	if got := CPUs(); got < 1 || got > runtime.NumCPU() {
		t.Errorf("got %d of %d CPUs", got, runtime.NumCPU())
	}
}

func TestThisMachineHasMemoryAndDisk(t *testing.T) {
	if bytes, known := AvailableMemory(); !known || bytes <= 0 {
		t.Errorf("memory: %d, %v", bytes, known)
	}
	if bytes, known := FreeDisk(filepath.Join(t.TempDir(), "not", "yet")); !known || bytes <= 0 {
		t.Errorf("disk: %d, %v", bytes, known)
	}
}

func TestFormatBytes(t *testing.T) {
	for n, want := range map[int64]string{
		0: "0 B", 999: "999 B", 1000: "1.0 kB", 9_960: "10 kB", 999_600: "1.0 MB",
		269_060_552: "269 MB", 2_200_119_864: "2.2 GB", math.MaxInt64: "9.2 EB",
	} {
		if got := FormatBytes(n); got != want {
			t.Errorf("FormatBytes(%d) = %q, want %q", n, got, want)
		}
	}
}

func TestEveryLevelOfAMacsFastCoresCounts(t *testing.T) {
	for want, levels := range map[int][]coreLevel{
		18: {{"Super", 6, 6}, {"Performance", 12, 12}},
		4:  {{"Super", 4, 4}, {"Efficiency", 6, 6}},
		8:  {{"Performance", 8, 8}, {"Efficiency", 2, 2}},
		6:  {{"", 6, 6}, {"", 2, 2}},
		0:  nil,
	} {
		if cores, threads := fastLevels(levels); cores != want || threads != want {
			t.Errorf("%v: %d cores and %d threads, want %d", levels, cores, threads, want)
		}
	}
}
