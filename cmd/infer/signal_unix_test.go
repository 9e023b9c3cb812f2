//go:build unix

package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestCtrlCExitsWith130(t *testing.T) {
	// The prompt never arrives, so the interrupt finds the command at work whatever the machine's speed.
	fifo := t.TempDir() + "/prompt"
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	cmd := exec.Command("infer", "--model", "../../testdata/decoders/qwen3", "--prompt-file", fifo)
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	prompt, err := os.OpenFile(fifo, os.O_WRONLY, 0) // returns once the command has opened the other end
	if err != nil {
		t.Fatal(err)
	}
	defer prompt.Close()
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitInterrupted || !strings.Contains(stderr.String(), "interrupted") {
		t.Errorf("%v: %s", err, &stderr)
	}
}
