package server

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/infer/infer"
)

var (
	benchModel     = flag.String("model", "random:tinyllama", "the model of the benchmarks")
	benchPrecision = flag.String("precision", "exact", "the precision of the benchmarks")
)

// startBench serves without speculation, which would profit from how random weights repeat themselves.
func startBench(b *testing.B) *fixture {
	engine, err := infer.NewEngine(infer.Options{Precision: *benchPrecision})
	check(b, err)
	b.Cleanup(func() { check(b, engine.Close()) })
	model, err := engine.Open(b.Context(), *benchModel, infer.ModelOptions{})
	check(b, err)
	config := defaults()
	config.Models, config.Speculate = []Model{{"bench", model}}, 0
	f := start(b, config)
	f.arrivals(freshTokens(8), 2)
	return f
}

// freshTokens is a prompt that is in no cache.
func freshTokens(n int) []int {
	tokens := make([]int, n)
	for i := range tokens {
		tokens[i] = 32 + rand.IntN(224)
	}
	return tokens
}

// arrivals streams a completion, and returns when each token came. With logprobs, each has an event of its own.
func (f *fixture) arrivals(prompt []int, tokens int) (times []time.Time) {
	body := fmt.Sprintf(`{"prompt": %s, "max_tokens": %d, "temperature": 0, "logprobs": 0, "stream": true}`, asJSON(prompt), tokens)
	response, err := http.Post(f.url+"/v1/completions", "application/json", strings.NewReader(body))
	check(f.t, err)
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), `"finish_reason":null`) {
			times = append(times, time.Now())
		}
	}
	if len(times) == 0 {
		f.t.Fatalf("no token came, with status %d", response.StatusCode)
	}
	return times
}

// decodeRate is the tokens a second of all streams together, over the time when all were past their prompts and none had ended.
func (f *fixture) decodeRate(streams int) float64 {
	const promptTokens, outputTokens = 16, 64
	all := make([][]time.Time, streams)
	var clients sync.WaitGroup
	for i := range all {
		clients.Go(func() { all[i] = f.arrivals(freshTokens(promptTokens), outputTokens) })
	}
	clients.Wait()
	var firsts, lasts []time.Time
	for _, times := range all {
		firsts, lasts = append(firsts, times[0]), append(lasts, times[len(times)-1])
	}
	from, to := slices.MaxFunc(firsts, time.Time.Compare), slices.MinFunc(lasts, time.Time.Compare)
	within := slices.DeleteFunc(slices.Concat(all...), func(t time.Time) bool { return !t.After(from) || t.After(to) })
	if len(within) == 0 {
		f.t.Fatal("a stream ended before the others had begun")
	}
	return float64(len(within)) / to.Sub(from).Seconds()
}

func BenchmarkEightStreams(b *testing.B) {
	f := startBench(b)
	var one, eight float64
	for b.Loop() {
		one, eight = one+f.decodeRate(1), eight+f.decodeRate(8)
	}
	b.ReportMetric(one/float64(b.N), "one-tokens/s")
	b.ReportMetric(eight/float64(b.N), "eight-tokens/s")
	b.ReportMetric(eight/one, "speed-up")
}

// Two prompts start with the same 1,000 tokens. The first finds nothing cached.
func BenchmarkSecondTurn(b *testing.B) {
	const historyTokens, questionTokens = 1000, 24
	f := startBench(b)
	firstToken := func(prompt []int) float64 {
		start := time.Now()
		return f.arrivals(prompt, 1)[0].Sub(start).Seconds() * 1000
	}
	var cold, second float64
	for b.Loop() {
		history := freshTokens(historyTokens)
		cold += firstToken(slices.Concat(history, freshTokens(questionTokens)))
		second += firstToken(slices.Concat(history, freshTokens(questionTokens)))
	}
	b.ReportMetric(cold/float64(b.N), "cold-ms")
	b.ReportMetric(second/float64(b.N), "second-ms")
	b.ReportMetric(cold/second, "speed-up")
}
