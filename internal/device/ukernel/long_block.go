package ukernel

import (
	"slices"
	"unsafe"
)

// LongDepth is the most values that share a scale in Q8 and Q4, after a Hadamard transform. A row's last block may be shorter.
// A whole block's dot product is exact, in integers, and matrix units can take it without a pause.
const LongDepth = 256

const partsInBlock = LongDepth / QuantDepth

// Part is QuantDepth values of a long block. Each is its level, times the part's multiplier, times the block's Scale.
//
// The offsets of activations cancel the bias of unsigned weights. Where they have a sumLimit, each 16 bits are a lane's.
// Otherwise the low 16 bits of Offset are the part's, for 4-bit weights, and the SecondOffset of a block's first part is
// the whole block's, for 8-bit ones.
type Part struct {
	QuantBlock
	SecondOffset int32
	// Multipliers are the same, once for each of two lanes.
	Multipliers [2]int16
}

const partBytes = int(unsafe.Sizeof(Part{}))

// AsParts views aligned bytes as parts.
func AsParts(b []byte) []Part {
	return unsafe.Slice((*Part)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/partBytes)
}

// Multiplier is 1 except in 4-bit weights, and in activations that have a sumLimit.
func (p *Part) Multiplier() int32 { return int32(p.Multipliers[0]) }

// longActivations are rows of Parts.
type longActivations struct {
	longQuantizer
	// needsOffsets says that the sums of the levels are still to be made into offsets.
	needsOffsets bool
}

func (longActivations) Bytes(depth int) int { return QuantBlocks(depth) * partBytes }

func (a longActivations) Prepare(dst []byte, row []float32, scratch *[]float32) {
	parts := AsParts(dst)[:QuantBlocks(len(row))]
	a.quantize(parts, row, scratch)
	if !a.needsOffsets {
		return
	}
	for block := range slices.Chunk(parts, partsInBlock) {
		var sum int32
		for i := range block {
			sum += block[i].Offset
			block[i].Offset = int32(uint16(-8 * block[i].Offset))
		}
		block[0].SecondOffset = -128 * sum
	}
}
