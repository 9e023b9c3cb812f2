package ukernel

import (
	"maps"
	"slices"
	"testing"
)

func TestTheCheckAtStartUpPassesRightTilesAndFindsWrongOnes(t *testing.T) {
	eachTable(t, func(t *testing.T, table *Table) {
		if table.integers.longLimit != noLimit {
			t.Skip("it rounds otherwise than portable Go, as no matrix unit does")
		}
		err := table.checkItself(Q8, Q4, BF16)
		if err != nil {
			t.Fatal(err)
		}
		broken, entry := *table, *table.Entry(Q8).For(37, DepthAlign)
		entry.Tiles = slices.Repeat([]TileFunc{func(*Tile) {}}, len(entry.Tiles))
		broken.entries = maps.Clone(table.entries)
		broken.entries[Q8] = &entry
		if broken.checkItself(Q8) == nil {
			t.Error("tiles that do nothing pass")
		}
	})
}
