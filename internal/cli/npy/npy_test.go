package npy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// numpy.save(path, numpy.float32([[1, -2]]))
var oneRow = "\x93NUMPY\x01\x00v\x00{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }" + strings.Repeat(" ", 58) +
	"\n\x00\x00\x80?\x00\x00\x00\xc0"

func started(t *testing.T, path string) *Writer {
	t.Helper()
	w, err := Create(path, 2)
	if err == nil {
		err = w.Append([]float32{1, -2})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.partial.Close() })
	return w
}

func TestAFileHasTheBytesThatNumPyWrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.npy")
	w := started(t, path)
	if w.Append([]float32{1}) == nil {
		t.Error("a short row was taken")
	}
	if err := w.Commit(); err != nil {
		t.Fatal(err)
	}
	kept, rows, err := w.Salvage()
	if rows != 0 || err != nil {
		t.Errorf("%d rows were kept again in %q, %v", rows, kept, err)
	}
	if got, err := os.ReadFile(path); string(got) != oneRow {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnUnfinishedFileHasNoHeaderAndSparesTheOldOne(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.npy")
	if err := os.WriteFile(path, []byte("old"), 0o644); err != nil {
		t.Fatal(err)
	}
	w := started(t, path)
	if err := w.buffer.Flush(); err != nil {
		t.Fatal(err)
	}
	if partial, err := os.ReadFile(w.partial.Name()); len(partial) != headerBytes+8 || strings.Contains(string(partial), "NUMPY") {
		t.Errorf("the partial file is %q, %v", partial, err)
	}
	_, _, salvageErr := w.Salvage()
	if old, err := os.ReadFile(path); string(old) != "old" || salvageErr != nil {
		t.Errorf("left %q, %v, %v", old, err, salvageErr)
	}
}

func TestSalvageKeepsWholeRowsAndSparesEarlierOnes(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.partial.npy", "a.partial-2.npy"} {
		w := started(t, filepath.Join(dir, "a.npy"))
		_, _ = w.buffer.WriteString("cut") // as a full disk leaves a row
		path, rows, err := w.Salvage()
		got, _ := os.ReadFile(path)
		if path != filepath.Join(dir, name) || rows != 1 || string(got) != oneRow {
			t.Errorf("%d rows in %s: %q, %v", rows, path, got, err)
		}
	}
	empty, err := Create(filepath.Join(dir, "a.npy"), 2)
	if err == nil {
		_, _, err = empty.Salvage()
	}
	if files, _ := os.ReadDir(dir); len(files) != 2 || err != nil {
		t.Errorf("left %v, %v", files, err)
	}
}

func TestAFolderIsRefusedBeforeAnyWork(t *testing.T) {
	if _, err := Create(t.TempDir(), 2); err == nil {
		t.Error("no error")
	}
}
