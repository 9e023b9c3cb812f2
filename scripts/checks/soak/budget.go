//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// memoryBudget leaves the three models room for about three of the long prompts.
	memoryBudget = 1_300_000_000
	// promptTokens is the length of a long prompt, and overlongTokens that of one which only the budget rules out.
	promptTokens, overlongTokens = 1000, 8000
	requestsOfEachKind           = 8
)

// budgetRequest is a request, and a phrase that its answer must have.
type budgetRequest struct {
	request
	phrase string
}

// budgetRequests share no prefix, so each needs a cache of its own.
func budgetRequests() (requests []budgetRequest) {
	random := rand.New(rand.NewPCG(1, 2))
	completion := func(model string, length int) string {
		tokens := make([]string, length)
		for i := range tokens {
			tokens[i] = strconv.Itoa(1000 + random.IntN(40000))
		}
		return fmt.Sprintf(`{"model": %q, "prompt": [%s], "max_tokens": 32}`, model, strings.Join(tokens, ","))
	}
	const texts, tokensOfEach = 32, 250
	text := `"` + strings.Repeat("word ", tokensOfEach-2) + `"`
	embeddings := `{"model": "minilm", "input": [` + strings.Repeat(text+",", texts-1) + text + `]}`
	read := func(tokens int) string { return fmt.Sprintf(`"prompt_tokens":%d,`, tokens) }
	for range requestsOfEachKind {
		requests = append(requests,
			budgetRequest{request{"completions", completion("smollm2", promptTokens), http.StatusOK}, read(promptTokens)},
			budgetRequest{request{"completions", completion("smollm2-360m", promptTokens), http.StatusOK}, read(promptTokens)},
			budgetRequest{request{"embeddings", embeddings, http.StatusOK}, read(texts * tokensOfEach)},
			budgetRequest{request{"completions", completion("smollm2-360m", overlongTokens), http.StatusBadRequest}, "memory has room for"},
		)
	}
	return requests
}

// holdBudget sends three real models, all at once, several times the text that --memory has room for. What can never
// fit must be refused for that reason, and all else must wait and be answered.
func holdBudget() error {
	s, err := startServer("--memory", strconv.Itoa(memoryBudget), "--threads", strconv.Itoa(runtime.GOMAXPROCS(0)),
		"--model", "smollm2", "--model", "smollm2-360m", "--model", "minilm")
	if err != nil {
		return err
	}
	defer s.kill()
	atStart, err := s.status("VmHWM")
	if err != nil {
		return err
	}
	requests, started := budgetRequests(), time.Now()
	errs := make([]error, len(requests))
	var clients sync.WaitGroup
	for i, r := range requests {
		clients.Go(func() { errs[i] = s.expect(r) })
	}
	clients.Wait()
	err = cmp.Or(errs...)
	if err != nil {
		return err
	}
	peak, err := s.status("VmHWM")
	if err != nil {
		return err
	}
	log.Printf("budget: %d requests in %v; of %d MB allowed, %d at the start and %d at the peak",
		len(requests), time.Since(started).Round(time.Second), memoryBudget/1_000_000, atStart/1e6, peak/1e6)
	if peak > memoryBudget+memoryBudget/10 {
		return errors.New("the server took over a tenth more than its budget")
	}
	return nil
}

func (s *server) expect(r budgetRequest) error {
	_, answer, err := s.ask(r.request)
	if err == nil && !strings.Contains(answer, r.phrase) {
		return fmt.Errorf("%.60q got %.300q, without %q", r.body, answer, r.phrase)
	}
	return err
}
