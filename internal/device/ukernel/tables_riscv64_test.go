//go:build linux

package ukernel

import (
	"encoding/binary"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/x448/float16"
	"golang.org/x/sys/unix"

	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/tensor"
)

func TestVectorDetection(t *testing.T) {
	const v, zvfh, zvfhmin = unix.RISCV_HWPROBE_IMA_V, unix.RISCV_HWPROBE_EXT_ZVFH, unix.RISCV_HWPROBE_EXT_ZVFHMIN
	const traps = -1
	for name, c := range map[string]struct {
		report  kernelReport
		probe   int
		reason  string
		f16Rows int // 0 where there must be no table
	}{
		"no V":                {kernelReport{false, true, 0, "6.9.0", 0}, traps, "lacks the vector", 0},
		"Zvfh without V":      {kernelReport{false, true, zvfh, "6.9.0", 0}, traps, "lacks the vector", 0},
		"V turned off":        {kernelReport{false, true, v, "6.9.0", 0}, traps, "turned off", 0},
		"V on only some":      {kernelReport{true, true, 0, "6.9.0", 0}, traps, "every core", 0},
		"draft, no hwprobe":   {kernelReport{true, false, 0, "6.9.0", 0}, 0, "draft", 0},
		"draft passed off":    {kernelReport{true, true, v, "6.9.0", 0}, 0, "draft", 0},
		"RVV 1.0, no hwprobe": {kernelReport{true, false, 0, "6.9.0", 0}, 256, "VLEN 256; there is no hwprobe", len(rvvF16SoftTiles)},
		"RVV 1.0":             {kernelReport{true, true, v, "6.9.0", 0}, 128, "VLEN 128, without Zvfh", len(rvvF16SoftTiles)},
		"Zvfh":                {kernelReport{true, true, v | zvfh, "6.9.0", 0}, 256, "and Zvfh", len(rvvF16Tiles)},
		"Zvfhmin":             {kernelReport{true, true, v | zvfhmin, "6.9.0", 0}, 1024, "and Zvfh", len(rvvF16Tiles)},
	} {
		isa := c.report.isa(func() int {
			if c.probe == traps {
				t.Errorf("%s: ran a vector instruction", name)
			}
			return c.probe
		})
		f16Rows := 0
		if isa.Table != nil {
			f16Rows = len(isa.Table.Entry(F16).Tiles)
		}
		if f16Rows != c.f16Rows || !strings.Contains(isa.Reason, c.reason) {
			t.Errorf("%s: %q, with f16 tiles of %d rows; want %q and %d", name, isa.Reason, f16Rows, c.reason, c.f16Rows)
		}
	}
}

func TestKernelsThatCorruptVectorsAreKnown(t *testing.T) {
	for release, old := range map[string]bool{
		"5.10.113+": true, "6.1.15": true, "6.6.63-ky": true, "6.8": true, "6.8.0-31-generic": true, "6.8.4": true, "": true,
		"6.8.5": false, "6.8.12-riscv64": false, "6.9-rc3": false, "6.10.0": false, "6.12.38+deb13-riscv64": false, "7.0.0": false,
	} {
		isa := kernelReport{hwcapV: true, release: release}.isa(func() int { return 256 })
		if isa.Table == nil || strings.Contains(isa.Reason, "block signals") != old {
			t.Errorf("Linux %s: table %v, since %s", release, isa.Table != nil, isa.Reason)
		}
	}
}

// CI says what each emulated core has, so that a run cannot pass on another VLEN or on the other f16 tiles.
func TestTheExpectedVectorUnitIsFound(t *testing.T) {
	want := os.Getenv("INFER_TEST_RVV")
	if want == "" {
		t.Skip("INFER_TEST_RVV is not set")
	}
	if got := detect()[0].Reason; !strings.Contains(got, want) {
		t.Errorf("found that %s, want %q", got, want)
	}
}

func TestEveryF16WidensExactlyWithoutZvfh(t *testing.T) {
	isa := detect()[0]
	if isa.Table == nil {
		t.Skip(isa.Reason)
	}
	// At a depth of 1, panels hold their columns in order.
	const count = 1 << 16
	var halves []byte
	for bits := range count {
		halves = binary.LittleEndian.AppendUint16(halves, uint16(bits))
	}
	e, c := rvvTable(isa.Table.VectorBits, false).Entry(F16), tensor.NewMatrix(1, count)
	one := Strided{offheap.AsBytes([]float32{1}), 4, 1}
	e.Multiply(&Block{A: one, B: Strided{halves, e.Bytes(1), count / e.Cols()}, C: c, Depth: 1})
	for bits, got := range c.Data {
		want := float16.Frombits(uint16(bits))
		if want.IsNaN() != math.IsNaN(float64(got)) || !want.IsNaN() && got != want.Float32() {
			t.Fatalf("%#04x widened to %v, want %v", bits, got, want)
		}
	}
}
