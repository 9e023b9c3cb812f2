package ukernel

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/infer/infer/internal/offheap"
	"github.com/infer/infer/tensor"
)

// QuantLayout holds weights of 8 or 4 bits. For each block of depth a panel has the columns' scales, as bf16, and
// then their values, as [words][cols] words of four bytes: what one lane of an integer dot instruction takes.
// At 8 bits, word w holds the values from 4w on. At 4 bits, its low nibbles hold those from 8w, and its high nibbles
// those from 8w+4.
type QuantLayout struct {
	quantizer
	cols int
	// flip is XORed into each byte: 0 leaves values signed, and 0x80 or 0x88 adds 128 or 8 to make them unsigned.
	flip byte
	// byteWords makes a word one byte, for CPUs with no dot instruction. At 4 bits it holds two neighbours, low first.
	byteWords bool
}

// RowQuantLayout has panels of one column, which makes it row-major.
func RowQuantLayout(format Format) QuantLayout {
	return QuantLayout{quantizer: quantizer{bits: map[Format]int{Q8: 8, Q4: 4}[format]}, cols: 1, byteWords: true}
}

// Cols implements Layout.
func (l QuantLayout) Cols() int { return l.cols }

// Source implements Layout.
func (QuantLayout) Source() tensor.DType { return tensor.F32 }

// Bytes implements Layout.
func (l QuantLayout) Bytes(depth int) int { return QuantBlocks(depth) * l.blockBytes() }

func (l QuantLayout) blockBytes() int { return l.cols * (2 + QuantDepth*l.bits/8) }

// Pack implements Layout. It goes a few blocks deep at a time, so that their part of the panel stays in the cache.
func (l QuantLayout) Pack(panel []byte, rows Strided, depth int, _ *Spill) {
	const blocksAtOnce = 16
	blocks := make([]QuantBlock, blocksAtOnce)
	for k := 0; k < depth; k += blocksAtOnce * QuantDepth {
		count := min(depth-k, blocksAtOnce*QuantDepth)
		for col := range rows.Count {
			l.quantize(blocks, offheap.AsFloat32s(rows.Data[col*rows.Stride:])[k:k+count])
			l.put(panel[l.Bytes(k):], col, blocks[:QuantBlocks(count)])
		}
	}
}

const lowNibbles = 0x0f0f0f0f

// put stores consecutive blocks of a column. A scale takes the 1/QuantDepth that two transforms leave over.
func (l QuantLayout) put(panel []byte, col int, blocks []QuantBlock) {
	size, flip, stride := l.blockBytes(), uint32(l.flip)*0x01010101, 4*l.cols
	for i := range blocks {
		b, dst := &blocks[i], panel[i*size:][:size]
		binary.LittleEndian.PutUint16(dst[2*col:], uint16(math.Float32bits(b.Scale/QuantDepth)>>16))
		if l.byteWords {
			l.putBytes(dst[2*l.cols+col:], b)
			continue
		}
		// The bounds of dst are checked; checking each word's too would take a quarter of the load time.
		from, to := (*[QuantDepth / 4]uint32)(unsafe.Pointer(&b.Values)), unsafe.Pointer(&dst[2*l.cols+4*col])
		if l.bits == 8 {
			for w, word := range from {
				*(*uint32)(unsafe.Add(to, w*stride)) = word ^ flip
			}
			continue
		}
		for w := range len(from) / 2 {
			*(*uint32)(unsafe.Add(to, w*stride)) = (from[2*w]&lowNibbles | from[2*w+1]&lowNibbles<<4) ^ flip
		}
	}
}

func (l QuantLayout) putBytes(dst []byte, b *QuantBlock) {
	values := b.bytes()
	for i, at := 0, 0; i < QuantDepth-1; i, at = i+2, at+l.cols {
		if l.bits == 8 {
			dst[at] = values[i] ^ l.flip
			at += l.cols
			dst[at] = values[i+1] ^ l.flip
		} else {
			dst[at] = (values[i]&0x0f | values[i+1]<<4) ^ l.flip
		}
	}
}

func (l QuantLayout) getBytes(b *QuantBlock, src []byte) {
	for i := range QuantDepth * l.bits / 8 {
		if word := int8(src[i*l.cols] ^ l.flip); l.bits == 8 {
			b.Values[i] = word
		} else {
			b.Values[2*i], b.Values[2*i+1] = word<<4>>4, word>>4
		}
	}
}

// Block reads one block of a column, without its Offset.
func (l QuantLayout) Block(b *QuantBlock, panel []byte, col, index int) {
	src := panel[index*l.blockBytes():][:l.blockBytes()]
	b.Scale = math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*col:])) << 16)
	if l.byteWords {
		l.getBytes(b, src[2*l.cols+col:])
		return
	}
	values, flip, stride := b.bytes(), uint32(l.flip)*0x01010101, 4*l.cols
	// Each nibble's sign bit, times 0x1e, fills the upper half of its byte.
	widen := func(nibbles uint32) uint32 { return nibbles | nibbles&0x08080808*0x1e }
	for i, at := 0, 2*l.cols+4*col; i < QuantDepth; i, at = i+8, at+stride {
		first := binary.LittleEndian.Uint32(src[at:]) ^ flip
		second := widen(first >> 4 & lowNibbles)
		if l.bits == 8 {
			at += stride
			second = binary.LittleEndian.Uint32(src[at:]) ^ flip
		} else {
			first = widen(first & lowNibbles)
		}
		binary.LittleEndian.PutUint64(values[i:], uint64(first)|uint64(second)<<32)
	}
}

// Column implements Layout.
func (l QuantLayout) Column(dst []float32, panel []byte, col int) {
	for index := range QuantBlocks(len(dst)) {
		var (
			b QuantBlock
			x [QuantDepth]float32
		)
		l.Block(&b, panel, col, index)
		for i, level := range b.Values {
			x[i] = float32(level) * b.Scale
		}
		hadamard(&x)
		copy(dst[index*QuantDepth:], x[:])
	}
}
