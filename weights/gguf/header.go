package gguf

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// The limits leave room for several times the largest real vocabulary.
const (
	maxHeaderBytes = 128 << 20
	maxKeys        = 1 << 16
	maxTensors     = 1 << 16
	maxValues      = 1 << 22 // in all the metadata
	maxDimensions  = 4
	maxWeights     = 1 << 40 // in a tensor
	maxAlignment   = 1 << 20
)

type header struct {
	metadata             Metadata
	tensors              []entry
	alignment, dataStart int64
}

type entry struct {
	name   string
	shape  []int
	kind   uint32
	offset int64 // from dataStart
}

// cursor walks through a header. After an error it reads only zeros, so that every loop stops.
type cursor struct {
	from       *bufio.Reader
	at, size   int64
	valuesLeft uint64
	err        error
}

func readHeader(content *io.SectionReader) (*header, error) {
	const readAhead = 1 << 20 // from a hub, each read is a request
	buffered := bufio.NewReaderSize(io.NewSectionReader(content, 0, content.Size()), int(min(content.Size(), readAhead)))
	c := &cursor{from: buffered, size: content.Size(), valuesLeft: maxValues}
	c.checkVersion()
	tensors, keys := c.count("tensors", maxTensors), c.count("keys", maxKeys)
	h := &header{metadata: Metadata{}}
	for i := 0; i < keys && c.err == nil; i++ {
		key := c.text()
		_, isRepeated := h.metadata[key]
		if isRepeated {
			c.fail(damaged("the key %.80q appears twice", key))
		}
		h.metadata[key] = c.value(key)
	}
	for i := 0; i < tensors && c.err == nil; i++ {
		h.tensors = append(h.tensors, c.entry())
	}
	alignment := h.metadata.Number("general.alignment", 32)
	if !(alignment >= 1 && alignment <= maxAlignment) || bits.OnesCount(uint(alignment)) != 1 {
		c.fail(damaged("general.alignment is %v, and not a power of two", alignment))
	}
	if c.err != nil {
		return nil, c.err
	}
	h.alignment = int64(alignment)
	h.dataStart = (c.at + h.alignment - 1) / h.alignment * h.alignment
	return h, nil
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *cursor) checkVersion() {
	const magic = 'G' | 'G'<<8 | 'U'<<16 | 'F'<<24
	if c.unsigned(4) != magic {
		c.fail(damaged("it does not start with GGUF"))
	}
	version := uint32(c.unsigned(4))
	switch {
	case version == 2 || version == 3:
	case bits.ReverseBytes32(version) <= 3 && version != 0:
		c.fail(errors.New("it is big-endian: use the usual, little-endian file"))
	default:
		c.fail(fmt.Errorf("GGUF version %d is not supported: use a file of version 2 or 3", version))
	}
}

// advance checks that so many more bytes can be read, before anything is allocated for them.
func (c *cursor) advance(bytes uint64) bool {
	switch {
	case bytes > uint64(c.size-c.at):
		c.fail(damaged("it is cut short, or a length is wrong, at byte %d of %d", c.at, c.size))
	case bytes > uint64(maxHeaderBytes-c.at):
		c.fail(damaged("its header is over the limit of %d MiB", maxHeaderBytes>>20))
	default:
		c.at += int64(bytes)
	}
	return c.err == nil
}

// take returns bytes that are valid until the next call: as many as asked for or as are buffered, or none after an error.
func (c *cursor) take(bytes int) []byte {
	taken, err := c.from.Peek(min(bytes, c.from.Size()))
	if err != nil {
		c.fail(err)
		return nil
	}
	_, _ = c.from.Discard(len(taken)) // they are buffered
	return taken
}

func (c *cursor) unsigned(bytes int) uint64 {
	var word [8]byte
	if c.advance(uint64(bytes)) {
		copy(word[:], c.take(bytes))
	}
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) count(what string, limit uint64) int {
	count := c.unsigned(8)
	if count > limit {
		c.fail(damaged("it claims %d %s, over the limit of %d", count, what, limit))
		return 0
	}
	return int(count)
}

func (c *cursor) text() string {
	length := c.unsigned(8)
	if !c.advance(length) {
		return ""
	}
	var text strings.Builder
	text.Grow(int(length))
	for text.Len() < int(length) && c.err == nil {
		text.Write(c.take(int(length) - text.Len()))
	}
	return text.String()
}

// The types of metadata.
const (
	typeUint8 = iota
	typeInt8
	typeUint16
	typeInt16
	typeUint32
	typeInt32
	typeFloat32
	typeBool
	typeString
	typeArray
	typeUint64
	typeInt64
	typeFloat64
)

// leastBytes is the size of each type of value, or of a string's length.
var leastBytes = map[uint64]int{
	typeUint8: 1, typeInt8: 1, typeBool: 1, typeUint16: 2, typeInt16: 2, typeUint32: 4, typeInt32: 4, typeFloat32: 4,
	typeUint64: 8, typeInt64: 8, typeFloat64: 8, typeString: 8,
}

func (c *cursor) value(key string) (v Value) {
	kind, count := c.unsigned(4), uint64(1)
	if kind == typeArray {
		kind, count = c.unsigned(4), c.unsigned(8)
	}
	size, isKnown := leastBytes[kind]
	switch {
	case kind == typeArray:
		c.fail(fmt.Errorf("the key %.80q has arrays within arrays, which no supported model has: convert the model again", key))
	case !isKnown:
		c.fail(damaged("the key %.80q has the unknown type %d", key, kind))
	case count > c.valuesLeft:
		c.fail(damaged("the key %.80q takes the metadata over the limit of %d values", key, maxValues))
	case int64(count)*int64(size) > c.size-c.at:
		c.fail(damaged("it is cut short, or a count is wrong, at the key %.80q", key))
	}
	if c.err != nil {
		return v
	}
	c.valuesLeft -= count
	if kind == typeString {
		v.Strings = make([]string, count)
	} else {
		v.Numbers = make([]float64, count)
	}
	for i := range v.Strings {
		v.Strings[i] = c.text()
	}
	for i := range v.Numbers {
		v.Numbers[i] = asNumber(c.unsigned(size), kind, size)
	}
	return v
}

func asNumber(word, kind uint64, size int) float64 {
	switch kind {
	case typeFloat32:
		return float64(math.Float32frombits(uint32(word)))
	case typeFloat64:
		return math.Float64frombits(word)
	case typeInt8, typeInt16, typeInt32, typeInt64:
		unused := 64 - 8*size
		return float64(int64(word<<unused) >> unused)
	}
	return float64(word)
}

func (c *cursor) entry() entry {
	e := entry{name: c.text()}
	dimensions, weights := c.unsigned(4), uint64(1)
	if dimensions < 1 || dimensions > maxDimensions {
		c.fail(damaged("tensor %.80q has %d dimensions", e.name, dimensions))
	}
	for i := uint64(0); i < dimensions && c.err == nil; i++ {
		size := c.unsigned(8)
		isEmptyList := size == 0 && dimensions == 1 // as ollama writes for factors that a model lacks
		if size < 1 && !isEmptyList || size > maxWeights/weights {
			c.fail(damaged("tensor %.80q is empty, or over the limit of 2^40 weights", e.name))
		}
		e.shape, weights = append(e.shape, int(size)), weights*size
	}
	slices.Reverse(e.shape)
	kind, offset := c.unsigned(4), c.unsigned(8)
	if offset > uint64(c.size) {
		c.fail(damaged("it is cut short: tensor %.80q starts after its end", e.name))
	}
	e.kind, e.offset = uint32(kind), int64(offset)
	return e
}
