package ukernel

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// eachTable runs a test on every table that this CPU can execute, with each form of its tiles.
func eachTable(t *testing.T, test func(*testing.T, *Table)) {
	for _, isa := range ISAs() {
		if isa.Table == nil {
			continue
		}
		t.Run(isa.Name, func(t *testing.T) { test(t, isa.Table) })
		if isa.Table.separate != nil {
			separate := *isa.Table
			separate.entries = maps.Clone(separate.entries)
			maps.Copy(separate.entries, separate.separate)
			t.Run(isa.Name+"-separate", func(t *testing.T) { test(t, &separate) })
		}
	}
}

func TestTheTuningFollowsTheMakerAndCache(t *testing.T) {
	for _, c := range []struct {
		maker     string
		kibibytes int
		want      string
	}{{"GenuineIntel", 1280, "intel"}, {"GenuineIntel", 256, "intel-small"}, {"AuthenticAMD", 512, "standard"}, {"", 0, "standard"}} {
		got := tuningFor(c.maker, c.kibibytes<<10).Name
		if got != c.want {
			t.Errorf("%+v has the tuning %s", c, got)
		}
	}
	_, err := Select("", "vax")
	if err == nil || !strings.Contains(err.Error(), "standard") {
		t.Errorf("an unknown tuning gives the error %v", err)
	}
}

// CI names the table that each run must use, so that a failed detection cannot pass for a success.
func TestTheExpectedTableIsChosen(t *testing.T) {
	table, err := Select("auto", "auto")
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
		table, err := Select(name, "")
		if usable && (err != nil || table.Name != name) || !usable && (err == nil || !strings.Contains(err.Error(), "generic")) {
			t.Errorf("%s: %v, %v", name, table, err)
		}
	}
}
