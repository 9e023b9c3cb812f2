//go:build unix

package ukernel

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// guarded returns memory that ends where an inaccessible page begins, so that reading too far faults.
func guarded(t *testing.T, size int) []byte {
	page := os.Getpagesize()
	usable := (size + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, usable+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := unix.Mprotect(memory[usable:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return memory[usable-size : usable : usable]
}
