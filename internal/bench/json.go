package bench

import (
	"io"
	"time"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
)

// The report has Google Benchmark's schema, with our own fields as its counters.
type jsonReport struct {
	Context    jsonContext `json:"context"`
	Benchmarks []jsonRow   `json:"benchmarks"`
}

type jsonContext struct {
	Date          string   `json:"date"`
	Executable    string   `json:"executable"`
	SchemaVersion int      `json:"json_schema_version"`
	NumCPUs       int      `json:"num_cpus"`
	CPU           string   `json:"cpu"`
	Arch          string   `json:"arch"`
	ISA           string   `json:"isa"`
	Precision     string   `json:"precision"`
	Model         string   `json:"model,omitempty"`
	Emulated      bool     `json:"emulated,omitempty"`
	Skipped       []string `json:"skipped,omitempty"`
}

type jsonRow struct {
	Name            string  `json:"name"`
	FamilyIndex     int     `json:"family_index"`
	InstanceIndex   int     `json:"per_family_instance_index"`
	RunName         string  `json:"run_name"`
	RunType         string  `json:"run_type"`
	Repetitions     int     `json:"repetitions"`
	RepetitionIndex *int    `json:"repetition_index,omitempty"`
	AggregateName   string  `json:"aggregate_name,omitempty"`
	AggregateUnit   string  `json:"aggregate_unit,omitempty"`
	Threads         int     `json:"threads"`
	Iterations      int     `json:"iterations"`
	RealTime        float64 `json:"real_time"`
	CPUTime         float64 `json:"cpu_time"`
	TimeUnit        string  `json:"time_unit"`
	ISA             string  `json:"isa"`
	Precision       string  `json:"precision,omitempty"`
	GPU             string  `json:"gpu,omitempty"`
	Emulated        bool    `json:"emulated,omitempty"`
	GFlops          float64 `json:"gflops"`
	GBytes          float64 `json:"gbytes_per_second"`
	Tokens          float64 `json:"tokens_per_second"`
	Share           float64 `json:"share_of_limit,omitempty"`
	Bound           string  `json:"bound,omitempty"`
	Verified        *bool   `json:"verified,omitempty"`
	Reference       bool    `json:"reference,omitempty"`
	TimedOut        bool    `json:"timed_out,omitempty"`

	Profile []infer.Operation `json:"profile,omitempty"`
}

// WriteJSON writes every repetition, and for a row with several their mean, median and standard deviation.
func (r *Run) WriteJSON(w io.Writer) error {
	fastest, err := r.resolve(ompKernel, r.ISAs[0], r.Threads[0], "exact")
	if err != nil {
		return err
	}
	precisions, err := r.PrecisionsOn(ompKernel)
	if err != nil {
		return err
	}
	cpu := infer.DetectCPU()
	report := jsonReport{Benchmarks: []jsonRow{}, Context: jsonContext{
		Date: time.Now().Format(time.RFC3339), Executable: "infer", SchemaVersion: 1, NumCPUs: cpu.CPUs, CPU: cpu.Name,
		Arch: cpu.Arch, ISA: fastest.ISA, Precision: precisions, Model: r.Model, Emulated: console.Emulated() || r.gpu().IsSoftware(), Skipped: r.Skipped,
	}}
	for family, row := range r.Rows {
		report.Benchmarks = append(report.Benchmarks, row.jsonRows(family)...)
	}
	return console.WriteJSON(w, report)
}

func (r *Row) jsonRows(family int) (rows []jsonRow) {
	timed := func(wall, cpu float64, isRate bool) jsonRow {
		row := jsonRow{
			Name: r.Name, FamilyIndex: family, RunName: r.Name, RunType: "iteration", Repetitions: len(r.Samples), Threads: r.Threads,
			RealTime: 1e3 * wall, CPUTime: 1e3 * cpu, TimeUnit: "ms", ISA: r.ISA, Precision: r.Precision,
			GPU: r.GPU.Name, Emulated: r.GPU.IsSoftware(),
			Verified: r.Verified, Reference: r.isReference(), TimedOut: r.TimedOut,
		}
		if isRate {
			row.GFlops, row.GBytes, row.Tokens = r.Flops/wall/1e9, r.Bytes/wall/1e9, float64(r.Tokens)/wall
			row.Share, row.Bound = r.Share*r.seconds()/wall, r.Bound
		}
		return row
	}
	for i, sample := range r.Samples {
		row := timed(sample.Real.Seconds(), sample.CPU.Seconds(), true)
		row.RepetitionIndex, row.Iterations = &i, sample.Iterations
		rows = append(rows, row)
	}
	rows[len(rows)-1].Profile = r.Profile
	if len(r.Samples) == 1 {
		return rows
	}
	for _, aggregate := range []struct {
		name string
		of   func([]float64) float64
	}{{"mean", mean}, {"median", median}, {"stddev", standardDeviation}} {
		row := timed(aggregate.of(r.realTimes()), aggregate.of(r.cpuTimes()), aggregate.name != "stddev")
		row.Name, row.RunType, row.AggregateName, row.AggregateUnit = r.Name+"_"+aggregate.name, "aggregate", aggregate.name, "time"
		row.Iterations = len(r.Samples)
		rows = append(rows, row)
	}
	return rows
}
