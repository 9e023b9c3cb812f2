package ukernel

import (
	"fmt"
	"slices"
	"strings"
)

// Tuning is the choices that suit one kind of CPU. They change no bit of any result, and all run on every CPU.
type Tuning struct {
	Name string
	// BlockBytes is the most that a block's activations, or its sums, or a packed part of a dense B should take: half of
	// the second-level cache, where more than 512 KiB of that gains nothing.
	BlockBytes int

	// separateBroadcasts picks the AVX-512 tiles that broadcast an activation once, and not within each multiply-add.
	separateBroadcasts bool

	// readsStreams has a single row read four panels at once, each a little ahead, in place of one far ahead.
	readsStreams bool

	// The first tuning is chosen whose maker and any family are the CPU's, and whose second-level cache the CPU has at least.
	cpuModel
}

// cpuModel is what tunings go by. The cache is a core's second-level one.
type cpuModel struct {
	maker              string
	family, cacheBytes int
}

var tunings = []Tuning{
	{Name: "intel", cpuModel: cpuModel{maker: "GenuineIntel", cacheBytes: 512 << 10}, BlockBytes: 256 << 10, separateBroadcasts: true},
	{Name: "intel-small", cpuModel: cpuModel{maker: "GenuineIntel"}, BlockBytes: 128 << 10, separateBroadcasts: true},
	{Name: "zen3", cpuModel: cpuModel{maker: "AuthenticAMD", family: 0x19}, BlockBytes: 256 << 10, readsStreams: true},
	{Name: "standard", BlockBytes: 256 << 10},
}

// TuningNames lists the tunings.
func TuningNames() (names []string) {
	for _, tuning := range tunings {
		names = append(names, tuning.Name)
	}
	return names
}

func tuningFor(cpu cpuModel) Tuning {
	suits := func(t Tuning) bool {
		return (t.maker == "" || t.maker == cpu.maker) && (t.family == 0 || t.family == cpu.family) && t.cacheBytes <= cpu.cacheBytes
	}
	return tunings[slices.IndexFunc(tunings, suits)]
}

// findTuning takes "auto" and "" for this CPU's.
func findTuning(name string) (Tuning, error) {
	if isAuto(name) {
		return tuningFor(identifyCPU()), nil
	}
	i := slices.Index(TuningNames(), name)
	if i < 0 {
		return Tuning{}, fmt.Errorf("unknown tuning %q: use one of auto, %s", name, strings.Join(TuningNames(), ", "))
	}
	return tunings[i], nil
}
