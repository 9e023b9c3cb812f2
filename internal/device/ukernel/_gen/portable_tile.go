package main

import (
	"fmt"
	"strings"
)

// The largest portable tile keeps its sums, a step of weights and an activation in 21 of 32 registers.
const portableRows, portableCols = 4, 4

func portableTileFile() *file {
	f := newFile("generic_tile.gen.go")
	f.line("\nimport (\n\"math\"\n\"unsafe\"\n)")
	for _, format := range []weightFormat{f32, f16, bf16} {
		tileTable(f, "generic", format, portableRows, portableCols)
		for rows := 1; rows <= portableRows; rows++ {
			portableTile(f, format, rows)
		}
	}
	return f
}

// eachColumn fills $col in pattern for each column, and joins the results with commas.
func eachColumn(pattern string) string {
	var parts []string
	for col := range portableCols {
		parts = append(parts, strings.ReplaceAll(pattern, "$col", fmt.Sprint(col)))
	}
	return strings.Join(parts, ", ")
}

func portableTile(f *file, format weightFormat, rows int) {
	element, widen := "uint16", "math.Float32frombits(uint32(w[$col])<<16)"
	f.line("\nfunc %s(t *Tile) {", tileName("generic", format, rows, portableCols))
	switch format {
	case f32:
		element, widen = "float32", "w[$col]"
	case f16:
		widen = "halves[w[$col]]"
		f.line("halves := f16Values()")
	}
	f.line("panel := unsafe.Slice((*[%d]%s)(t.B), t.Depth)", portableCols, element)
	sums := func(row int) string { return eachColumn(fmt.Sprintf("c%d$col", row)) }
	for row := range rows {
		f.line("a%d := t.activations(%d)[:len(panel)]", row, row)
		f.line("%s := t.loadSums(%d)", sums(row), row)
	}
	f.line("for k := range panel {\nw := &panel[k]\n%s := %s", eachColumn("b$col"), eachColumn(widen))
	for row := range rows {
		for col := range portableCols {
			f.line("c%d%d += a%d[k] * b%d", row, col, row, col)
		}
	}
	f.line("}")
	for row := range rows {
		f.line("*t.sums(%d) = [%d]float32{%s}", row, portableCols, sums(row))
	}
	f.line("}")
}
