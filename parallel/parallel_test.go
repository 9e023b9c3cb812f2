package parallel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func newTeam(t testing.TB, config Config) *Team {
	t.Helper()
	team, err := NewTeam(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(team.Close)
	return team
}

var schedules = []Schedule{{}, {Auto, 4}, {Static, 0}, {Static, 3}, {Dynamic, 0}, {Dynamic, 5}, {Guided, 0}, {Guided, 7}}

func TestEveryIterationRunsOnceAndThreadNumbersAreExclusive(t *testing.T) {
	for _, threads := range []int{1, 2, 3, 7, 23} { // 23 make a tree of four levels
		team := newTeam(t, Config{Threads: threads})
		for _, schedule := range schedules {
			for _, n := range []int{0, 1, 2, 7, 100, 1001} {
				runs, perThread := make([]int, n), NewPrivate[int](team)
				team.For(n, Clauses{Schedule: schedule}, func(thread, lo, hi int) {
					*perThread.At(thread) += hi - lo
					for i := lo; i < hi; i++ {
						runs[i]++
					}
				})
				total := 0
				for thread := range threads {
					total += *perThread.At(thread)
				}
				if total != n || slices.ContainsFunc(runs, func(count int) bool { return count != 1 }) {
					t.Fatalf("%d threads, %v, n=%d: total %d, runs %v", threads, schedule, n, total, runs)
				}
			}
		}
	}
}

func chunksOf(team *Team, n int, clauses Clauses) (owners []int, sizes []int) {
	owners, sizes = make([]int, n), make([]int, n)
	team.For(n, clauses, func(thread, lo, hi int) {
		sizes[lo] = hi - lo
		for i := lo; i < hi; i++ {
			owners[i] = thread
		}
	})
	return owners, slices.DeleteFunc(sizes, func(size int) bool { return size == 0 })
}

func TestSchedulesAndClausesShareOutAsOpenMPDoes(t *testing.T) {
	team := newTeam(t, Config{Threads: 3, Schedule: Schedule{Kind: Static}})
	for _, c := range []struct {
		clauses       Clauses
		owners, sizes []int
	}{
		{Clauses{}, []int{0, 0, 0, 0, 1, 1, 1, 2, 2, 2}, []int{4, 3, 3}},
		{Clauses{Schedule: Schedule{Static, 2}}, []int{0, 0, 1, 1, 2, 2, 0, 0, 1, 1}, []int{2, 2, 2, 2, 2}},
		{Clauses{Threads: 2}, []int{0, 0, 0, 0, 0, 1, 1, 1, 1, 1}, []int{5, 5}},
		{Clauses{Serial: true}, make([]int, 10), []int{10}},
		{Clauses{Schedule: Schedule{Dynamic, 4}}, nil, []int{4, 4, 2}},
		{Clauses{Schedule: Schedule{Guided, 2}}, nil, []int{4, 2, 2, 2}},
	} {
		owners, sizes := chunksOf(team, 10, c.clauses)
		if c.owners != nil && !slices.Equal(owners, c.owners) || !slices.Equal(sizes, c.sizes) {
			t.Errorf("%+v: owners %v, sizes %v", c.clauses, owners, sizes)
		}
	}
}

func TestCollapseVisitsEveryPair(t *testing.T) {
	var seen [5][7]int
	newTeam(t, Config{Threads: 3}).Collapse(5, 7, Clauses{}, func(_, row, col int) { seen[row][col]++ })
	for _, row := range seen {
		if row != [7]int{1, 1, 1, 1, 1, 1, 1} {
			t.Fatal(seen)
		}
	}
}

func TestReduceHasTheSameBitsEverywhere(t *testing.T) {
	harmonic := func(team *Team, schedule Schedule) float32 {
		return Reduce(team, 10_000, Clauses{Schedule: schedule}, 0, func(lo, hi int) (sum float32) {
			for i := lo; i < hi; i++ {
				sum += 1 / float32(i+1)
			}
			return sum
		}, func(a, b float32) float32 { return a + b })
	}
	want := harmonic(newTeam(t, Config{Threads: 1}), Schedule{})
	if want < 9.7875 || want > 9.7877 { // ln(10000) + Euler's constant
		t.Fatalf("sum is %v", want)
	}
	for _, threads := range []int{2, 3, 7} {
		team := newTeam(t, Config{Threads: threads})
		for _, schedule := range schedules {
			if got := harmonic(team, schedule); got != want {
				t.Errorf("%d threads, %v: %v, want %v", threads, schedule, got, want)
			}
		}
	}
}

func TestLoopsInARegionEndWithABarrier(t *testing.T) {
	team := newTeam(t, Config{Threads: 5})
	for _, schedule := range schedules {
		first, second := make([]int, 50), make([]int, 50)
		team.Parallel(Clauses{}, func(th *Thread) {
			th.For(50, Clauses{Schedule: schedule}, func(_, lo, hi int) {
				for i := lo; i < hi; i++ {
					first[i] = i
				}
			})
			th.For(50, Clauses{Schedule: schedule, NoWait: true}, func(_, lo, hi int) {
				for i := lo; i < hi; i++ {
					second[i] = first[i] + first[49-i]
				}
			})
		})
		if !slices.Equal(second, slices.Repeat([]int{49}, 50)) {
			t.Errorf("%v: %v", schedule, second)
		}
	}
}

func TestNoWaitLetsAThreadRunAhead(t *testing.T) {
	ahead := make(chan int, 1)
	got := 0
	newTeam(t, Config{Threads: 2}).Parallel(Clauses{}, func(th *Thread) {
		th.For(2, Clauses{Schedule: Schedule{Kind: Static}, NoWait: true}, func(thread, _, _ int) {
			if thread == 1 {
				got = <-ahead // with a barrier, this would never arrive
			}
		})
		if th.ID() == 0 {
			ahead <- th.region.threads
		}
	})
	if got != 2 {
		t.Errorf("got %d", got)
	}
}

func TestCancelStopsNewChunks(t *testing.T) {
	for _, threads := range []int{1, 3} {
		ctx, cancel := context.WithCancel(t.Context())
		var ran atomic.Int64
		clauses := Clauses{Schedule: Schedule{Dynamic, 1}, Cancel: ctx.Done()}
		newTeam(t, Config{Threads: threads}).For(1000, clauses, func(_, lo, hi int) {
			cancel()
			ran.Add(int64(hi - lo))
		})
		if n := ran.Load(); n < 1 || n > int64(threads) {
			t.Errorf("%d threads ran %d iterations", threads, n)
		}
	}
}

func TestAWorkersPanicReachesTheCallerAndTheTeamSurvives(t *testing.T) {
	team, boom := newTeam(t, Config{Threads: 3}), errors.New("boom")
	for name, run := range map[string]func(){
		"loop": func() {
			team.For(3, Clauses{Schedule: Schedule{Kind: Static}}, func(thread, _, _ int) {
				if thread == 2 {
					panic(boom)
				}
			})
		},
		"barrier": func() {
			team.Parallel(Clauses{}, func(th *Thread) {
				if th.ID() == 2 {
					panic(boom)
				}
				th.Barrier()
			})
		},
	} {
		func() {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, boom) || !strings.Contains(err.Error(), "parallel_test.go") {
					t.Errorf("%s: recovered %v", name, err)
				}
			}()
			run()
		}()
		if _, sizes := chunksOf(team, 3, Clauses{}); len(sizes) != 3 {
			t.Errorf("after a panic in a %s: chunks %v", name, sizes)
		}
	}
}

