package main

import (
	"cmp"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
)

// bulkProgress counts the results, and shows that work goes on: with an estimate, then a bar or a heartbeat.
type bulkProgress struct {
	texts             atomic.Int64
	tokens, truncated int

	lines         int // in the whole input, or 0 if that is not known
	start         time.Time
	cheaper       string // cleared once the estimate is made
	bar           *progressbar.ProgressBar
	stopHeartbeat func()
}

func newBulkProgress(input *textInput, engine *infer.Engine, wantsBar bool) *bulkProgress {
	lines := input.lastLine()
	p := &bulkProgress{lines: lines, start: time.Now(), cheaper: "fewer lines, a smaller --context, or a smaller --model"}
	if engine.Kernel() != "matmul_opt_omp" {
		p.cheaper = "--kernel=omp"
	}
	if wantsBar && lines != 1 && console.IsTerminal(os.Stderr) {
		p.bar = progressbar.NewOptions(cmp.Or(lines, -1), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
			progressbar.OptionShowIts(), progressbar.OptionSetItsString("lines"), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish())
	}
	typed := input.isTyped()
	p.stopHeartbeat = console.Heartbeat(func() string {
		if p.bar != nil || typed {
			return ""
		}
		return count(int(p.texts.Load()), "text") + " done"
	})
	return p
}

// add counts results that reach to a line of the input.
func (p *bulkProgress) add(results []result, line int) {
	p.texts.Add(int64(len(results)))
	for _, r := range results {
		p.tokens += r.tokens
		if r.Truncated {
			p.truncated++
		}
	}
	if elapsed := time.Since(p.start); p.cheaper != "" && elapsed > time.Second {
		if p.bar != nil {
			_ = p.bar.Clear() // a bar that cannot be drawn must not stop the work
		}
		console.Announce(fmt.Sprint("Reading ", count(p.lines, "line")), elapsed/time.Duration(line)*time.Duration(p.lines), p.cheaper)
		p.cheaper = ""
	}
	if p.bar != nil {
		_ = p.bar.Set(line)
	}
}

func (p *bulkProgress) stop() {
	p.stopHeartbeat()
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
