// Command signalcount counts the signals that interrupt RVV code, and fails unless the counts are what -guarded expects.
// Run it from the repository's root, under QEMU or on a board.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/infer/infer"
)

// stormSignals is enough for some to land in the sampler, which has a small share of the time.
const stormSignals = 20_000

func main() {
	guarded := flag.Bool("guarded", false, "expect no signal in vector code; otherwise expect many")
	flag.Parse()
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGTERM)
	startRecording()

	alone := countSignals(func() {
		for _, precision := range []string{"exact", "q8", "q4"} {
			runEveryTask("omp", precision)
			runEveryTask("opt", precision)
		}
	})
	storm := countSignals(runInStorm)
	fmt.Printf("left alone: %d signals, %d in vector code\n", alone.signals, alone.inVectorCode)
	fmt.Printf("in a storm: %d signals, %d in vector code\n", storm.signals, storm.inVectorCode)

	switch {
	case *guarded && alone.signals > 0:
		log.Fatal("an undisturbed run took signals, which can land in Go's own vector routines")
	case *guarded && storm.inVectorCode > 0:
		log.Fatalf("these ran outside a team and without machine.HoldSignals: %v", storm.routines)
	case !*guarded && (alone.inVectorCode == 0 || storm.inVectorCode < stormSignals/100):
		log.Fatal("too few signals in vector code: either the guard is on, or the count is blind")
	}
}

// runInStorm works while every thread is sent what a terminal, a profiler, a child and a service manager send.
func runInStorm() {
	ctx, stop := context.WithCancel(context.Background())
	var sender sync.WaitGroup
	defer sender.Wait()
	defer stop()
	sender.Go(func() {
		kinds := []unix.Signal{unix.SIGWINCH, unix.SIGPROF, unix.SIGCHLD, unix.SIGINT, unix.SIGTERM}
		for turn := 0; ctx.Err() == nil; turn++ {
			signalEveryThread(kinds[turn%len(kinds)])
			time.Sleep(100 * time.Microsecond)
		}
	})
	for end := recorded.Load() + stormSignals; recorded.Load() < end; {
		runEveryTask("omp", "q8")
		runEveryTask("opt", "exact")
	}
}

func signalEveryThread(kind unix.Signal) {
	for _, thread := range must(os.ReadDir("/proc/self/task")) {
		_ = unix.Tgkill(os.Getpid(), must(strconv.Atoi(thread.Name())), kind) // it may have ended since
	}
}

// runEveryTask takes each way into vector code: loading, passes, sampling, scoring and a bare product.
func runEveryTask(kernel, precision string) {
	ctx := context.Background()
	engine := must(infer.NewEngine(infer.Options{Kernel: kernel, ISA: "rvv", Precision: precision, Threads: 2}))
	defer engine.Close()

	decoder := must(engine.Open(ctx, "testdata/decoders/tinyllama", infer.ModelOptions{}))
	request := infer.Request{Prompt: "What is RISC-V?", Raw: true, MaxTokens: 32, Temperature: 0.8, TopP: 0.9, Logprobs: 2, Seed: new(int64)}
	result := must(decoder.Complete(ctx, request))
	must(decoder.Perplexity(ctx, append(result.PromptTokens, result.Tokens...), infer.PerplexityOptions{}))
	decoder.Estimate(1, 1)

	encoder := must(engine.Open(ctx, "testdata/encoders/sentence-mean", infer.ModelOptions{}))
	must(encoder.Embed(ctx, infer.Texts(request.Prompt)...))
	runtime.GC()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
