//go:build linux

// Command soak starts `infer serve` on a loopback port, and has many clients send it good requests, malformed ones,
// oversized ones and disconnects. It fails unless every answer is right, memory and goroutines return to their
// baseline, and SIGTERM lets a running request finish. Run it in the repository's root:
//
//	go build -o dist/infer ./cmd/infer && go run ./scripts/soak
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

var (
	program  = flag.String("infer", "dist/infer", "the program to test")
	duration = flag.Duration("duration", 5*time.Minute, "how long the clients run")
	clients  = flag.Int("clients", 64, "how many clients run")
	period   = flag.Duration("period", 400*time.Millisecond, "the clients all send at this interval, so that the queue fills and then empties")
)

const (
	// Go collects an idle heap every two minutes, and a sync.Pool outlives one collection.
	settleLimit = 7 * time.Minute
	// memorySlack is for the threads, stacks and tables that Go's runtime keeps once it has needed them.
	memorySlack = 8 << 20
)

func main() {
	flag.Parse()
	if err := soak(); err != nil {
		log.Fatal("FAIL: ", err)
	}
	log.Print("PASS")
}

func soak() error {
	s, err := startServer(*program)
	if err != nil {
		return err
	}
	defer s.kill()
	if err := s.learnAnswers(); err != nil {
		return err
	}
	baseline, err := s.measure()
	if err != nil {
		return err
	}
	log.Print("baseline: ", baseline)
	if err := load(s); err != nil {
		return err
	}
	if err := settle(s, baseline); err != nil {
		return err
	}
	return s.terminate()
}

func load(s *server) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	var (
		mu       sync.Mutex
		outcomes = map[string]int{}
		running  sync.WaitGroup
	)
	start := time.Now()
	for client := range *clients {
		running.Go(func() {
			random := rand.New(rand.NewPCG(uint64(client), 0))
			for ; time.Since(start) < *duration && ctx.Err() == nil; time.Sleep(*period - time.Since(start)%*period) {
				outcome, err := s.act(random)
				if err != nil {
					cancel(err)
				}
				mu.Lock()
				outcomes[outcome]++
				mu.Unlock()
			}
		})
	}
	running.Wait()
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		log.Printf("%7d %s", outcomes[outcome], outcome)
	}
	if outcomes["good: 200"] == 0 {
		cancel(errors.New("no good request was answered"))
	}
	return context.Cause(ctx)
}

func settle(s *server, baseline footprint) error {
	for start := time.Now(); ; time.Sleep(10 * time.Second) {
		now, err := s.measure()
		if err != nil {
			return err
		}
		log.Printf("idle for %v: %v", time.Since(start).Round(time.Second), now)
		if now.inFlight == 0 && now.goroutines <= baseline.goroutines && now.resident <= baseline.resident+memorySlack {
			return nil
		}
		if time.Since(start) > settleLimit {
			return fmt.Errorf("the server is not back at its baseline of %v", baseline)
		}
	}
}
