package ukernel

import "unsafe"

// wholeBlock is a long block of activations with its levels side by side, as AMX loads them. It takes the room of its parts.
type wholeBlock struct {
	levels [partsInBlock][QuantDepth]int8
	scale  float32
	offset int32
	_      [partsInBlock*partBytes - LongDepth - 8]byte
}

// wholeActivations are rows of wholeBlocks, for unsigned weights.
type wholeActivations struct{ longActivations }

func (wholeActivations) Bytes(depth int) int {
	return (depth + LongDepth - 1) / LongDepth * int(unsafe.Sizeof(wholeBlock{}))
}

func (a wholeActivations) Prepare(dst []byte, row []float32, scratch *[]float32) {
	a.longActivations.Prepare(dst, row, scratch)
	parts := AsParts(dst[:a.Bytes(len(row))])
	for first := 0; first < len(parts); first += partsInBlock {
		block, scale, offset := (*wholeBlock)(unsafe.Pointer(&parts[first])), parts[first].Scale, parts[first].SecondOffset
		for i := 1; i < partsInBlock; i++ {
			copy(block.levels[i][:], parts[first+i].Values[:]) // each moves down, over parts that have moved already
		}
		block.scale, block.offset = scale, offset
	}
}
