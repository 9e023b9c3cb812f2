package bench

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infer/infer"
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

func TestEachPrecisionPacksAnOperatorsWeights(t *testing.T) {
	const m, n, k = 64, 256, 512
	run := smallRun(io.Discard, "csv", "matmul")
	run.Kernels, run.ISAs, run.Shape, run.Precisions = []string{"matmul_opt"}, []string{"auto"}, []int{m, n, k}, []string{"exact", "q8", "q4"}
	must(t, run.Execute(t.Context()))
	if len(run.Rows) != len(run.Precisions) {
		t.Fatalf("got %d rows", len(run.Rows))
	}
	for i, want := range []float64{32, 8, 4} {
		row := run.Rows[i]
		bits := 8 * (row.Bytes - 4*m*(n+k)) / (n * k)
		if row.check() != "PASS" || bits < want || bits > want+1.5 {
			t.Errorf("%s: %s, with %.2f bits for each weight", row.Name, row.check(), bits)
		}
		if row.Bound == "compute" && i > 0 || row.Bound == "integer" && i == 0 {
			t.Errorf("%s is judged against the %s peak", row.Name, row.Bound)
		}
	}
}

func TestBandsCoverAProduct(t *testing.T) {
	for _, precision := range []string{"exact", "q8"} {
		// The scalar kernel takes so large a product in bands.
		o, err := newOperator(infer.Options{Kernel: scalarKernel, Precision: precision, Threads: 1}, productShape{1, 70, 300, 256})
		must(t, err)
		must(t, o.run(t.Context()))
		inBands := slices.Clone(o.output())
		must(t, o.backend.BatchMatMul(o.products...))
		if !slices.Equal(inBands, o.output()) {
			t.Errorf("%s: the bands give another result than one call", precision)
		}
		must(t, o.Close())
	}
}
