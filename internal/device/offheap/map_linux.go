//go:build !race

package offheap

import "golang.org/x/sys/unix"

func mapMemory(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // small pages work too
	}
	return memory, err
}

func useSmallPages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) } // it only saves memory

func unmapMemory(memory []byte) error { return unix.Munmap(memory) }
