// Package ukernel holds the micro-kernels and vector maths: one Table for each instruction set.
// A port fills in a table; blocking, threads and epilogues are the same for all, in package kernels. Start at [Select].
package ukernel

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infer/infer/internal/device/quant"
	"github.com/infer/infer/tensor"
)

//go:generate go run -C _gen .

// Table is the code for one instruction set. Call it from what a parallel.Team runs, or under machine.HoldSignals:
// on old RISC-V kernels, a signal corrupts vector code.
type Table struct {
	Name string
	// VectorBits is the width of a vector register, and 0 for portable Go.
	VectorBits int
	Math
	// Peak runs rounds of PeakFlops independent floating-point operations, as fast as the core can.
	Peak      func(rounds int)
	PeakFlops int
	// IntegerPeak, if not nil, is the same for the fastest instruction that multiplies bytes.
	IntegerPeak    func(rounds int)
	IntegerPeakOps int
	// Tuning is set by Select.
	Tuning Tuning

	untuned *Table // what Select made this of
	entries map[Format]*Entry
	// separate replaces some entries, under a tuning with separateBroadcasts.
	separate map[Format]*Entry
	// streaming has the Wide tiles of floating-point entries, for a tuning that readsStreams.
	streaming map[Format]TileFunc
	// integers has the code for Q8 and Q4, and for GGUF's types, whose entries Select makes.
	integers *integerCode
	// widenBF16, if not nil, decodes blocks of QuantDepth values.
	widenBF16 func(dst *float32, src *byte, blocks int)
	// spreadRow, if not nil, copies a row of float32 to the same step of that many panels.
	spreadRow func(step *byte, panelStride int, row *byte, panels int)
}

// Decode is dtype.Decode, with vectors where the table has them.
func (t *Table) Decode(dtype tensor.DType, dst []float32, src []byte) {
	done := 0
	if dtype == tensor.BF16 && t.widenBF16 != nil && len(dst) >= QuantDepth {
		done = len(dst) / QuantDepth * QuantDepth
		t.widenBF16(&dst[0], &src[:2*done][0], done/QuantDepth)
	}
	dtype.Decode(dst[done:], src[2*done:])
}

// Format is a type of weights together with the type of activations that they multiply.
type Format int

// The first three have f32 activations.
const (
	F32 Format = iota
	F16
	BF16
	// BF16Dot has bf16 activations, for the CPUs that can multiply them two at a time.
	BF16Dot
	// Q8 and Q4 are long blocks of small integers, with 8-bit activations: see Part.
	Q8
	Q4
	// From firstStored on come the types of package quant: see StoredFormat.
	firstStored
)

// FloatFormat is the one that keeps weights in a type.
func FloatFormat(dtype tensor.DType) Format {
	return [...]Format{tensor.F32: F32, tensor.F16: F16, tensor.BF16: BF16}[dtype]
}

// Entry is the code for one format. It is nil for a format that neither this table nor portable Go has.
func (t *Table) Entry(format Format) *Entry {
	if entry, ok := t.entries[format]; ok {
		return entry
	}
	return Generic.entries[format]
}

// ISA says whether this CPU can run an instruction set, and why.
type ISA struct {
	Name   string
	Table  *Table // nil if it cannot
	Reason string
}

// Names lists the instruction sets of every architecture.
func Names() []string { return []string{"generic", "avx2", "avxvnni", "avx512", "neon", "rvv"} }

// ISAs lists this architecture's instruction sets, slowest first.
func ISAs() []ISA {
	return append([]ISA{{Generic.Name, Generic, "portable Go runs everywhere"}}, detect()...)
}

// Select returns the table of an instruction set, with a tuning. For either, "auto" and "" are the best for this CPU.
func Select(isaName, tuningName string) (*Table, error) {
	table, err := findTable(isaName)
	if err != nil {
		return nil, err
	}
	tuned := *table
	tuned.Tuning, err = findTuning(tuningName)
	tuned.entries = maps.Clone(table.entries)
	if tuned.Tuning.separateBroadcasts {
		maps.Copy(tuned.entries, table.separate)
	}
	if !tuned.Tuning.readsStreams {
		tuned.streaming = nil
	}
	tuned.untuned = table
	for format, tile := range tuned.streaming {
		tuned.entries[format] = tuned.entries[format].withStreams(tile)
	}
	tuned.useIntegers(table.integers)
	for _, kind := range quant.Types {
		for _, fine := range []bool{false, true} {
			tuned.entries[StoredFormat(kind, fine)] = tuned.storedEntry(kind, fine)
		}
	}
	return &tuned, err
}

func findTable(name string) (*Table, error) {
	var usable []string
	reason := "it belongs to another architecture"
	for _, isa := range slices.Backward(ISAs()) {
		switch {
		case isa.Table != nil && (name == isa.Name || name == "auto" || name == ""):
			return isa.Table, nil
		case isa.Table != nil:
			usable = append(usable, isa.Name)
		case name == isa.Name:
			reason = isa.Reason
		}
	}
	choices := "auto, " + strings.Join(usable, ", ")
	if !slices.Contains(Names(), name) {
		return nil, fmt.Errorf("unknown instruction set %q: use one of %s", name, choices)
	}
	return nil, fmt.Errorf("this CPU cannot run %s (%s): use one of %s", name, reason, choices)
}
