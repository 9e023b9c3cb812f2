package ukernel

import (
	"runtime"

	"golang.org/x/sys/cpu"

	"github.com/infer/infer/tensor"
)

// Integer dot and matrix products aside, the NEON table uses nothing beyond ARMv8.0, which Go itself needs.
func detect() []ISA {
	table := &Table{
		Name: "neon", VectorBits: 128, Math: neonMath, Peak: neonPeak, PeakFlops: neonPeakFlops,
		IntegerPeak: neonQ4Peak, IntegerPeakOps: 2 * neonPeakFlops, stored: neonStored,
		entries: map[Format]*Entry{
			F32:  neonEntry(tensor.F32, neonF32Tiles, neonF32Tile1x32),
			F16:  neonEntry(tensor.F16, neonF16Tiles, neonF16Tile1x32),
			BF16: neonEntry(tensor.BF16, neonBF16Tiles, neonBF16Tile1x32),
			Q8:   neonQuantEntry(Q8, 1, neonQ8Tiles, neonQ8Tile1x32),
			Q4:   neonQuantEntry(Q4, 1, neonQ4Tiles, neonQ4Tile1x32),
		},
	}
	reason := "the CPU has NEON, without dot products"
	// Every ARM64 Mac has them, whether or not its macOS has the sysctl that package cpu asks.
	if cpu.ARM64.HasASIMDDP || runtime.GOOS == "darwin" {
		table.entries[Q8] = neonQuantEntry(Q8, 4, neonQ8DotTiles, neonQ8DotTile1x32)
		table.entries[Q4] = neonQuantEntry(Q4, 4, neonQ4DotTiles, neonQ4DotTile1x32)
		table.IntegerPeak, table.IntegerPeakOps, table.stored = neonQ8DotPeak, 4*neonPeakFlops, neonDotStored
		reason = "the CPU has NEON, with dot products"
	}
	// Apple's cores multiply no faster with the matrix instruction.
	if cpu.ARM64.HasI8MM && runtime.GOOS != "darwin" {
		table.entries[Q8] = neonQuantEntry(Q8, 8, neonQ8MatrixTiles, nil)
		table.entries[Q4] = neonQuantEntry(Q4, 8, neonQ4MatrixTiles, nil)
		table.IntegerPeak, table.IntegerPeakOps, table.stored = neonQ8MatrixPeak, 8*neonPeakFlops, neonMatrixStored
		reason += " and i8mm"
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

func neonQuantEntry(format Format, wordBytes int, tiles []TileFunc, wide TileFunc) *Entry {
	e := quantEntry(newQuantLayout(format, 8, wordBytes), neonQuantizers, tiles)
	if wide != nil {
		e.Wide, e.WidePanels = wide, 4
	}
	return e
}
