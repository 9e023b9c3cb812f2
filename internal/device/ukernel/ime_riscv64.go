//go:build linux

package ukernel

import (
	"fmt"
	"maps"
	"sync"

	"github.com/infer/infer/internal/machine"
)

const (
	// spacemitX60 is the marchid of the K1's and M1's cores, of which only imeCores have the unit. The others trap.
	spacemitX60   = 0x8000000058000001
	imeVectorBits = 256
)

var imeCores = []int{0, 1, 2, 3}

// imeISA builds on the RVV table, which may be nil.
func (r kernelReport) imeISA(rvv *Table) ISA {
	isa := ISA{Name: "ime", Reason: "the CPU is not SpacemiT's K1 or M1, or there is no hwprobe to ask", choice: whenNamed}
	if rvv == nil || r.architecture != spacemitX60 || rvv.VectorBits != imeVectorBits {
		return isa
	}
	table := imeTable(*rvv, imeQ8Tiles, imeQ4Tiles)
	table.IntegerPeak, table.IntegerPeakOps = imePeak, imePeakOps
	isa.Table, isa.Reason = table, "cores 0 to 3 have IME for q8 and q4, which has run on no board yet: --isa ime tries it"
	isa.admit = sync.OnceValue(func() error {
		err := machine.Confine(imeCores)
		if err != nil {
			return fmt.Errorf("it needs one of cores 0 to 3: %w", err)
		}
		return table.checkItself(Q8, Q4)
	})
	return isa
}

func imeTable(table Table, q8, q4 []TileFunc) *Table {
	table.Name, table.entries = "ime", maps.Clone(table.entries)
	table.useIntegers(&integerCode{
		integerTiles: integerTiles{q8Long: tileSet{byHeight: q8}, q4Long: tileSet{byHeight: q4}, expandNibbles: imeExpandNibbles},
		quantizers:   rvvQuantizers, cols: 16, wordBytes: 8, forFiles: table.integers,
	})
	return &table
}
