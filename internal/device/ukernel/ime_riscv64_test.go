//go:build linux

package ukernel

import (
	"strings"
	"testing"
)

// IME's tiles run wherever the vectors are as long as the K1's, with a subroutine in place of the instruction.
func init() {
	if rvv.Table != nil && rvv.Table.VectorBits == imeVectorBits {
		emulatedTables = append(emulatedTables, imeTable(*rvv.Table, imeEmulatedQ8Tiles, imeEmulatedQ4Tiles))
	}
}

func TestIMEIsOnlyForItsOwnCoresAndOnlyByName(t *testing.T) {
	k1, other := kernelReport{architecture: spacemitX60}, kernelReport{architecture: 1}
	isa := k1.imeISA(rvvTable(256, true))
	if isa.Table == nil || isa.choice != whenNamed || !strings.Contains(isa.Reason, "--isa ime") {
		t.Errorf("a K1 has %+v", isa)
	}
	if k1.imeISA(nil).Table != nil || k1.imeISA(rvvTable(1024, true)).Table != nil || other.imeISA(rvvTable(256, true)).Table != nil {
		t.Error("a CPU without the unit has its table")
	}
}
