//go:build race

package offheap

// The race detector sees only the Go heap.
func mapMemory(size int) ([]byte, error) { return make([]byte, size), nil }

func useSmallPages([]byte) {}

func unmapMemory([]byte) error { return nil }
