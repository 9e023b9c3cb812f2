package tensor

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"
)

// DType is the element type of a stored tensor.
type DType int

// The element types that weights can have.
const (
	F32 DType = iota
	F16
	BF16
)

// String is the type's name in the safetensors format.
func (d DType) String() string {
	if d < F32 || d > BF16 {
		return fmt.Sprintf("DType(%d)", int(d))
	}
	return [...]string{F32: "F32", F16: "F16", BF16: "BF16"}[d]
}

// Size is the number of bytes in one element.
func (d DType) Size() int {
	if d == F32 {
		return 4
	}
	return 2
}

// Decode fills dst with the first len(dst) elements of src.
func (d DType) Decode(dst []float32, src []byte) {
	switch d {
	case F32:
		for i := range dst {
			dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(src[4*i:]))
		}
	case F16:
		for i := range dst {
			dst[i] = float16.Frombits(binary.LittleEndian.Uint16(src[2*i:])).Float32()
		}
	case BF16:
		for i := range dst {
			dst[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*i:])) << 16)
		}
	}
}

// Append appends values to stored in this type, each rounded to the nearest, ties to even.
func (d DType) Append(stored []byte, values []float32) []byte {
	stored = slices.Grow(stored, len(values)*d.Size())
	for _, value := range values {
		switch d {
		case F32:
			stored = binary.LittleEndian.AppendUint32(stored, math.Float32bits(value))
		case F16:
			stored = binary.LittleEndian.AppendUint16(stored, float16.Fromfloat32(value).Bits())
		case BF16:
			stored = binary.LittleEndian.AppendUint16(stored, roundToBF16(value))
		}
	}
	return stored
}

func roundToBF16(value float32) uint16 {
	bits := math.Float32bits(value)
	if math.IsNaN(float64(value)) {
		const quiet = 0x40 // rounding could carry a NaN's payload into the sign
		return uint16(bits>>16) | quiet
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}
