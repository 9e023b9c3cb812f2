package bench

import (
	"cmp"
	"fmt"
	"html"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
)

// The colours stay apart for colour-blind readers. A benchmark is told by its marker.
var (
	kernelColours = map[string]string{gpuKernel: "#009e73", scalarKernel: "#999999", "matmul_opt": "#e69f00", ompKernel: "#0072b2"}
	markers       = []string{
		"M-5,0a5,5 0 1,0 10,0a5,5 0 1,0 -10,0", "M-4.5,-4.5h9v9h-9z", "M0,-6l6,10h-12z", "M0,-6l6,6l-6,6l-6,-6z",
		"M0,6l6,-10h-12z", "M-2,-6h4v4h4v4h-4v4h-4v-4h-4v-4h4z",
	}
)

const (
	plotWidth, plotTop         = 1000.0, 80.0
	barsLeft, barsRight        = 190.0, 430.0
	roofLeft, roofRight        = 560.0, 970.0
	labelsLeft, characterWidth = 20.0, 7.0
	lineHeight, minPanelHeight = 19.0, 330.0
)

type canvas struct{ strings.Builder }

func (c *canvas) text(x, y float64, anchor, style, text string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" text-anchor="%s" %s>%s</text>`+"\n", x, y, anchor, style, html.EscapeString(console.SafeLine(text)))
}

func (c *canvas) line(colour string, points ...float64) {
	fmt.Fprintf(c, `<polyline points="%s" fill="none" stroke="%s"/>`+"\n", strings.Trim(fmt.Sprintf("%.1f", points), "[]"), colour)
}

func (c *canvas) marker(x, y float64, benchmark int, colour string) {
	fmt.Fprintf(c, `<path transform="translate(%.1f %.1f)" d="%s" fill="%s" stroke="white" stroke-width="0.7"/>`+"\n",
		x, y, markers[benchmark%len(markers)], colour)
}

// logAxis maps whole decades round some values to coordinates.
type logAxis struct{ lo, hi, from, to float64 }

func newLogAxis(values []float64, from, to float64) logAxis {
	return logAxis{math.Floor(math.Log10(slices.Min(values) / 1.2)), math.Ceil(math.Log10(slices.Max(values) * 1.2)), from, to}
}

func (a logAxis) at(value float64) float64 {
	return a.from + (math.Log10(value)-a.lo)/(a.hi-a.lo)*(a.to-a.from)
}

func (a logAxis) decades() (values []float64) {
	for exponent := a.lo; exponent <= a.hi; exponent++ {
		values = append(values, math.Pow10(int(exponent)))
	}
	return values
}

