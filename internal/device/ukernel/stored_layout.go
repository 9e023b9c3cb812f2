package ukernel

import (
	"encoding/binary"

	"github.com/x448/float16"

	"github.com/infer/infer/internal/device/quant"
	"github.com/infer/infer/tensor"
)

const (
	// chunkBlocks is the most blocks in a chunk.
	chunkBlocks = 32
	// levelShift is taken from each level of a type with mins, so that four bits hold it as they hold any other.
	levelShift = 8
)

// storedLayout holds a quantised file's weights without loss. Where the scales lie apart, a panel is cut into chunks:
//
//	for each group, the columns' f16 factors, and then their int8 scales for each block
//	the same for the mins, if there are any
//	the levels, as in a levelLayout
type storedLayout struct {
	levels levelLayout
	kind   *quant.Type
}

func (l storedLayout) Cols() int { return l.levels.cols }

// Source is not what Pack takes, which is the type's groups.
func (storedLayout) Source() tensor.DType { return tensor.F32 }

func (l storedLayout) chunkDepth() int { return chunkBlocks * l.levels.depth }

func (l storedLayout) blocksInGroup() int { return l.kind.GroupSize / l.levels.depth }

// headers counts those of a depth: one for each group's scales, and one for its mins.
func (l storedLayout) headers(depth int) int {
	switch {
	case l.levels.scaleBytes > 0:
		return 0
	case l.kind.HasMins:
		return 2 * depth / l.kind.GroupSize
	}
	return depth / l.kind.GroupSize
}

func (l storedLayout) headerBytes() int { return l.Cols() * (2 + l.blocksInGroup()) }

func (l storedLayout) Bytes(depth int) int {
	return l.headers(depth)*l.headerBytes() + l.levels.bytes(depth)
}

func (l storedLayout) Pack(panel []byte, rows Strided, depth int, _ *Spill) {
	g, blocks := new(quant.Group), make([]QuantBlock, chunkBlocks)
	for k := 0; k < depth; k += l.chunkDepth() {
		size, chunk := min(l.chunkDepth(), depth-k), panel[l.Bytes(k):]
		groups, headers, perGroup := size/l.kind.GroupSize, l.headers(size), l.blocksInGroup()
		for col := range rows.Count {
			src := rows.Data[col*rows.Stride+l.kind.RowBytes(k):]
			for group := range groups {
				l.kind.Unpack(g, src[group*l.kind.Bytes:])
				l.takeLevels(blocks[group*perGroup:][:perGroup], g)
				if headers > 0 {
					l.putHeader(chunk, group, col, g.Scale, g.Scales[:])
				}
				if headers > groups {
					l.putHeader(chunk, groups+group, col, g.Min, g.Mins[:])
				}
			}
			l.levels.put(chunk[headers*l.headerBytes():], col, blocks[:groups*perGroup])
		}
	}
}

// takeLevels copies a whole block's worth each time, though a half block uses only the start.
func (l *storedLayout) takeLevels(blocks []QuantBlock, g *quant.Group) {
	const topBits, shifts = 0x80808080, 0x01010101 * levelShift
	for i := range blocks {
		b := &blocks[i]
		copy(b.Values[:], g.Levels[i*l.levels.depth:])
		if l.levels.scaleBytes > 0 {
			b.Scale = g.Scale.Float32()
		}
		if l.kind.HasMins {
			for quad, levels := range b.quads() {
				b.quads()[quad] = (levels | topBits) - shifts ^ topBits
			}
		}
	}
}

// putHeader gives both halves of a block the same scale, where the type has only whole ones.
func (l *storedLayout) putHeader(chunk []byte, header, col int, factor float16.Float16, scales []int8) {
	cols, blocks := l.levels.cols, l.blocksInGroup()
	dst, halving := chunk[header*cols*(2+blocks):], l.kind.BlockSize/l.levels.depth-1
	binary.LittleEndian.PutUint16(dst[2*col:], factor.Bits())
	for block := range blocks {
		dst[(2+block)*cols+col] = byte(scales[block>>halving])
	}
}

// scaleIn reads a column's scale from headers of so many blocks each. The block is counted through them all.
func scaleIn(headers []byte, cols, blocks, block, col int) float32 {
	header := headers[block/blocks*cols*(2+blocks):]
	factor := float16.Frombits(binary.LittleEndian.Uint16(header[2*col:]))
	return factor.Float32() * float32(int8(header[(2+block%blocks)*cols+col]))
}

func (l storedLayout) Column(dst []float32, panel []byte, col int) {
	depth := l.levels.depth
	for k := 0; k < len(dst); k += l.chunkDepth() {
		size, chunk := min(l.chunkDepth(), len(dst)-k), panel[l.Bytes(k):]
		for block := range size / depth {
			var (
				b     QuantBlock
				least float32
				shift int8
			)
			l.levels.get(&b, chunk[l.headers(size)*l.headerBytes():], col, block)
			if l.levels.scaleBytes == 0 {
				b.Scale = scaleIn(chunk, l.Cols(), l.blocksInGroup(), block, col)
			}
			if l.kind.HasMins {
				least, shift = scaleIn(chunk, l.Cols(), l.blocksInGroup(), size/depth+block, col), levelShift
			}
			for i, level := range b.Values[:depth] {
				dst[k+block*depth+i] = float32(b.Scale*float32(level+shift)) + least
			}
		}
	}
}
