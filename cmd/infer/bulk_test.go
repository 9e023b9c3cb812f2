package main

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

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
