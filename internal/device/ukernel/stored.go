package ukernel

import (
	"cmp"
	"slices"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/quant"
)

// A quantised file's weights keep their levels and scales, and so get no transform. Four types have an f16 scale for each
// block. The others have scales that an f16 cannot hold, or mins, which lie apart from the levels: see storedLayout.

// halfDepth is the size of the smaller blocks. Their activations still take a whole QuantBlock each.
const halfDepth = QuantDepth / 2

// StoredFormat is that of a type's own weights, with 8-bit activations. Where the weights have over four bits, the
// activations' error counts too, and the fine format rounds them in half blocks.
func StoredFormat(kind *quant.Type, fine bool) Format {
	format := firstStored + 2*Format(slices.Index(quant.Types, kind))
	if fine {
		format++
	}
	return format
}

// Stored is the type of a format that StoredFormat gave, and otherwise nil.
func (f Format) Stored() *quant.Type {
	if f < firstStored {
		return nil
	}
	return quant.Types[(f-firstStored)/2]
}

// StoredBytes is the memory that so many weights of a type take in panels.
func (t *Table) StoredBytes(kind *quant.Type, weights int) int {
	e := t.storedEntry(kind, false)
	return e.Bytes(weights) / e.Cols()
}

func (t *Table) storedEntry(kind *quant.Type, fine bool) *Entry {
	code, narrow := cmp.Or(t.integers.forFiles, t.integers), kind.LevelBits == 4
	levels, limit, tiles, halves := code.levels(8), code.shortLimit, code.q8, code.q8Halves
	if narrow {
		levels, limit, tiles, halves = code.levels(4), noLimit, code.q4, code.q4Halves
	}
	switch apart := kind.GroupSize > QuantDepth || kind.HasMins || fine && !narrow; {
	case !apart:
		levels.scaleBytes = 2
	case kind.LevelBits == 6 && code.q6Halves.byHeight != nil:
		tiles, levels.depth, levels.weightBits = code.q6Halves, halfDepth, 6
	case !narrow || kind.BlockSize == halfDepth:
		tiles, levels.depth = halves, halfDepth
	default:
		tiles = code.q4Apart
	}

	rounding := blockRounding{levels.depth, limit}
	activations := storedActivations{rounding, code.quantizers.blocks[rounding], 1, kind.HasMins}
	if levels.unsigned {
		activations.offsetFactor = -1 << (levels.weightBits - 1)
	}
	e, layout := code.entry(tiles, t.Tuning), storedLayout{levels, kind}
	e.Layout, e.Activations = layout, activations
	if levels.scaleBytes == 0 {
		e.chunked = &chunkedProduct{layout, code.widenScales, t.Entry(F32).Tiles, &t.Math}
	}
	return e
}

// storedActivations are QuantBlocks. For weights with mins, each chunk of them is followed by its blocks' sums, as
// float32 and times levelShift.
type storedActivations struct {
	blockRounding
	quantizer    blockQuantizer
	offsetFactor int32 // tiles with signed weights ignore the offsets
	withSums     bool
}

func (a storedActivations) fill(dst []byte, row []float32) []QuantBlock {
	blocks := asQuantBlocks(dst)[:len(row)/a.depth]
	a.quantizer(&blocks[0], &row[0], len(blocks), a.offsetFactor)
	return blocks
}

func (a storedActivations) Bytes(depth int) int {
	if a.withSums {
		return depth / a.depth * (QuantBlockBytes + 4)
	}
	return depth / a.depth * QuantBlockBytes
}

func (a storedActivations) Prepare(dst []byte, row []float32, _ *[]float32) {
	if !a.withSums {
		a.fill(dst, row)
		return
	}
	gain := levelShift / float32(a.offsetFactor)
	for chunk := range slices.Chunk(row, chunkBlocks*a.depth) {
		blocks := a.fill(dst, chunk)
		sums := offheap.AsFloat32s(dst[len(blocks)*QuantBlockBytes:])
		for i := range blocks {
			sums[i] = float32(blocks[i].Offset) * gain * blocks[i].Scale
		}
		dst = dst[a.Bytes(len(chunk)):]
	}
}

// RoundInGo gives the values that a stored entry's activations are rounded to, without its vector code.
func (e *Entry) RoundInGo(dst, row []float32) {
	var block QuantBlock
	rounding := e.Activations.(storedActivations).blockRounding
	for k := 0; k < len(row); k += rounding.depth {
		rounding.quantize(&block, &row[k], 1, 0)
		for i, level := range block.Values[:rounding.depth] {
			dst[k+i] = float32(level) * block.Scale
		}
	}
}
