package ukernel

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// needAMX fails where the unit is off for a fault of our own, or where INFER_TEST_AMX says that it must be on.
func needAMX(t *testing.T) *Table {
	table, err := Select("amx", "")
	if err != nil && (os.Getenv("INFER_TEST_AMX") != "" || cpu.X86.HasAMXTile && strings.Contains(err.Error(), "portable Go")) {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return table
}

func TestAMXIsChosenOnlyAtAReducedPrecision(t *testing.T) {
	needAMX(t).IntegerPeak(2)
	exact, err := Select("auto", "")
	if err != nil || exact.Name != "avx512" || ForRounding("auto") != "amx" || ForRounding("avx2") != "avx2" {
		t.Errorf("auto is %s, and %s when rounding: %v", exact.Name, ForRounding("auto"), err)
	}
}

func TestAMXFloatsMatchFloat64(t *testing.T) {
	table := needAMX(t)
	for _, format := range []Format{BF16, BF16Dot} {
		e := table.Entry(format).compact.plain
		for _, rows := range heights(len(e.Tiles)) {
			checkProduct(t, format, e, rows, 1, DepthAlign)
		}
		checkProduct(t, format, e, len(e.Tiles)+5, 2, 2*DepthAlign)
	}
}

func TestAMXIntegersHaveTheBitsOfVectors(t *testing.T) {
	table := needAMX(t)
	for _, format := range []Format{Q8, Q4} {
		e := table.Entry(format)
		for _, rows := range heights(len(e.tall.Tiles) + 5) {
			multiply := func(e *Entry) []float32 {
				o := newOperands(t, format, e, rows, 2, LongDepth+rows%4*DepthAlign)
				c := o.output(t)
				e.Multiply(&Block{A: o.a, B: o.b, C: c, Depth: o.depth})
				e.Multiply(&Block{A: o.a, B: o.b, C: c, Depth: LongDepth, Accumulate: true})
				return c.Data
			}
			if !slices.Equal(multiply(e.tall), multiply(e)) {
				t.Errorf("format %d, %d rows: the products differ", format, rows)
			}
		}
	}
}

// A timer's signals land at any instruction, and each collection signals the threads and moves goroutines between them.
func TestAMXSurvivesSignalsAndCollections(t *testing.T) {
	const rows, depth, rounds, productsInRound = 45, 2 * LongDepth, 4, 15
	table, signals := needAMX(t), make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGALRM)
	defer signal.Stop(signals)
	setTimer := func(period time.Duration) {
		_, err := unix.Setitimer(unix.ItimerReal, unix.MakeItimerval(period, period))
		if err != nil {
			t.Fatal(err)
		}
	}
	var workers sync.WaitGroup
	start := make(chan struct{})
	for _, format := range []Format{Q8, Q4, BF16, BF16Dot} {
		e := table.Entry(format).For(rows, depth)
		o := newOperands(t, format, e, rows, 2, depth)
		want, got := o.output(t), o.output(t)
		block := Block{A: o.a, B: o.b, C: want, Depth: depth}
		e.Multiply(&block)
		block.C = got
		workers.Go(func() {
			<-start
			for i := range rounds * productsInRound {
				e.Multiply(&block)
				if !slices.Equal(got.Data, want.Data) {
					t.Errorf("format %d: a product has changed", format)
					return
				}
				if i%productsInRound == 0 {
					runtime.GC()
				}
			}
			runtime.KeepAlive(o.spill)
		})
	}
	setTimer(100 * time.Microsecond)
	close(start)
	workers.Wait()
	<-signals
	setTimer(0)
}
