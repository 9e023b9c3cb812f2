package bench

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
)

// Formats lists the forms of a report. All but JSON print each row as it finishes.
var Formats = []string{"table", "md", "csv", "json"}

var (
	headings = []string{"Benchmark", "Time", "CPU", "Iterations", "Spread", "Speed-up", "GFLOP/s", "GB/s", "Tokens/s", "Of limit", "Check"}
	widths   = []int{0, 11, 11, 10, 6, 8, 8, 6, 8, 12, 9}

	csvHeadings = []string{
		"name", "iterations", "real_time", "cpu_time", "time_unit", "spread", "speedup", "gflops", "gbytes_per_second",
		"tokens_per_second", "share_of_limit", "bound", "isa", "threads", "check",
	}
)

// formatRow gives a row's line in a format, after the headings if it is the first. JSON has no such lines.
func formatRow(row Row, format string, isFirst bool, nameWidth int) string {
	var head, line string
	switch format {
	case "table":
		titles := aligned(headings, nameWidth)
		rule := strings.Repeat("-", len(titles))
		head = rule + "\n" + titles + "\n" + rule + "\n"
		line = strings.TrimRight(aligned(row.cells(), nameWidth), " ") + "\n"
	case "md":
		head = markdownLine(headings) + "|---" + strings.Repeat("|--:", len(headings)-1) + "|\n"
		line = markdownLine(row.cells())
	case "csv":
		head, line = csvLine(csvHeadings), csvLine(row.record())
	}
	if isFirst {
		return head + line
	}
	return line
}

func markdownLine(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func csvLine(record []string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{record}) // a Builder never fails
	return line.String()
}

func aligned(cells []string, nameWidth int) string {
	padded := make([]string, len(cells))
	for i, cell := range cells {
		padded[i] = fmt.Sprintf("%*s", cmp.Or(widths[i], -nameWidth), cell)
	}
	return strings.Join(padded, " ")
}

func (r *Row) check() string {
	switch {
	case r.Verified == nil:
		return ""
	case r.isReference():
		return "reference"
	case *r.Verified:
		return "PASS"
	}
	return "FAIL"
}

// figure has at least three significant digits and no exponent, and is empty for 0.
func figure(x float64, unit string) string {
	if x == 0 {
		return ""
	}
	decimals := 0
	for scaled := x; scaled < 99.95 && decimals < 6; scaled *= 10 {
		decimals++
	}
	return strconv.FormatFloat(x, 'f', decimals, 64) + unit
}

func (r *Row) cells() []string {
	cells := make([]string, len(headings))
	cells[0] = r.Name
	if r.TimedOut {
		cells[1] = fmt.Sprint(">", r.Samples[0].Real)
		return cells
	}
	var spread, share string
	if len(r.Samples) > 1 {
		spread = fmt.Sprintf("±%.1f%%", 100*r.spread())
	}
	if r.Bound != "" {
		share = fmt.Sprintf("%.0f%% %s", 100*r.Share, r.Bound)
	}
	return []string{
		r.Name, figure(1e3*r.seconds(), " ms"), figure(1e3*median(r.cpuTimes()), " ms"), strconv.Itoa(r.iterations()), spread,
		figure(r.SpeedUp, "x"), figure(r.gflops(), ""), figure(r.gbytesPerSecond(), ""), figure(r.tokensPerSecond(), ""), share, r.check(),
	}
}

func (r *Row) record() []string {
	number := func(x float64) string { return strconv.FormatFloat(x, 'g', 6, 64) }
	check := r.check()
	if r.TimedOut {
		check = "TIMEOUT"
	}
	return []string{
		r.Name, strconv.Itoa(r.iterations()), number(1e3 * r.seconds()), number(1e3 * median(r.cpuTimes())), "ms", number(r.spread()),
		number(r.SpeedUp), number(r.gflops()), number(r.gbytesPerSecond()), number(r.tokensPerSecond()), number(r.Share), r.Bound,
		r.ISA, strconv.Itoa(r.Threads), check,
	}
}
