//go:build linux

package main

import (
	"cmp"
	"context"

	"errors"
	"fmt"
	"log"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// crowd is how many clients send a heavy request at once. They leave a few of the server's 64 slots to others.
	crowd = 60
	// memoryCap is what all of them together may add.
	memoryCap = 1_000_000_000
	// neighbourLimit is far more than a small request needs, and less than the crowd's.
	neighbourLimit = 5 * time.Second
	bodyBytes      = 4_000_000
)

// heavyLoad is a request within every limit that takes much memory, and a small one for the same model.
type heavyLoad struct{ name, model, endpoint, heavy, small string }

func heavyLoads() []heavyLoad {
	const sentence = "Ada Lovelace wrote the first program in London. "
	text := func(bytes int) string { return `"` + strings.Repeat(sentence, bytes/len(sentence)) + `"` }
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }
	chat := func(content string) string {
		return `"messages": [{"role": "user", "content": ` + content + `}], "max_tokens": 12`
	}
	const multiples = `{"type": "array", "minItems": 50, "items": {"type": "integer", "multipleOf": 2000}}`
	const input, scores = `"input": "Ada"`, `"n": 32, "logprobs": 20`
	return []heavyLoad{
		{"answer", "testdata/tasks/bert-answers", "answer", `"question": "Who?", "input": ` + text(bodyBytes), `"question": "Who?", ` + input},
		{"schema", *decoder, "completions", `"prompt": "a", "n": 32, "guided_json": ` + multiples, `"prompt": "a", "max_tokens": 1`},
		{"tag", "testdata/encoders/bert-tags", "tag", `"stride": 8, "input": ` + text(bodyBytes), input},
		{"embeddings", "testdata/encoders/sentence-mean", "embeddings", `"input": ` + list(text(bodyBytes/2048), 2048), input},
		{"rerank", "testdata/encoders/bert-ranks", "rerank", `"query": ` + text(2000) + `, "documents": ` + list(`"a"`, 2048), `"query": "a", "documents": ["b"]`},
		{"labels", "testdata/tasks/bert-entails", "classify", `"labels": ["a", "b"], "input": ` + list(text(bodyBytes/1024), 1024), input},
		{"fill-mask", "testdata/encoders/bert-masks", "fill-mask", `"top_k": 100, "input": ` + list(`"[MASK][MASK][MASK][MASK][MASK]"`, 2048), `"input": "[MASK]"`},
		{"chat", "testdata/decoders/qwen2", "chat/completions", chat(`"a"`) + `, "n": 32, "chat_template_kwargs": {"a": ` + text(bodyBytes) + `}`, chat(`"a"`)},
		{"echo", "testdata/decoders/qwen2", "completions", `"echo": true, "max_tokens": 1, ` + scores + `, "prompt": ` + list("18", 500), `"prompt": "a"`},
		{"scores", "testdata/decoders/qwen2", "completions", `"temperature": 0, "max_tokens": 500, "prompt": [18], ` + scores, `"prompt": "a"`},
	}
}

// hold has a crowd send the heavy request to a new server with the default limits, and a neighbour the small one. Those
// that are still waiting at the end of their patience leave.
func (l heavyLoad) hold() error {
	s, err := startServer("--model", l.model)
	if err != nil {
		return err
	}
	defer s.kill()
	baseline, err := s.capMemory(memoryCap)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), *patience)
	defer cancel()
	var (
		answered atomic.Int32
		clients  sync.WaitGroup
		errs     = make([]error, crowd)
		heavy    = "{" + l.heavy + "}"
	)
	for i := range crowd {
		clients.Go(func() {
			err := s.succeed(ctx, l.endpoint, heavy)
			if err == nil {
				answered.Add(1)
			} else if ctx.Err() == nil {
				errs[i] = err
			}
		})
	}
	go func() {
		clients.Wait()
		cancel()
	}()
	slowest, neighbourErr := s.askUntilDone(ctx, l.endpoint, "{"+l.small+"}")
	clients.Wait()
	err = cmp.Or(cmp.Or(errs...), neighbourErr)
	if err != nil {
		return fmt.Errorf("a request failed, as all do once the server has outgrown its cap on memory: %w", err)
	}
	peak, err := s.status("VmHWM")
	log.Printf("%s: %d of %d answered, %d MB more at the peak, and a small request took at most %v",
		l.name, answered.Load(), crowd, (peak-baseline)/1e6, slowest.Round(time.Millisecond))
	switch {
	case err != nil:
		return err
	case peak-baseline > memoryCap:
		return fmt.Errorf("the server took over %d MB more", memoryCap/1_000_000)
	case slowest > neighbourLimit:
		return fmt.Errorf("a small request took over %v", neighbourLimit)
	case answered.Load() == 0:
		return errors.New("no heavy request was answered")
	}
	return nil
}

// askUntilDone repeats a request, and returns the longest that it took.
func (s *server) askUntilDone(ctx context.Context, endpoint, body string) (slowest time.Duration, _ error) {
	for ; ctx.Err() == nil; time.Sleep(*period) {
		started := time.Now()
		err := s.succeed(context.WithoutCancel(ctx), endpoint, body)
		if err != nil {
			return slowest, err
		}
		slowest = max(slowest, time.Since(started))
	}
	return slowest, nil
}