// Plot draws the speed-ups and the roofline as SVG.
func (r *Run) Plot() string {
	var benchmarks [][]Row
	lines, longestLabel := 0, 0
	for _, row := range r.Rows {
		if row.SpeedUp == 0 {
			continue
		}
		if len(benchmarks) == 0 || benchmarks[len(benchmarks)-1][0].Benchmark != row.Benchmark {
			benchmarks, lines = append(benchmarks, nil), lines+1
		}
		benchmarks[len(benchmarks)-1], lines = append(benchmarks[len(benchmarks)-1], row), lines+1
		longestLabel = max(longestLabel, len(row.Kernel+row.Sweep))
	}
	shift := max(labelsLeft+characterWidth*float64(longestLabel)-barsLeft, 0) // of all that is right of the labels
	bottom := plotTop + max(minPanelHeight, float64(lines)*lineHeight+float64(len(benchmarks))*6)

	var c canvas
	fmt.Fprintf(&c, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" font-family="sans-serif" font-size="12" fill="#222">`+"\n", plotWidth+shift, bottom+50)
	c.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	cpu := infer.DetectCPU()
	title := fmt.Sprintf("infer bench on %s (%s), %d CPUs", cpu.Name, cpu.Arch, cpu.CPUs)
	gpu := r.gpu()
	if gpu.Name != "" {
		title += ", and " + gpu.Name
	}
	if console.Emulated() || gpu.IsSoftware() {
		title += ": emulated, not hardware speed"
	}
	c.text(20, 28, "start", `font-size="16" font-weight="bold"`, title)
	drawSpeedUps(&c, benchmarks, barsLeft+shift)
	fmt.Fprintf(&c, `<g transform="translate(%g)">`+"\n", shift)
	r.drawRoofline(&c, benchmarks, bottom)
	return c.String() + "</g>\n</svg>\n"
}

func drawSpeedUps(c *canvas, benchmarks [][]Row, left float64) {
	c.text(20, plotTop-20, "start", `font-size="14"`, "Speed-up over each benchmark's first row")
	y := plotTop
	for i, rows := range benchmarks {
		c.marker(26, y+8, i, "#222")
		c.text(38, y+12, "start", `font-weight="bold"`, rows[0].Benchmark)
		fastest := slices.MaxFunc(rows, func(a, b Row) int { return cmp.Compare(a.SpeedUp, b.SpeedUp) }).SpeedUp
		for _, row := range rows {
			y += lineHeight
			width := max(row.SpeedUp/fastest*(barsRight-barsLeft), 1)
			c.text(left-6, y+11, "end", "", row.Kernel+row.Sweep)
			fmt.Fprintf(c, `<rect x="%g" y="%.1f" width="%.1f" height="14" fill="%s"/>`+"\n", left, y, width, kernelColours[row.Kernel])
			c.text(left+width+5, y+11, "start", "", figure(row.SpeedUp, "×"))
		}
		y += lineHeight + 6
	}
}

func (r *Run) drawRoofline(c *canvas, benchmarks [][]Row, bottom float64) {
	roofs := slices.SortedFunc(maps.Values(r.limits), func(a, b *limits) int { return cmp.Compare(b.compute.gflops(), a.compute.gflops()) })
	if len(roofs) == 0 {
		return
	}
	var intensities, rates []float64
	for _, l := range roofs {
		intensities, rates = append(intensities, l.ridge(&l.compute)/2), append(rates, l.compute.gflops(), l.compute.gflops()/2)
	}
	rows := slices.Concat(benchmarks...)
	hasIntegers := slices.ContainsFunc(rows, func(row Row) bool { return row.Precision != "exact" && row.Precision != "bf16" })
	for _, l := range roofs {
		if hasIntegers && l.integer.Samples != nil {
			intensities, rates = append(intensities, l.ridge(&l.integer)), append(rates, 3*l.integer.gflops()) // with room for the legend
		}
	}
	for _, row := range rows {
		intensities, rates = append(intensities, row.Flops/row.Bytes), append(rates, row.gflops())
	}
	x, y := newLogAxis(intensities, roofLeft, roofRight), newLogAxis(rates, bottom, plotTop)

	c.text(roofLeft-40, plotTop-20, "start", `font-size="14"`, "Roofline: GFLOP/s against the measured limits")
	c.text((roofLeft+roofRight)/2, bottom+36, "middle", "", "FLOP for each byte read")
	for _, value := range x.decades() {
		c.line("#e4e4e4", x.at(value), plotTop, x.at(value), bottom)
		c.text(x.at(value), bottom+17, "middle", "", fmt.Sprint(value))
	}
	for _, value := range y.decades() {
		c.line("#e4e4e4", roofLeft, y.at(value), roofRight, y.at(value))
		c.text(roofLeft-6, y.at(value)+4, "end", "", fmt.Sprint(value))
	}
	for i, l := range roofs {
		peak, bandwidth, colour := l.compute.gflops(), l.memory.gbytesPerSecond(), kernelColours[l.compute.Kernel]
		start := max(x.decades()[0], y.decades()[0]/bandwidth)
		c.line(colour, x.at(start), y.at(start*bandwidth), x.at(l.ridge(&l.compute)), y.at(peak), roofRight, y.at(peak))
		owner := cmp.Or(l.compute.GPU.Name, fmt.Sprint(l.compute.ISA, " × ", l.compute.Threads))
		legend := fmt.Sprintf("%s: %s GFLOP/s, %s GB/s", owner, figure(peak, ""), figure(bandwidth, ""))
		if hasIntegers && l.integer.Samples != nil {
			integerPeak := l.integer.gflops()
			c.WriteString(`<g stroke-dasharray="4 3">`)
			c.line(colour, x.at(l.ridge(&l.compute)), y.at(peak), x.at(l.ridge(&l.integer)), y.at(integerPeak), roofRight, y.at(integerPeak))
			c.WriteString("</g>\n")
			legend += fmt.Sprintf("; dashed, %s GOP/s on bytes", figure(integerPeak, ""))
		}
		c.text(roofLeft+8, plotTop+16*float64(i+1), "start", fmt.Sprintf("fill=%q", colour), legend)
	}
	for i, rows := range benchmarks {
		for _, row := range rows {
			c.marker(x.at(row.Flops/row.Bytes), y.at(row.gflops()), i, kernelColours[row.Kernel])
			if len(r.Precisions) > 1 {
				c.text(x.at(row.Flops/row.Bytes)+7, y.at(row.gflops())+3, "start", `font-size="9"`, row.Precision)
			}
		}
	}
}
