// Package npy streams rows of float32 into a NumPy file.
package npy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

// headerBytes has room for any shape, and keeps the data aligned as the format asks.
const headerBytes = 128

// Writer fills a file beside its destination. That file has no header until Commit, so that a run that is killed
// leaves nothing that NumPy would open.
type Writer struct {
	path       string
	partial    *os.File
	buffer     *bufio.Writer
	rows, cols int
}

// Create starts a matrix with this many columns.
func Create(path string, cols int) (*Writer, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is there already, and is not a plain file", path)
	}
	partial, err := os.Create(fmt.Sprintf("%s.%d.partial", path, os.Getpid()))
	if err != nil {
		return nil, err
	}
	w := &Writer{path: path, partial: partial, buffer: bufio.NewWriterSize(partial, 64<<10), cols: cols}
	_, _ = w.buffer.Write(make([]byte, headerBytes)) // it fits the buffer
	return w, nil
}

// Append adds a row.
func (w *Writer) Append(row []float32) error {
	if len(row) != w.cols {
		return fmt.Errorf("a row of %d values does not fit a matrix of %d columns", len(row), w.cols)
	}
	w.rows++
	return binary.Write(w.buffer, binary.LittleEndian, row)
}

// Commit completes the file, and moves it to its destination.
func (w *Writer) Commit() error {
	if err := w.buffer.Flush(); err != nil {
		return err
	}
	if _, err := w.partial.WriteAt(w.header(), 0); err != nil {
		return err
	}
	if err := errors.Join(w.partial.Sync(), w.partial.Close()); err != nil {
		return err
	}
	return os.Rename(w.partial.Name(), w.path)
}

// Discard removes what has not been committed, and leaves the destination as it is.
func (w *Writer) Discard() {
	_ = w.partial.Close()
	_ = os.Remove(w.partial.Name())
}

func (w *Writer) header() []byte {
	const magic = "\x93NUMPY\x01\x00"
	const textBytes = headerBytes - len(magic) - 2
	text := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", w.rows, w.cols)
	return fmt.Appendf(binary.LittleEndian.AppendUint16([]byte(magic), uint16(textBytes)), "%-*s\n", textBytes-1, text)
}
