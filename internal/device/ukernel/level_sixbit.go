package ukernel

import "encoding/binary"

// At six bits, half a block takes three unsigned words for each column. Each byte has one of the first twelve values in
// its low bits, and two bits of one of the last four above them.
const (
	sixBitWords = 3
	sixBitBias  = 0x20202020
	lowSixBits  = 0x3f3f3f3f
)

func (l *levelLayout) putSixBits(words []byte, b *QuantBlock) {
	quads := b.quads()
	last := quads[sixBitWords] ^ sixBitBias
	for word := range sixBitWords {
		top := (last >> (2 * word) & 0x03030303) << 6
		binary.LittleEndian.PutUint32(words[4*word*l.cols:], (quads[word]^sixBitBias)&lowSixBits|top)
	}
}

func (l *levelLayout) getSixBits(b *QuantBlock, words []byte) {
	const topBits = 0x80808080 // they keep one byte from borrowing from the next
	signed := func(quad uint32) uint32 { return (quad | topBits) - sixBitBias ^ topBits }
	var last uint32
	for word := range sixBitWords {
		both := binary.LittleEndian.Uint32(words[4*word*l.cols:])
		b.quads()[word], last = signed(both&lowSixBits), (last|both&^lowSixBits)>>2
	}
	b.quads()[sixBitWords] = signed(last)
}