func TestNestedConcurrentAndLateLoopsComplete(t *testing.T) {
	team := newTeam(t, Config{Threads: 3})
	var total atomic.Int64
	nested := func() {
		team.Collapse(2, 5, Clauses{}, func(_, _, _ int) {
			team.For(10, Clauses{}, func(_, lo, hi int) { total.Add(int64(hi - lo)) })
		})
	}
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(nested)
	}
	callers.Wait()
	team.Close()
	nested()
	if total.Load() != 500 {
		t.Errorf("ran %d iterations, want 500", total.Load())
	}
}

func TestAnIdleTeamParks(t *testing.T) {
	team := newTeam(t, Config{Threads: 3})
	team.Parallel(Clauses{}, func(*Thread) {})
	for i := 1; i < team.Threads(); i++ {
		for polls := 0; !team.members[i].parked.Load(); polls++ {
			if polls == 60_000 {
				t.Fatalf("thread %d never stops spinning", i)
			}
			time.Sleep(time.Millisecond)
		}
	}
}

func TestALoopAfterACancelledOneRunsOnlyItsOwnIterations(t *testing.T) {
	team := newTeam(t, Config{Threads: 9})
	ctx, cancel := context.WithCancel(t.Context())
	team.For(100_000, Clauses{Cancel: ctx.Done()}, func(_, _, _ int) { cancel() })
	var ran atomic.Int64
	team.For(50, Clauses{}, func(_, lo, hi int) { ran.Add(int64(hi - lo)) })
	if ran.Load() != 50 {
		t.Errorf("ran %d iterations, want 50", ran.Load())
	}
}

