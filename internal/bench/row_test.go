package bench

import (
	"math"
	"slices"
	"testing"
	"time"
)

func rowOf(flops, bytes float64, times ...time.Duration) Row {
	row := Row{Name: "x", Flops: flops, Bytes: bytes, Tokens: 10}
	for _, d := range times {
		row.Samples = append(row.Samples, Sample{Real: d, CPU: 2 * d, Iterations: 2})
	}
	return row
}

func TestARowGivesItsMedianAndTheLimitThatBindsIt(t *testing.T) {
	machine := &limits{
		compute: rowOf(100e9, 0, time.Second), integer: rowOf(400e9, 0, time.Second), memory: rowOf(0, 20e9, time.Second),
	}
	times := []time.Duration{300 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond}
	for _, c := range []struct {
		flops, bytes float64
		precision    string
		want         []string
	}{
		{16e9, 1e9, "exact", []string{"80.0", "5.00", "50.0", "80% compute"}},
		{3e9, 3e9, "exact", []string{"15.0", "15.0", "50.0", "75% memory"}},
		{60e9, 1e9, "bf16", []string{"300", "5.00", "50.0", ""}},
		{60e9, 1e9, "q8", []string{"300", "5.00", "50.0", "75% integer"}},
		{16e9, 2e9, "q4", []string{"80.0", "10.0", "50.0", "50% memory"}},
	} {
		row := rowOf(c.flops, c.bytes, times...)
		row.setShare(machine, c.precision)
		if got, want := row.cells(), slices.Concat([]string{"x", "200 ms", "400 ms", "6", "±50.0%", ""}, c.want, []string{""}); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAgree(t *testing.T) {
	want := []float32{3, 4}
	for _, c := range []struct {
		got       []float32
		precision string
		ok        bool
	}{
		{[]float32{3.0009, 4}, "exact", true}, {[]float32{3.0011, 4}, "exact", false},
		{[]float32{3.4, 4}, "q4", true}, {[]float32{3.6, 4}, "q4", false},
		{[]float32{3}, "exact", false}, {[]float32{float32(math.NaN()), 4}, "exact", false}, {[]float32{float32(math.NaN()), 4}, "q8", false},
	} {
		if _, ok := Agree(c.got, want, c.precision); ok != c.ok {
			t.Errorf("%v at %s: %v", c.got, c.precision, ok)
		}
	}
}
