package ukernel

import (
	"os"
	"slices"
	"strings"
	"testing"
)

var emulatedTables []*Table

// eachTable runs a test on every table that this CPU can execute, with each form of its tiles.
func eachTable(t *testing.T, test func(*testing.T, *Table)) {
	for _, table := range emulatedTables {
		t.Run("emulated-"+table.Name, func(t *testing.T) { test(t, table) })
	}
	for _, isa := range ISAs() {
		if isa.Table == nil {
			continue
		}
		err := Admit(isa.Name)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(isa.Name, func(t *testing.T) { test(t, isa.Table) })
		for _, tuning := range tunings {
			changesTiles := tuning.separateBroadcasts && isa.Table.separate != nil || tuning.readsStreams && isa.Table.streaming != nil
			if changesTiles && tuning.Name != "intel-small" {
				tuned, _ := Select(isa.Name, tuning.Name)
				t.Run(isa.Name+"-"+tuning.Name, func(t *testing.T) { test(t, tuned) })
			}
		}
	}
}

func TestTheTuningFollowsTheMakerAndCache(t *testing.T) {
	for cpu, want := range map[cpuModel]string{
		{"GenuineIntel", 6, 1280 << 10}: "intel", {"GenuineIntel", 6, 256 << 10}: "intel-small", {"AuthenticAMD", 0x19, 512 << 10}: "zen3",
		{"AuthenticAMD", 0x17, 512 << 10}: "standard", {"AuthenticAMD", 0x1a, 1024 << 10}: "standard", {}: "standard",
	} {
		got := tuningFor(cpu).Name
		if got != want {
			t.Errorf("%+v has the tuning %s", cpu, got)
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