func TestUsageCountsForksAndWorkTogetherFromItsFirstCall(t *testing.T) {
	const pause = 20 * time.Millisecond
	team := newTeam(t, Config{Threads: 2})
	together := func(th *Thread) {
		th.Barrier()
		time.Sleep(pause)
		th.Barrier()
	}
	team.Parallel(Clauses{}, together)
	team.Usage()
	team.For(4, Clauses{Serial: true}, func(_, _, _ int) { time.Sleep(pause) })
	forks, shared := team.Usage()
	if forks != 0 || shared != 0 {
		t.Errorf("%d forks and %v together, after a serial loop", forks, shared)
	}
	team.Parallel(Clauses{}, together)
	forks, shared = team.Usage()
	if forks != 1 || shared < pause/2 {
		t.Errorf("%d forks and %v together, after a region", forks, shared)
	}
}

func TestALoopAllocatesNothing(t *testing.T) {
	team, body := newTeam(t, Config{Threads: 2}), func(_, _, _ int) {}
	if allocs := testing.AllocsPerRun(100, func() { team.For(64, Clauses{}, body) }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestEnvironment(t *testing.T) {
	for _, c := range []struct {
		threads, schedule, bind string
		given                   bool
		want                    Config
		err                     string
	}{
		{},
		{threads: " 4 ,2", schedule: "Monotonic: DYNAMIC , 8", bind: "SPREAD,close", want: Config{4, Schedule{Dynamic, 8}, BindSpread}},
		{schedule: "nonmonotonic:guided", bind: "True", want: Config{0, Schedule{Guided, 0}, BindClose}},
		{schedule: "auto", bind: "primary", want: Config{Bind: BindPrimary}},
		{threads: "x", schedule: "static", bind: "close", given: true, want: Config{Threads: 2}},
		{threads: "0", err: "OMP_NUM_THREADS"},
		{schedule: "static,0", err: "OMP_SCHEDULE"},
		{schedule: "eager:static", err: "OMP_SCHEDULE"},
		{bind: "tight", err: "OMP_PROC_BIND"},
	} {
		t.Setenv("OMP_NUM_THREADS", c.threads)
		t.Setenv("OMP_SCHEDULE", c.schedule)
		t.Setenv("OMP_PROC_BIND", c.bind)
		got, err := ParseConfig(0, "", "")
		if c.given {
			got, err = ParseConfig(2, "auto", "false")
		}
		if c.err == "" && (err != nil || got != c.want) || !strings.Contains(fmt.Sprint(err), c.err) {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestPlaces(t *testing.T) {
	cpus := []int{2, 3, 4, 5, 8, 9}
	for bind, want := range map[Bind][]int{BindNone: nil, BindClose: {2, 3, 4}, BindSpread: {2, 4, 8}, BindPrimary: {2, 2, 2}} {
		if got := bind.places(3, cpus); !slices.Equal(got, want) {
			t.Errorf("binding %d: %v, want %v", bind, got, want)
		}
	}
}

func TestBoundThreadsRunOnTheirCPUs(t *testing.T) {
	before := allowedCPUs()
	if before == nil {
		t.Skip("this system does not bind threads")
	}
	team := newTeam(t, Config{Threads: 2, Bind: BindClose})
	team.Bound(func() {
		team.Parallel(Clauses{}, func(th *Thread) {
			if got, want := allowedCPUs(), before[th.ID()%len(before)]; !slices.Equal(got, []int{want}) {
				t.Errorf("thread %d may run on %v, want %d", th.ID(), got, want)
			}
		})
	})
	if after := allowedCPUs(); !slices.Equal(after, before) {
		t.Errorf("the caller is left on %v, want %v", after, before)
	}
}

// scripts/openmp_overhead.sh runs these beside libgomp.
func BenchmarkEmptyLoop(b *testing.B) {
	team, body := newTeam(b, Config{}), func(_, _, _ int) {}
	for kind, name := range kindNames {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				team.For(team.Threads(), Clauses{Schedule: Schedule{Kind: Kind(kind)}}, body)
			}
		})
	}
}

// A region waits for every thread, as each of libgomp's loops does.
func BenchmarkEmptyRegion(b *testing.B) {
	team := newTeam(b, Config{})
	for b.Loop() {
		team.Parallel(Clauses{}, func(*Thread) {})
	}
}
