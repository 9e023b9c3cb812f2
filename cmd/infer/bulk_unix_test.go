//go:build unix

package main

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// checkOnlyRowsAreLeft wants a folder to hold one NumPy file with the rows so far.
func checkOnlyRowsAreLeft(t *testing.T, dir string) {
	t.Helper()
	left, _ := os.ReadDir(dir)
	content, err := os.ReadFile(filepath.Join(dir, "vectors.partial.npy"))
	if err != nil || len(left) != 1 || string(content[:6]) != "\x93NUMPY" {
		t.Errorf("left %v: %v", left, err)
	}
}

func TestAnInterruptedEmbedKeepsItsRowsUnderAnotherName(t *testing.T) {
	for sent, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGHUP: 129} {
		if sent == syscall.SIGHUP && signal.Ignored(sent) {
			continue // the tests run under nohup, which the command inherits
		}
		dir := t.TempDir()
		cmd := converse(t, "--output", filepath.Join(dir, "vectors.npy"))
		err := errors.Join(cmd.Process.Signal(sent), cmd.Wait())
		if cmd.ProcessState.ExitCode() != status {
			t.Errorf("after %v: %v", sent, err)
		}
		checkOnlyRowsAreLeft(t, dir)
	}
}

func TestAnEmbedWhoseReaderLeavesKeepsItsRows(t *testing.T) {
	dir := t.TempDir()
	reader, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	reader.Close()
	status, stderr := runWith(t, "embed one --json --output "+filepath.Join(dir, "vectors.npy")+withEncoder, nil, pipe)
	if status != exitFailed {
		t.Errorf("exit status %d, and %q", status, stderr)
	}
	checkOnlyRowsAreLeft(t, dir)
}

// Arguments on Windows are never bytes.
func TestEveryTextInputFollowsTheEncoding(t *testing.T) {
	const windows1252, chat = "Caf\xe9", "chat -n 3 --json" + withDecoder
	file := func(content string) string { return openReadOnly(t, content).Name() }
	for _, line := range []func(text string) string{
		func(string) string { return "tokenize" + withDecoder },
		func(string) string { return "--prompt - -n 3 --logprobs 1" + withDecoder },
		func(string) string { return chat },
		func(string) string { return "perplexity" + withDecoder },
		func(text string) string { return "embed --json --input " + file(text) + withEncoder },
		func(text string) string { return "--prompt-file " + file(text) + " -n 3 --logprobs 1" + withDecoder },
		func(text string) string { return "tokenize " + text + withDecoder },
		func(text string) string { return "perplexity " + text + withDecoder },
		func(text string) string { return "--prompt " + text + " -n 3 --logprobs 1" + withDecoder },
		func(text string) string { return "rerank --json a --query " + text + withEncoder },
		func(text string) string { return chat + " --system " + text },
	} {
		var want, got, refused strings.Builder
		runWith(t, line("Café"), strings.NewReader("Café"), &want)
		runWith(t, line(windows1252)+" --encoding windows-1252", strings.NewReader(windows1252), &got)
		status, stderr := runWith(t, line(windows1252), strings.NewReader(windows1252), &refused)
		if got.String() != want.String() || want.Len() == 0 || status == 0 || refused.Len() > 0 || !strings.Contains(stderr, "--encoding") {
			t.Errorf("infer %s gave %q, want %q; with no encoding, exit status %d and %q", line("…"), &got, &want, status, stderr)
		}
	}
}
