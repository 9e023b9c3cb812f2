package ukernel

import "github.com/infer/infer/tensor"

// The NEON table uses nothing beyond ARMv8.0, which Go itself needs.
func detect() []ISA {
	table := &Table{
		Name: "neon", VectorBits: 128, Math: neonMath, Peak: neonPeak, PeakFlops: neonPeakFlops,
		entries: map[Format]*Entry{
			F32:  neonEntry(tensor.F32, neonF32Tiles, neonF32Tile1x32),
			F16:  neonEntry(tensor.F16, neonF16Tiles, neonF16Tile1x32),
			BF16: neonEntry(tensor.BF16, neonBF16Tiles, neonBF16Tile1x32),
		},
	}
	return []ISA{{Name: table.Name, Table: table, Reason: "every ARM64 CPU has NEON"}}
}

func neonEntry(dtype tensor.DType, tiles []TileFunc, wide TileFunc) *Entry {
	layout := plainLayout{dtype: dtype, cols: 8, group: 1, transpose: neonTransposeHalves}
	if dtype == tensor.F32 {
		layout.transpose = neonTransposeWords
	}
	return &Entry{Layout: layout, Tiles: tiles, Wide: wide, WidePanels: 4}
}
