// Package offheap allocates large buffers outside the Go heap, on huge pages where Linux offers them.
// The collector neither counts them towards its next cycle nor clears them ahead of their first use.
package offheap

import (
	"errors"
	"fmt"
	"os"
	"unsafe"
)

const (
	alignment = 64
	hugePage  = 2 << 20
	// Chunks double in size between these bounds, so that small models stay small and large ones have few seams.
	firstChunk, largestChunk = 4 << 20, 256 << 20
)

// ErrNoMemory marks every refusal for want of memory.
var ErrNoMemory = errors.New("not enough memory")

// Arena hands out zeroed buffers that live until Free. The zero value is ready, for one goroutine at a time.
type Arena struct {
	chunks [][]byte
	unused []byte
	given  int64
}

// Bytes returns n bytes that start on a cache line.
func (a *Arena) Bytes(n int) ([]byte, error) {
	rounded := (n + alignment - 1) / alignment * alignment
	if rounded > len(a.unused) {
		size := max(rounded, min(firstChunk<<min(len(a.chunks), 8), largestChunk))
		chunk, err := mapMemory(size + hugePage)
		if err != nil {
			return nil, fmt.Errorf("%w for %d MiB more (%w): close other programs or use a smaller model", ErrNoMemory, size>>20, err)
		}
		a.chunks = append(a.chunks, chunk)
		a.unused = chunk[-uintptr(unsafe.Pointer(&chunk[0]))%hugePage:]
	}
	buffer := a.unused[:n:n]
	a.unused = a.unused[rounded:]
	a.given += int64(rounded)
	return buffer, nil
}

// Size counts the bytes that have been handed out.
func (a *Arena) Size() int64 { return a.given }

// Float32s returns n values that start on a cache line.
func (a *Arena) Float32s(n int) ([]float32, error) {
	buffer, err := a.Bytes(4 * n)
	return AsFloat32s(buffer), err
}

// Finish says that no more buffers will be asked for, so that the last one's end need not take a whole huge page.
func (a *Arena) Finish() {
	toBoundary := -uintptr(unsafe.Pointer(unsafe.SliceData(a.unused))) % uintptr(os.Getpagesize())
	useSmallPages(a.unused[min(int(toBoundary), len(a.unused)):])
	a.unused = nil
}

// Free gives every buffer back to the system. The arena can be used again.
func (a *Arena) Free() error {
	var err error
	for _, chunk := range a.chunks {
		err = errors.Join(err, unmapMemory(chunk))
	}
	*a = Arena{}
	return err
}

// AsFloat32s views aligned bytes as float32 values.
func AsFloat32s(b []byte) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/4)
}

// AsBytes views float32 values as bytes.
func AsBytes(f []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(f))), 4*len(f))
}
