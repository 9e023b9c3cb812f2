// Package gguftest writes altered copies of GGUF files.
package gguftest

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/infer/infer/tensor"
	"github.com/infer/infer/weights/gguf"
)

// F32 is the number of that type of tensor.
const F32 = 0

const alignment = 32

// File is a model to be written.
type File struct {
	Metadata gguf.Metadata
	entries  []byte
	tensors  uint64
	data     []byte
}

// Read takes a file's metadata, and its tensors as F32.
func Read(t testing.TB, path string) *File {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	model, err := gguf.Read(gguf.Part{Name: path, Content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))})
	if err != nil {
		t.Fatal(err)
	}
	f := &File{Metadata: model.Metadata}
	for name, weights := range model.Tensors {
		values, err := weights.Float32s()
		if err != nil {
			t.Fatal(err)
		}
		f.Add(name, F32, tensor.F32.Append(nil, values), weights.Shape...)
	}
	return f
}

// SetText sets a key.
func (f *File) SetText(key, text string) { f.Metadata[key] = gguf.Value{Strings: []string{text}} }

// SetNumbers sets a key.
func (f *File) SetNumbers(key string, numbers ...float64) {
	f.Metadata[key] = gguf.Value{Numbers: numbers}
}

var order = binary.LittleEndian

func appendText(dst []byte, text string) []byte {
	return append(order.AppendUint64(dst, uint64(len(text))), text...)
}

func aligned(content []byte) []byte {
	return append(content, make([]byte, -len(content)&(alignment-1))...)
}

// Add appends a tensor.
func (f *File) Add(name string, kind uint32, data []byte, shape ...int) {
	f.entries = order.AppendUint32(appendText(f.entries, name), uint32(len(shape)))
	for _, size := range slices.Backward(shape) {
		f.entries = order.AppendUint64(f.entries, uint64(size))
	}
	f.entries = order.AppendUint64(order.AppendUint32(f.entries, kind), uint64(len(f.data)))
	f.tensors, f.data = f.tensors+1, aligned(append(f.data, data...))
}

// Write puts the file in a new folder, with each value as a list, and returns its path.
func (f *File) Write(t testing.TB) string {
	const typeString, typeArray, typeFloat64 = 8, 9, 12
	content := order.AppendUint64(order.AppendUint64([]byte("GGUF\x03\x00\x00\x00"), f.tensors), uint64(len(f.Metadata)))
	for _, key := range slices.Sorted(maps.Keys(f.Metadata)) {
		value, kind := f.Metadata[key], uint32(typeFloat64)
		if value.Strings != nil {
			kind = typeString
		}
		content = order.AppendUint32(order.AppendUint32(appendText(content, key), typeArray), kind)
		content = order.AppendUint64(content, uint64(len(value.Strings)+len(value.Numbers)))
		for _, text := range value.Strings {
			content = appendText(content, text)
		}
		for _, number := range value.Numbers {
			content = order.AppendUint64(content, math.Float64bits(number))
		}
	}
	path := filepath.Join(t.TempDir(), "model.gguf")
	err := os.WriteFile(path, append(aligned(append(content, f.entries...)), f.data...), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
