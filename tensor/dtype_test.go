package tensor

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"
)

// halfFormats gives each 16-bit type's number of fraction bits, from which the rest of it follows.
var halfFormats = map[DType]int{F16: 10, BF16: 7}

// valueOf evaluates a 16-bit pattern by IEEE 754's definition.
func valueOf(bits uint16, fractionBits int) float64 {
	maxExponent := 1<<(15-fractionBits) - 1
	exponent, fraction := int(bits&0x7fff)>>fractionBits, float64(bits&(1<<fractionBits-1))
	sign := 1 - 2*float64(bits>>15)
	switch {
	case exponent == maxExponent && fraction != 0:
		return math.NaN()
	case exponent == maxExponent:
		return math.Inf(int(sign))
	case exponent > 0:
		fraction += float64(int(1) << fractionBits)
	}
	return sign * math.Ldexp(fraction, max(exponent, 1)-maxExponent/2-fractionBits)
}

func encodeOne(dtype DType, value float32) uint16 {
	return binary.LittleEndian.Uint16(dtype.Append(nil, []float32{value}))
}

func TestDecodeIsExactForEveryPattern(t *testing.T) {
	var stored []byte
	for bits := range 1 << 16 {
		stored = binary.LittleEndian.AppendUint16(stored, uint16(bits))
	}
	for dtype, fractionBits := range halfFormats {
		values := make([]float32, 1<<16)
		dtype.Decode(values, stored)
		for bits, value := range values {
			got, want := float64(value), valueOf(uint16(bits), fractionBits)
			if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Fatalf("%v %#04x: got %g, want %g", dtype, bits, got, want)
			}
		}
	}
}

func TestEncodeRoundsToNearestEven(t *testing.T) {
	for dtype, fractionBits := range halfFormats {
		for low := uint16(0); !math.IsInf(valueOf(low+1, fractionBits), 1); low++ {
			exact := valueOf(low, fractionBits)
			tie := float32((exact + valueOf(low+1, fractionBits)) / 2)
			for _, test := range [...]struct {
				value float32
				want  uint16
			}{
				{float32(exact), low},
				{math.Nextafter32(tie, 0), low},
				{tie, low + low%2},
				{-tie, 0x8000 | (low + low%2)},
				{math.Nextafter32(tie, math.MaxFloat32), low + 1},
			} {
				if got := encodeOne(dtype, test.value); got != test.want {
					t.Fatalf("%v of %g: got %#04x, want %#04x", dtype, test.value, got, test.want)
				}
			}
		}
	}
}

func TestEncodeOverflowsToInfinityAndKeepsNaN(t *testing.T) {
	for dtype, fractionBits := range halfFormats {
		if got := valueOf(encodeOne(dtype, -math.MaxFloat32), fractionBits); !math.IsInf(got, -1) {
			t.Errorf("%v: the lowest float32 became %g", dtype, got)
		}
		for _, nan := range []uint32{0x7f800001, 0x7fffffff, 0xffffffff} {
			if got := valueOf(encodeOne(dtype, math.Float32frombits(nan)), fractionBits); !math.IsNaN(got) {
				t.Errorf("%v: the NaN %#x became %g", dtype, nan, got)
			}
		}
	}
}

func TestF32IsLittleEndian(t *testing.T) {
	stored := []byte{0x01, 0x00, 0x80, 0xbf}
	values := make([]float32, 1)
	F32.Decode(values, stored)
	if values[0] != -(1+0x1p-23) || !bytes.Equal(F32.Append(nil, values), stored) {
		t.Errorf("decoded %g, which encodes as %x", values[0], F32.Append(nil, values))
	}
}
