package main

import (
	"fmt"
	"strings"
)

// weightFormat names a ukernel.Format, and says how its panels hold weights.
type weightFormat struct {
	name  string
	bytes int // of one weight
}

// named is the same format, for tiles of another form.
func (f weightFormat) named(form string) weightFormat { return weightFormat{f.name + form, f.bytes} }

var (
	f32     = weightFormat{"F32", 4}
	f16     = weightFormat{"F16", 2}
	bf16    = weightFormat{"BF16", 2}
	bf16Dot = weightFormat{"BF16Dot", 2}
)

// tileName says instruction set, format, rows and columns, as in avx2BF16Tile6x16.
func tileName(isa string, format weightFormat, rows, cols int) string {
	return fmt.Sprintf("%s%sTile%dx%d", isa, format.name, rows, cols)
}

// tileTable writes the variable <isa><format>Tiles, of the tiles from one row up.
func tileTable(f *file, isa string, format weightFormat, maxRows, cols int) {
	var names []string
	for rows := 1; rows <= maxRows; rows++ {
		names = append(names, tileName(isa, format, rows, cols))
	}
	f.line("\nvar %s%sTiles = []TileFunc{\n%s,\n}", isa, format.name, strings.Join(names, ",\n"))
}
