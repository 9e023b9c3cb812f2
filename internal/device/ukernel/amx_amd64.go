package ukernel

import (
	"cmp"
	"maps"
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/tensor"
)

// amxISA builds on the AVX-512 table, which may be nil. Whether the unit makes Exact faster has not been measured.
func amxISA(avx512 *Table) ISA {
	isa, x := ISA{Name: "amx", Reason: "the CPU lacks AMX", choice: whenRounding}, &cpu.X86
	if avx512 == nil || !x.HasAMXTile || !x.HasAMXInt8 || !x.HasAMXBF16 || !x.HasAVX512VNNI || !x.HasAVX512BF16 {
		return isa
	}
	table := amxTable(*avx512)
	amxAdmission.Do(func() {
		amxAdmission.err = machine.RequestAMX()
		if amxAdmission.err == nil {
			amxAdmission.err = table.checkItself(Q8, Q4, BF16, BF16Dot)
		}
	})
	if amxAdmission.err != nil {
		isa.Reason = "the CPU has AMX, but " + amxAdmission.err.Error()
		return isa
	}
	isa.Table, isa.Reason = table, "the CPU has AMX, which is chosen at bf16, q8 and q4"
	return isa
}

var amxAdmission struct {
	sync.Once
	err error
}

func amxTable(table Table) *Table {
	table.Name, table.entries, table.separate = "amx", maps.Clone(table.entries), maps.Clone(table.separate)
	table.IntegerPeak, table.IntegerPeakOps = amxPeak, amxPeakOps
	integers := *table.integers
	integers.tallTiles = amxTiles(amxQ8Strip16, amxQ8Strip32)
	table.useIntegers(&integers)

	exact, rounded := amxTiles(amxBF16Strip16, amxBF16Strip32), amxTiles(amxBF16DotStrip16, amxBF16DotStrip32)
	table.entries[BF16] = withAMX(*table.entries[BF16], exact, splitActivations{})
	table.separate[BF16] = withAMX(*table.separate[BF16], exact, splitActivations{})
	table.entries[BF16Dot] = withAMX(*table.entries[BF16Dot], rounded, bf16Activations{})
	return &table
}

// withAMX gives the unit every row of the matrices that have a compact layout. It rounds in its own order, so a single row
// must use it too.
func withAMX(e Entry, tiles []TileFunc, activations Activations) *Entry {
	plain := x86Entry(tensor.BF16, e.Cols(), tiles)
	plain.Activations = activations
	e.compact = &Entry{Layout: e.compact.Layout, Tiles: tiles, Activations: activations, expanding: avx512Expand, plain: plain}
	return &e
}

// splitActivations have three bf16 for each float32, which add up to it exactly: see amxSplit.
type splitActivations struct{}

func (splitActivations) Bytes(depth int) int { return 3 * 2 * depth }

func (a splitActivations) Prepare(dst []byte, row []float32, _ *[]float32) {
	const run = amxRowBytes / 2
	amxSplit(&dst[:a.Bytes(len(row))][0], &row[0], len(row)/run)
}

// A register has up to amxRows, a tile two of those, and one call covers a whole strip, since configuring the unit is slow.
const amxRows, amxRowBytes, amxStripRows = 16, 64, 128

// amxConfig is what LDTILECFG reads.
type amxConfig struct {
	palette  byte
	_        [15]byte
	rowBytes [16]uint16
	rows     [16]byte
}

// amxConfigs are by a tile's rows. The registers are four of sums, two of activations and two of weights.
var amxConfigs = func() (configs [2*amxRows + 1]amxConfig) {
	for rows := range byte(len(configs)) {
		upper := min(rows, amxRows)
		lower := rows - upper
		config := &configs[rows]
		config.palette, config.rows = 1, [16]byte{upper, upper, lower, lower, upper, lower, amxRows, amxRows}
		for register, height := range config.rows {
			config.rowBytes[register] = amxRowBytes * uint16(min(height, 1))
		}
	}
	return configs
}()

// amxTiles has a function for every height of a strip, from those for tiles of one register's rows and of two.
func amxTiles(low, high TileFunc) (byHeight []TileFunc) {
	for rows := 1; rows <= amxStripRows; rows++ {
		byHeight = append(byHeight, func(t *Tile) { amxStrip(t, rows, low, high) })
	}
	return byHeight
}

func amxStrip(t *Tile, rows int, low, high TileFunc) {
	const tallest = 2 * amxRows
	a, c, prefetchStep := t.A, t.C, t.PrefetchStep
	// The tiles share out the prefetching. Their own stream does not run on into the next panel.
	t.PrefetchStep = cmp.Or(prefetchStep, 128)/((rows+tallest-1)/tallest) + 1
	whole, rest := rows/tallest, rows%tallest
	if whole > 0 {
		t.config, t.rows, t.tiles = unsafe.Pointer(&amxConfigs[tallest]), tallest, whole
		high(t)
	}
	if rest > 0 {
		t.A, t.C = unsafe.Add(a, whole*tallest*t.AStride), unsafe.Add(c, whole*tallest*t.CStride)
		t.config, t.rows, t.tiles = unsafe.Pointer(&amxConfigs[rest]), rest, 1
		if rest <= amxRows {
			low(t)
		} else {
			high(t)
		}
	}
	t.PrefetchStep = prefetchStep
}
