package ukernel

import (
	"encoding/binary"
	"unsafe"

	"github.com/x448/float16"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/tensor"
)

// QuantLayout holds weights of 8 or 4 bits. For each block of depth a panel has the columns' scales, as f16, and then
// their values, as [words][cols] words. At 8 bits a word holds consecutive values. At 4 bits its low nibbles do, and
// its high nibbles hold the next as many. A quantised file's weights may also have 6 bits: see putSixBits.
type QuantLayout struct {
	quantizer
	cols int
	// wordBytes is what one lane of an instruction takes: 4 for a dot product, 8 for a matrix product, or else 1.
	wordBytes int
	// unsigned adds 128 or 8 to each value.
	unsigned bool
	// A block has depth values. Its scaleBytes for each column are 0 where the scales lie apart.
	depth, scaleBytes int
}

func newQuantLayout(format Format, cols, wordBytes int) QuantLayout {
	bits := map[Format]int{Q8: 8, Q4: 4}[format]
	return QuantLayout{quantizer: quantizer{weightBits: bits}, cols: cols, wordBytes: wordBytes, depth: QuantDepth, scaleBytes: 2}
}

// RowQuantLayout has panels of one column, which makes it row-major.
func RowQuantLayout(format Format) QuantLayout { return newQuantLayout(format, 1, 1) }

// quantEntry gives the activations the offset that cancels any bias of the weights.
func quantEntry(layout QuantLayout, vectors vectorQuantizers, tiles []TileFunc) *Entry {
	layout.vector = vectors.weights8
	if layout.weightBits == 4 {
		layout.vector = vectors.weights4
	}
	activations := quantizer{vector: vectors.activations}
	if layout.unsigned {
		activations.offsetFactor = -1 << (layout.weightBits - 1)
	}
	return &Entry{Layout: layout, Tiles: tiles, Activations: int8Activations{activations, vectors}}
}

// limitActivations replaces the quantiser of a quantised entry's activations.
func (e *Entry) limitActivations(limit sumLimit, vectors vectorQuantizers) {
	activations := e.Activations.(int8Activations)
	activations.limit, activations.vector, activations.vectors = limit, vectors.activations, vectors
	e.Activations = activations
}

// Cols implements Layout.
func (l QuantLayout) Cols() int { return l.cols }

// Source implements Layout.
func (QuantLayout) Source() tensor.DType { return tensor.F32 }

// Bytes implements Layout.
func (l QuantLayout) Bytes(depth int) int { return (depth + l.depth - 1) / l.depth * l.blockBytes() }

func (l QuantLayout) blockBytes() int { return l.cols * (l.scaleBytes + l.depth*l.weightBits/8) }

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

// flip is what turns four bytes of signed values into those of the panel, and back.
func (l QuantLayout) flip() uint32 {
	switch {
	case !l.unsigned:
		return 0
	case l.weightBits == 8:
		return 0x80808080
	}
	return 0x88888888
}

// quads gives the place of each four bytes of a column among a block's words, and which four values they start with.
func (l QuantLayout) quads() (places, firsts [QuantDepth / 4]int) {
	quadsInWord := max(l.wordBytes/4, 1)
	for quad := range l.depth / 4 * l.weightBits / 8 {
		word, inWord := quad>>(quadsInWord-1), quad&(quadsInWord-1)
		places[quad], firsts[quad] = word*l.cols*l.wordBytes+4*inWord, word*quadsInWord*8/l.weightBits+inWord
	}
	return places, firsts
}

// put stores consecutive blocks of a column.
func (l QuantLayout) put(panel []byte, col int, blocks []QuantBlock) {
	size, flip := l.blockBytes(), l.flip()
	places, firsts := l.quads()
	for i := range blocks {
		b, dst := &blocks[i], panel[i*size:][:size]
		if l.scaleBytes > 0 {
			binary.LittleEndian.PutUint16(dst[2*col:], float16.Fromfloat32(b.Scale).Bits())
		}
		if l.wordBytes == 1 {
			l.putBytes(dst[l.scaleBytes*l.cols+col:], b)
			continue
		}
		if l.weightBits == 6 {
			l.putSixBits(dst[4*col:], b)
			continue
		}
		// The bounds of dst are checked; checking each word's too would take a quarter of the load time.
		from, to := b.quads()[:l.depth/4], unsafe.Pointer(&dst[l.scaleBytes*l.cols+l.wordBytes*col])
		if l.weightBits == 8 {
			for quad, values := range from {
				*(*uint32)(unsafe.Add(to, places[quad])) = values ^ flip
			}
			continue
		}
		for quad, first := range firsts[:len(from)/2] {
			*(*uint32)(unsafe.Add(to, places[quad])) = (from[first]&lowNibbles | from[first+l.wordBytes/4]&lowNibbles<<4) ^ flip
		}
	}
}

func (l QuantLayout) putBytes(dst []byte, b *QuantBlock) {
	values, flip := b.bytes(), byte(l.flip())
	for i, at := 0, 0; i < l.depth-1; i, at = i+2, at+l.cols {
		if l.weightBits == 8 {
			dst[at] = values[i] ^ flip
			at += l.cols
			dst[at] = values[i+1] ^ flip
		} else {
			dst[at] = (values[i]&0x0f | values[i+1]<<4) ^ flip
		}
	}
}

func (l QuantLayout) getBytes(b *QuantBlock, src []byte) {
	flip := byte(l.flip())
	for i := range l.depth * l.weightBits / 8 {
		word := int8(src[i*l.cols] ^ flip)
		if l.weightBits == 8 {
			b.Values[i] = word
		} else {
			b.Values[2*i], b.Values[2*i+1] = word<<4>>4, word>>4
		}
	}
}

// Block reads one block of a column, without its Offset.
func (l QuantLayout) Block(b *QuantBlock, panel []byte, col, index int) {
	src := panel[index*l.blockBytes():][:l.blockBytes()]
	if l.scaleBytes > 0 {
		b.Scale = float16.Frombits(binary.LittleEndian.Uint16(src[2*col:])).Float32()
	}
	if l.wordBytes == 1 {
		l.getBytes(b, src[l.scaleBytes*l.cols+col:])
		return
	}
	if l.weightBits == 6 {
		l.getSixBits(b, src[4*col:])
		return
	}
	// Each nibble's sign bit, times 0x1e, fills the upper half of its byte.
	widen := func(nibbles uint32) uint32 { return nibbles | nibbles&0x08080808*0x1e }
	to, flip, stride := b.quads()[:l.depth/4], l.flip(), l.cols*l.wordBytes
	for quad, at := 0, l.scaleBytes*l.cols+l.wordBytes*col; quad < len(to); at += stride {
		for inWord := 0; inWord < l.wordBytes; inWord, quad = inWord+4, quad+1 {
			to[quad] = binary.LittleEndian.Uint32(src[at+inWord:]) ^ flip
			if l.weightBits == 4 {
				to[quad], to[quad+l.wordBytes/4] = widen(to[quad]&lowNibbles), widen(to[quad]>>4&lowNibbles)
			}
		}
		if l.weightBits == 4 {
			quad += l.wordBytes / 4
		}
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
			x[i] = float32(level) * (b.Scale * ActivationGain)
		}
		hadamard(&x)
		copy(dst[index*QuantDepth:], x[:])
	}
}
