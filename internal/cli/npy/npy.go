// Package npy streams rows of float32 into a NumPy file.
package npy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// headerBytes has room for any shape, and keeps the data aligned as the format asks.
const headerBytes = 128

// Writer fills a file beside its destination. That file has no header until Commit or Salvage, so that a run
// that is killed leaves nothing that NumPy would open. Salvage may be called while rows are being appended.
type Writer struct {
	mu         sync.Mutex
	path       string
	partial    *os.File
	buffer     *bufio.Writer
	rows, cols int
	committed  bool
}

// Create starts a matrix with this many columns.
func Create(path string, cols int) (*Writer, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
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
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(row) != w.cols {
		return fmt.Errorf("a row of %d values does not fit a matrix of %d columns", len(row), w.cols)
	}
	w.rows++
	return binary.Write(w.buffer, binary.LittleEndian, row)
}

// Rows counts those that were appended.
func (w *Writer) Rows() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.rows
}

// Commit completes the file, and moves it to its destination.
func (w *Writer) Commit() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := errors.Join(w.buffer.Flush(), w.partial.Close())
	if err == nil {
		err = w.complete(w.rows, w.path)
	}
	w.committed = err == nil
	return err
}

// Salvage makes a file of the rows that were not committed, under a new name beside the destination, which it leaves
// as it is. Without any such rows it leaves nothing.
func (w *Writer) Salvage() (path string, rows int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.committed {
		return "", 0, nil
	}
	// After a failed write, as on a full disk, the file's size tells how many rows are whole.
	_ = w.buffer.Flush()
	_ = w.partial.Close()
	info, err := os.Stat(w.partial.Name())
	if err != nil {
		return "", 0, err
	}
	rows = int((info.Size() - headerBytes) / w.rowBytes())
	if rows <= 0 {
		return "", 0, os.Remove(w.partial.Name())
	}
	path = w.salvagePath()
	return path, rows, w.complete(rows, path)
}

// salvagePath spares what earlier runs have kept.
func (w *Writer) salvagePath() string {
	stem := strings.TrimSuffix(w.path, filepath.Ext(w.path))
	path := stem + ".partial.npy"
	for attempt := 2; ; attempt++ {
		_, err := os.Lstat(path)
		if err != nil {
			return path
		}
		path = fmt.Sprintf("%s.partial-%d.npy", stem, attempt)
	}
}

// complete gives the closed file its header, its length and its name.
func (w *Writer) complete(rows int, path string) error {
	file, err := os.OpenFile(w.partial.Name(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	truncateErr := file.Truncate(headerBytes + int64(rows)*w.rowBytes())
	_, writeErr := file.Write(header(rows, w.cols))
	err = errors.Join(truncateErr, writeErr, file.Sync(), file.Close())
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (w *Writer) rowBytes() int64 { return 4 * int64(w.cols) }

func header(rows, cols int) []byte {
	const magic = "\x93NUMPY\x01\x00"
	const textBytes = headerBytes - len(magic) - 2
	text := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", rows, cols)
	return fmt.Appendf(binary.LittleEndian.AppendUint16([]byte(magic), uint16(textBytes)), "%-*s\n", textBytes-1, text)
}
