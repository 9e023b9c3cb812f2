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

	// The first tuning is chosen whose maker is the CPU's, and whose second-level cache the CPU has at least.
	maker      string
	cacheBytes int
}

var tunings = []Tuning{
	{Name: "intel", maker: "GenuineIntel", cacheBytes: 512 << 10, BlockBytes: 256 << 10, separateBroadcasts: true},
	{Name: "intel-small", maker: "GenuineIntel", BlockBytes: 128 << 10, separateBroadcasts: true},
	{Name: "standard", BlockBytes: 256 << 10},
}

// TuningNames lists the tunings.
func TuningNames() (names []string) {
	for _, tuning := range tunings {
		names = append(names, tuning.Name)
	}
	return names
}

func tuningFor(maker string, cacheBytes int) Tuning {
	suits := func(t Tuning) bool { return (t.maker == "" || t.maker == maker) && t.cacheBytes <= cacheBytes }
	return tunings[slices.IndexFunc(tunings, suits)]
}

// findTuning takes "auto" and "" for this CPU's.
func findTuning(name string) (Tuning, error) {
	if name == "auto" || name == "" {
		return tuningFor(identifyCPU()), nil
	}
	i := slices.Index(TuningNames(), name)
	if i < 0 {
		return Tuning{}, fmt.Errorf("unknown tuning %q: use one of auto, %s", name, strings.Join(TuningNames(), ", "))
	}
	return tunings[i], nil
}
