package ukernel

import (
	"cmp"
	"slices"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/quant"
)

// A quantised file's weights keep their levels and scales, and so get no transform. Four types fit the panels of Q8 or
// Q4. The others have scales that an f16 cannot hold, or mins, which lie apart from the levels: see storedLayout.

// halfDepth is the size of the smaller blocks. Their activations still take a whole QuantBlock each.
const halfDepth = QuantDepth / 2

// storedTiles are those for levels whose scales lie apart.
type storedTiles struct {
	q4, q4Halves, q8Halves []TileFunc
	// q6Halves may be nil. Its weights are unsigned, and it takes the activations that Q8 does.
	q6Halves []TileFunc
	// widenScales turns the headers of so many groups of a panel into a float32 for each block and column.
	widenScales func(dst *float32, src *byte, groups, blocks int)
}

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
	narrow := kind.LevelBits == 4
	e, halves, streamingHalves := *t.Entry(Q8), t.stored.q8Halves, t.streaming.q8Halves
	if narrow {
		e, halves, streamingHalves = *t.Entry(Q4), t.stored.q4Halves, t.streaming.q4Halves
	}
	layout, usual := storedLayout{levels: e.Layout.(QuantLayout), kind: kind}, e.Activations.(int8Activations)
	activations := storedActivations{quantizer: usual.quantizer, withSums: kind.HasMins}
	activations.plainDepth, activations.vector = QuantDepth, usual.vectors.plainActivations
	activations.offsetFactor = cmp.Or(activations.offsetFactor, 1) // tiles with signed weights ignore it

	if kind.GroupSize > QuantDepth || kind.HasMins || fine && !narrow {
		streaming := t.streaming.q4
		e.Tiles = t.stored.q4
		if !narrow || kind.BlockSize == halfDepth {
			e.Tiles, streaming = halves, streamingHalves
			activations.plainDepth, activations.vector = halfDepth, usual.vectors.halfActivations
		}
		if kind.LevelBits == 6 && t.stored.q6Halves != nil {
			e.Tiles, streaming = t.stored.q6Halves, t.streaming.q6Halves
			layout.levels.weightBits, activations.offsetFactor = 6, -32
		}
		e = *e.withStreams(streaming)
		layout.levels = layout.levels.withScalesApart(activations.plainDepth)
		e.chunked = &chunkedProduct{layout, t.stored.widenScales, t.Entry(F32).Tiles, &t.Math}
	}
	e.Layout, e.Activations = layout, activations
	return &e
}

// storedActivations are QuantBlocks. For weights with mins, each chunk of them is followed by its blocks' sums, as
// float32 and times levelShift.
type storedActivations struct {
	quantizer
	withSums bool
}

func (a storedActivations) Bytes(depth int) int {
	if a.withSums {
		return depth / a.plainDepth * (QuantBlockBytes + 4)
	}
	return depth / a.plainDepth * QuantBlockBytes
}

func (a storedActivations) Prepare(dst []byte, row []float32) {
	if !a.withSums {
		a.quantize(AsQuantBlocks(dst), row)
		return
	}
	gain := levelShift / float32(a.offsetFactor)
	for chunk := range slices.Chunk(row, chunkBlocks*a.plainDepth) {
		blocks := AsQuantBlocks(dst)[:len(chunk)/a.plainDepth]
		a.quantize(blocks, chunk)
		sums := offheap.AsFloat32s(dst[len(blocks)*QuantBlockBytes:])
		for i := range blocks {
			sums[i] = float32(blocks[i].Offset) * gain * blocks[i].Scale
		}
		dst = dst[a.Bytes(len(chunk)):]
	}
}

// RoundInGo gives the values that a stored entry's activations are rounded to, without its vector code.
func (e *Entry) RoundInGo(dst, row []float32) {
	own := e.Activations.(storedActivations)
	q, blocks := quantizer{limit: own.limit, plainDepth: own.plainDepth}, [1]QuantBlock{}
	for k := 0; k < len(row); k += q.plainDepth {
		q.quantize(blocks[:], row[k:k+q.plainDepth])
		for i, level := range blocks[0].Values[:q.plainDepth] {
			dst[k+i] = float32(level) * blocks[0].Scale
		}
	}
}
