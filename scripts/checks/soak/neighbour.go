//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"time"
)

// maskSlack is how many times its cost beside plain choices a request may cost beside those with costly masks. The
// masks are worked out meanwhile, on another core.
const maskSlack = 4

// costlySchema makes each mask try every token on many patterns.
func costlySchema() string {
	var patterns []string
	for i := range 200 {
		patterns = append(patterns, fmt.Sprintf(`{"type": "string", "pattern": "^[^%c]{60}%d$"}`, "QZXJY"[i%5], i))
	}
	return `{"anyOf": [` + strings.Join(patterns, ", ") + `]}`
}

// holdCostlyMasks checks that a costly mask delays only its own request. That takes a real vocabulary.
func holdCostlyMasks() error {
	s, err := startServer("--model", *decoder)
	if err != nil {
		return err
	}
	defer s.kill()
	_, err = s.capMemory(memoryCap)
	if err != nil {
		return err
	}
	plain, err := s.costBeside(`"logit_bias": {"1000": 100}`) // so that no choice ends
	if err != nil {
		return err
	}
	masked, err := s.costBeside(`"guided_json": ` + costlySchema())
	if err != nil {
		return err
	}
	log.Printf("masks: a neighbour's 12 tokens took %v of CPU beside 32 plain choices, and %v beside 32 with costly masks", plain, masked)
	if masked > maskSlack*plain {
		return fmt.Errorf("a costly mask made its neighbour over %d times slower", maskSlack)
	}
	return nil
}

// costBeside is the CPU time that the server uses while it writes 12 tokens beside a stream of 32 choices.
func (s *server) costBeside(fields string) (time.Duration, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	response, err := s.post(ctx, "completions", `{"prompt": "Say something", "seed": 1, "n": 32, "max_tokens": 100, "stream": true, `+fields+`}`)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	stream := bufio.NewReader(response.Body)
	first, err := stream.ReadString('\n')
	if err != nil || !strings.HasPrefix(first, "data: ") {
		return 0, errors.Join(fmt.Errorf("the stream began with %q", first), err)
	}
	go func() { _, _ = io.Copy(io.Discard, stream) }() // it ends with the request
	before, beforeErr := s.cpuTime()
	err = s.succeed(ctx, "completions", `{"prompt": "Once upon a time", "max_tokens": 12, "logit_bias": {"1000": 100}}`)
	after, afterErr := s.cpuTime()
	return after - before, errors.Join(beforeErr, err, afterErr)
}
