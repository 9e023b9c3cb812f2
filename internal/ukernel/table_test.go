package ukernel

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// eachTable runs a test on every table that this CPU can execute.
func eachTable(t *testing.T, test func(*testing.T, *Table)) {
	for _, isa := range ISAs() {
		if isa.Table != nil {
			t.Run(isa.Name, func(t *testing.T) { test(t, isa.Table) })
		}
	}
}

// CI names the table that each run must use, so that a failed detection cannot pass for a success.
func TestTheExpectedTableIsChosen(t *testing.T) {
	table, err := Select("auto")
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("auto is %s, with %d-bit vectors", table.Name, table.VectorBits)
	if want := os.Getenv("INFER_TEST_ISA"); want != "" && table.Name != want {
		t.Errorf("auto is %s, want %s: %+v", table.Name, want, ISAs())
	}
}

func TestSelectRefusesWhatTheCPULacks(t *testing.T) {
	for _, name := range append(Names(), "mmx") {
		usable := slices.ContainsFunc(ISAs(), func(isa ISA) bool { return isa.Name == name && isa.Table != nil })
		table, err := Select(name)
		if usable && (err != nil || table.Name != name) || !usable && (err == nil || !strings.Contains(err.Error(), "generic")) {
			t.Errorf("%s: %v, %v", name, table, err)
		}
	}
}
