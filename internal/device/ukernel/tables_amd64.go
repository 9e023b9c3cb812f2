package ukernel

import (
	"golang.org/x/sys/cpu"

	"github.com/infer/infer/tensor"
)

func detect() []ISA {
	avx2 := ISA{Name: "avx2", Reason: "the CPU or the operating system lacks AVX2 with FMA"}
	avxVNNI := ISA{Name: "avxvnni", Reason: "the CPU lacks AVX2 with AVX-VNNI"}
	avx512 := ISA{Name: "avx512", Reason: "the CPU or the operating system lacks AVX-512 F, DQ, BW and VL"}
	x := &cpu.X86
	// Every CPU with AVX2 and FMA also has F16C, which package cpu does not report.
	if x.HasAVX2 && x.HasFMA {
		avx2.Table, avx2.Reason = avx2Table(), "the CPU has AVX2 and FMA"
	}
	if avx2.Table != nil && x.HasAVXVNNI {
		avxVNNI.Table, avxVNNI.Reason = avx2Table(), "the CPU has AVX2, FMA and AVX-VNNI"
		avxVNNI.Table.Name, avxVNNI.Table.IntegerPeak = avxVNNI.Name, avx2Q8DotPeak
		avxVNNI.Table.useIntegers(16, avx2Q8DotTiles, avx2Q4DotTiles, avx2DotStored)
	}
	if avx2.Table != nil && x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL {
		avx512.Table, avx512.Reason = avx512Table(), "the CPU has AVX-512 F, DQ, BW, VL"
		if x.HasAVX512BF16 {
			dot := x86Entry(tensor.BF16, 32, avx512BF16DotTiles)
			dot.Activations = bf16Activations{}
			avx512.Table.entries[BF16Dot] = withCompact(dot, avx512BF16DotCompactTiles, avx512BF16DotExpanding, avx512Compress)
			avx512.Reason += ", BF16"
		}
		if x.HasAVX512VNNI {
			avx512.Table.useIntegers(32, avx512Q8DotTiles, avx512Q4DotTiles, avx512DotStored)
			avx512.Table.IntegerPeak = avx512Q8DotPeak
			avx512.Reason += ", VNNI"
		}
	}
	return []ISA{avx2, avxVNNI, avx512}
}

func avx2Table() *Table {
	bf16 := withCompact(x86Entry(tensor.BF16, 16, avx2BF16Tiles), avx2BF16CompactTiles, avx2BF16Expanding, avx2Compress)
	bf16.compact.Wide, bf16.compact.WidePanels = avx2BF16CompactTile1x32, 2
	bf16.compact.directRows *= 2 // decoding a panel twice costs less than writing it out and reading it back
	table := &Table{
		Name: "avx2", VectorBits: 256, Math: avx2Math, Peak: avx2Peak, PeakFlops: avx2PeakFlops,
		IntegerPeak: avx2Q8Peak, IntegerPeakOps: 4 * avx2PeakFlops,
		widenBF16: avx2WidenBF16, spreadRow: avx2SpreadRow,
		entries: map[Format]*Entry{
			F32:  x86Entry(tensor.F32, 16, avx2F32Tiles),
			F16:  x86Entry(tensor.F16, 16, avx2F16Tiles),
			BF16: bf16,
		},
	}
	table.useIntegers(16, avx2Q8Tiles, avx2Q4Tiles, avx2Stored)
	table.entries[Q8].limitActivations(pairLimit, avx2LimitedQuantizers)
	table.streaming = streamingTiles{
		formats: map[Format]TileFunc{F32: avx2F32Tile1x64, F16: avx2F16Tile1x64, BF16: avx2BF16Tile1x64, Q8: avx2Q8Tile1x64, Q4: avx2Q4Tile1x64},
		q4:      avx2Q4ApartTile1x64, q4Halves: avx2Q4HalvesTile1x64, q6Halves: avx2Q6HalvesTile1x64, q8Halves: avx2Q8HalvesTile1x64,
	}
	return table
}

func avx512Table() *Table {
	table := &Table{
		Name: "avx512", VectorBits: 512, Math: avx512Math, Peak: avx512Peak, PeakFlops: avx512PeakFlops,
		IntegerPeak: avx512Q8Peak, IntegerPeakOps: 4 * avx512PeakFlops,
		widenBF16: avx2WidenBF16, spreadRow: avx512SpreadRow,
		entries: map[Format]*Entry{
			F32:  x86Entry(tensor.F32, 32, avx512F32Tiles),
			F16:  x86Entry(tensor.F16, 32, avx512F16Tiles),
			BF16: withCompact(x86Entry(tensor.BF16, 32, avx512BF16Tiles), avx512BF16CompactTiles, avx512BF16Expanding, avx512Compress),
		},
		separate: map[Format]*Entry{
			F32:  x86Entry(tensor.F32, 32, avx512F32SeparateTiles),
			F16:  x86Entry(tensor.F16, 32, avx512F16SeparateTiles),
			BF16: withCompact(x86Entry(tensor.BF16, 32, avx512BF16SeparateTiles), avx512BF16SeparateCompactTiles, avx512BF16SeparateExpanding, avx512Compress),
		},
	}
	table.useIntegers(32, avx512Q8Tiles, avx512Q4Tiles, avx512Stored)
	table.entries[Q8].limitActivations(pairLimit, avx2LimitedQuantizers)
	return table
}

func x86Entry(dtype tensor.DType, cols int, tiles []TileFunc) *Entry {
	layout := plainLayout{dtype: dtype, cols: cols, group: 1, transpose: avx2TransposeWords}
	switch dtype {
	case tensor.F16:
		layout.transpose = avx2TransposeHalves
	case tensor.BF16:
		layout.group = 2 // a shift and a mask widen a pair, and the dot instruction takes it whole
	}
	return &Entry{Layout: layout, Tiles: tiles}
}

func withCompact(plain *Entry, tiles []TileFunc, expanding TileFunc, compress compressor) *Entry {
	plain.compact = &Entry{
		Layout: compactLayout{plain.Layout.(plainLayout), compress}, Tiles: tiles, Activations: plain.Activations,
		expanding: expanding, plain: plain, directRows: len(tiles),
	}
	return plain
}

func (t *Table) useIntegers(cols int, q8, q4 []TileFunc, stored storedTiles) {
	t.stored, t.streaming = stored, streamingTiles{}
	for format, tiles := range map[Format][]TileFunc{Q8: q8, Q4: q4} {
		layout := newQuantLayout(format, cols, 4)
		layout.unsigned = true
		t.entries[format] = quantEntry(layout, avx2Quantizers, tiles)
	}
}

// bf16Activations are rounded to the nearest bf16, and padded to whole pairs.
type bf16Activations struct{}

func (bf16Activations) Bytes(depth int) int { return 2 * (depth + depth%2) }

func (a bf16Activations) Prepare(dst []byte, row []float32) {
	clear(dst[2*len(row) : a.Bytes(len(row))])
	avx512RoundToBF16(&dst[0], row)
}
