package main

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestGroupsKeepOrderAndBoundsThenGiveTheError(t *testing.T) {
	const lines = 3 * groupTexts
	broken := errors.New("broken")
	for _, text := range []string{"a", strings.Repeat("a", groupBytes/2)} {
		read, failure := 0, error(nil)
		for group, err := range groups(t.Context(), func(yield func(inputText, error) bool) {
			for i := range lines {
				if !yield(inputText{origin: origin{Line: i + 1}, text: text}, nil) {
					return
				}
			}
			yield(inputText{}, broken)
		}) {
			if failure = err; len(group) > groupTexts || len(group)*len(text) > groupBytes {
				t.Fatalf("a group of %d texts of %d bytes", len(group), len(text))
			}
			for _, got := range group {
				if read++; got.Line != read {
					t.Fatalf("line %d, want %d", got.Line, read)
				}
			}
		}
		if read != lines || !errors.Is(failure, broken) {
			t.Errorf("%d lines, then %v", read, failure)
		}
	}
}

// converse starts an embed command, and has three lines answered while its input stays open.
func converse(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "infer", append([]string{"embed", "--json", "--model", "../../testdata/encoders/sentence-mean"}, args...)...)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	answers := bufio.NewReader(stdout)
	for line := 1; line <= 3; line++ {
		fmt.Fprintln(stdin, "a") // shorter than a byte order mark
		if got, err := answers.ReadString('\n'); !strings.HasPrefix(got, fmt.Sprintf(`{"line":%d,"embedding"`, line)) {
			t.Fatalf("line %d: %q, %v", line, got, err)
		}
	}
	return cmd
}

func TestALineAtAPipeIsAnsweredAtOnce(t *testing.T) {
	cmd := converse(t)
	if err := cmd.Process.Kill(); err != nil {
		t.Errorf("it did not wait for more lines: %v", err)
	}
	_ = cmd.Wait() // it was killed
}
