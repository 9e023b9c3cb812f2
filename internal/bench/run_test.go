package bench

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

func smallRun(out io.Writer, format string, suites ...string) *Run {
	return &Run{Out: out, Format: format, Config: Config{
		Suites: suites, Kernels: []string{scalarKernel, "matmul_opt"}, ISAs: []string{"generic"}, Threads: []int{1},
		Quick: true, Timeout: time.Minute,
	}}
}

func TestTheScalarRowIsTheReference(t *testing.T) {
	for format, want := range map[string][2]string{
		"table": {" reference", " PASS"},
		"md":    {"| reference |", "| PASS |"},
		"csv":   {",reference", ",PASS"},
		"json":  {`"verified":true,"reference":true`, `"verified":true}]}`},
	} {
		var out strings.Builder
		run := smallRun(&out, format, "matmul")
		must(t, run.Execute(t.Context()))
		rowBreak := "\n"
		if format == "json" {
			must(t, run.WriteJSON(&out))
			rowBreak = "},{"
		}
		rows := strings.Split(strings.TrimSpace(out.String()), rowBreak)
		if !strings.HasSuffix(rows[len(rows)-2], want[0]) || !strings.HasSuffix(rows[len(rows)-1], want[1]) {
			t.Errorf("%s: got\n%s", format, &out)
		}
	}
}

var errFull = errors.New("no space left on device")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedWriteEndsTheRun(t *testing.T) {
	for _, test := range [][2]string{{"table", "matmul"}, {"md", "matmul"}, {"csv", "matmul"}, {"table", "roofline"}} {
		run := smallRun(fullDisk{}, test[0], test[1])
		err := run.Execute(t.Context())
		if !errors.Is(err, errFull) || len(run.Rows) > 1 {
			t.Errorf("%v: got %v after %d rows", test, err, len(run.Rows))
		}
	}
}
