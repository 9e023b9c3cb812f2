//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnInterruptedEmbedLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	cmd := converse(t, "--output", filepath.Join(dir, "vectors.npy"))
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	err := cmd.Wait()
	if left, _ := os.ReadDir(dir); cmd.ProcessState.ExitCode() != exitInterrupted || len(left) > 0 {
		t.Errorf("%v, and left %v", err, left)
	}
}
