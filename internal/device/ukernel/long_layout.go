package ukernel

import (
	"encoding/binary"
	"math"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/tensor"
)

// LongLayout holds the weights of Q8 and Q4. For each long block, a panel has
//
//	the columns' scales, as float32
//	at 4 bits, the columns' multipliers as int8, for each of eight parts; 0 for those that the block lacks
//	each part's levels, as in a levelLayout
type LongLayout struct {
	levels         levelLayout
	hasMultipliers bool
	quantizer      longQuantizer
}

const longScaleBytes = 4

func newLongLayout(levels levelLayout, q *quantizers, limit sumLimit) LongLayout {
	return LongLayout{levels: levels, hasMultipliers: levels.weightBits == 4, quantizer: q.ofWeights(levels.weightBits, limit)}
}

// Cols implements Layout.
func (l LongLayout) Cols() int { return l.levels.cols }

// Source implements Layout.
func (LongLayout) Source() tensor.DType { return tensor.F32 }

// Bytes implements Layout.
func (l LongLayout) Bytes(depth int) int {
	return (depth+LongDepth-1)/LongDepth*l.headerBytes() + l.levels.bytes(depth)
}

func (l LongLayout) headerBytes() int {
	if l.hasMultipliers {
		return (longScaleBytes + partsInBlock) * l.Cols()
	}
	return longScaleBytes * l.Cols()
}

// Pack implements Layout. It goes a few blocks deep at a time, so that their part of the panel stays in the cache.
func (l LongLayout) Pack(panel []byte, rows Strided, depth int, spill *Spill) {
	const depthAtOnce = 2 * LongDepth
	parts := Grow(&spill.parts, depthAtOnce/QuantDepth)
	for k := 0; k < depth; k += depthAtOnce {
		count := min(depth-k, depthAtOnce)
		for col := range rows.Count {
			l.quantizer.quantize(parts, offheap.AsFloat32s(rows.Data[col*rows.Stride:])[k:k+count], &spill.transformed)
			for at := 0; at < count; at += LongDepth {
				l.put(panel[l.Bytes(k+at):], col, parts[at/QuantDepth:QuantBlocks(min(at+LongDepth, count))])
			}
		}
	}
}

// put stores one block of a column.
func (l LongLayout) put(block []byte, col int, parts []Part) {
	binary.LittleEndian.PutUint32(block[longScaleBytes*col:], math.Float32bits(parts[0].Scale))
	var (
		levels      [partsInBlock]QuantBlock
		multipliers [partsInBlock]byte
	)
	for i := range parts {
		levels[i], multipliers[i] = parts[i].QuantBlock, byte(parts[i].Multiplier())
	}
	for i := 0; i < partsInBlock && l.hasMultipliers; i++ {
		block[(longScaleBytes+i)*l.Cols()+col] = multipliers[i]
	}
	l.levels.put(block[l.headerBytes():], col, levels[:len(parts)])
}

// Part reads one part of a column, without its offsets.
func (l LongLayout) Part(p *Part, panel []byte, col, index int) {
	block, inBlock := panel[l.Bytes(index/partsInBlock*LongDepth):], index%partsInBlock
	l.levels.get(&p.QuantBlock, block[l.headerBytes():], col, inBlock)
	multiplier := int16(1)
	if l.hasMultipliers {
		multiplier = int16(int8(block[(longScaleBytes+inBlock)*l.Cols()+col]))
	}
	p.Multipliers = [2]int16{multiplier, multiplier}
	p.Scale = math.Float32frombits(binary.LittleEndian.Uint32(block[longScaleBytes*col:]))
}

// Column implements Layout.
func (l LongLayout) Column(dst []float32, panel []byte, col int) {
	var (
		part Part
		room [LongDepth]float32
	)
	for at, depth := 0, QuantBlocks(len(dst))*QuantDepth; at < depth; {
		piece := room[:pieceDepth(depth-at)]
		for k := 0; k < len(piece); k += QuantDepth {
			l.Part(&part, panel, col, (at+k)/QuantDepth)
			step := float32(part.Multiplier()) * part.Scale
			for i, level := range part.Values {
				piece[k+i] = float32(level) * step
			}
		}
		genericTransform(piece, piece, nil)
		copy(dst[at:], piece)
		at += len(piece)
	}
}
