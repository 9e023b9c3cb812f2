package npy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func started(t *testing.T, path string) *Writer {
	t.Helper()
	w, err := Create(path, 2)
	if err == nil {
		err = w.Append([]float32{1, -2})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Discard)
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
	w.Discard()
	// numpy.save(path, numpy.float32([[1, -2]]))
	want := "\x93NUMPY\x01\x00v\x00{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }" + strings.Repeat(" ", 58) +
		"\n\x00\x00\x80?\x00\x00\x00\xc0"
	if got, err := os.ReadFile(path); string(got) != want {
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
	w.Discard()
	files, _ := os.ReadDir(dir)
	if old, err := os.ReadFile(path); string(old) != "old" || len(files) != 1 {
		t.Errorf("left %v with %q, %v", files, old, err)
	}
}

func TestAFolderIsRefusedBeforeAnyWork(t *testing.T) {
	if _, err := Create(t.TempDir(), 2); err == nil {
		t.Error("no error")
	}
}
