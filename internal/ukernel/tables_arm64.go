package ukernel

import (
	"runtime"

	"golang.org/x/sys/cpu"

	"github.com/infer/infer/tensor"
)

// Dot products aside, the NEON table uses nothing beyond ARMv8.0, which Go itself needs.
func detect() []ISA {
	table := &Table{
		Name: "neon", VectorBits: 128, Math: neonMath, Peak: neonPeak, PeakFlops: neonPeakFlops,
		entries: map[Format]*Entry{
			F32:  neonEntry(tensor.F32, neonF32Tiles, neonF32Tile1x32),
			F16:  neonEntry(tensor.F16, neonF16Tiles, neonF16Tile1x32),
			BF16: neonEntry(tensor.BF16, neonBF16Tiles, neonBF16Tile1x32),
			Q8:   neonQuantEntry(8, false, neonQ8Tiles, neonQ8Tile1x32),
			Q4:   neonQuantEntry(4, false, neonQ4Tiles, neonQ4Tile1x32),
		},
	}
	reason := "the CPU has NEON, without dot products"
	// Every ARM64 Mac has them, whether or not its macOS has the sysctl that package cpu asks.
	if cpu.ARM64.HasASIMDDP || runtime.GOOS == "darwin" {
		table.entries[Q8] = neonQuantEntry(8, true, neonQ8DotTiles, neonQ8DotTile1x32)
		table.entries[Q4] = neonQuantEntry(4, true, neonQ4DotTiles, neonQ4DotTile1x32)
		reason = "the CPU has NEON, with dot products"
	}
	return []ISA{{Name: table.Name, Table: table, Reason: reason}}
}

func neonEntry(dtype tensor.DType, tiles []TileFunc, wide TileFunc) *Entry {
	layout := plainLayout{dtype: dtype, cols: 8, group: 1, transpose: neonTransposeHalves}
	if dtype == tensor.F32 {
		layout.transpose = neonTransposeWords
	}
	return &Entry{Layout: layout, Tiles: tiles, Wide: wide, WidePanels: 4}
}

func neonQuantEntry(bits int, dot bool, tiles []TileFunc, wide TileFunc) *Entry {
	weights := quantizer{bits: bits, vector: neonQuantize8}
	if bits == 4 {
		weights.vector = neonQuantize4
	}
	return &Entry{
		Layout: QuantLayout{quantizer: weights, cols: 8, byteWords: !dot}, Tiles: tiles, Wide: wide, WidePanels: 4,
		Activations: int8Activations{quantizer{bits: 8, vector: neonQuantize8}},
	}
}
