package main

import (
	"fmt"
	"slices"
)

// constants is a file's table of 32-bit values.
type constants []uint32

// index adds a value to the table, if it is new.
func (c *constants) index(bits uint32) int {
	if !slices.Contains(*c, bits) {
		*c = append(*c, bits)
	}
	return slices.Index(*c, bits)
}

func (c *constants) address(bits uint32) string {
	return fmt.Sprintf("constants<>+%d(SB)", 4*c.index(bits))
}

func data(f *file, name string, words []uint32) {
	f.line("")
	for i, word := range words {
		f.line("DATA %s<>+%d(SB)/4, $%#08x", name, 4*i, word)
	}
	f.line("GLOBL %s<>(SB), RODATA|NOPTR, $%d", name, 4*len(words))
}
