//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnInterruptedEmbedKeepsItsRowsUnderAnotherName(t *testing.T) {
	dir := t.TempDir()
	cmd := converse(t, "--output", filepath.Join(dir, "vectors.npy"))
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	err := cmd.Wait()
	left, _ := os.ReadDir(dir)
	if cmd.ProcessState.ExitCode() != exitInterrupted || len(left) != 1 || left[0].Name() != "vectors.partial.npy" {
		t.Errorf("%v, and left %v", err, left)
	}
}
