//go:build !linux && !race

package offheap

import "github.com/edsrzf/mmap-go"

func mapMemory(size int) ([]byte, error) { return mmap.MapRegion(nil, size, mmap.RDWR, mmap.ANON, 0) }

func useSmallPages([]byte) {}

func unmapMemory(memory mmap.MMap) error { return memory.Unmap() }
