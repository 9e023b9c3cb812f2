package bench

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/infer/infer/internal/cli/console"
)

// progress says what is running and how long its benchmark has to go: as a bar on a terminal, and elsewhere as a
// line now and then.
type progress struct {
	mu         sync.Mutex
	doing      string
	begun, due time.Time
	bar        *progressbar.ProgressBar // nil without a terminal
	stop       func()
}

const barSteps = 1000

func startProgress() *progress {
	p := &progress{}
	if !console.IsTerminal(os.Stderr) {
		p.stop = console.Heartbeat(func() string {
			p.mu.Lock()
			defer p.mu.Unlock()
			return p.status()
		})
		return p
	}
	p.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(15),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
	stop := console.Every(500*time.Millisecond, p.draw)
	p.stop = func() {
		stop()
		p.aside(func() {})
	}
	return p
}

// show starts an activity. With no time left, a new bar begins.
func (p *progress) show(doing string, left time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.doing, p.due = doing, time.Now().Add(left)
	if left == 0 || p.begun.IsZero() {
		p.begun = time.Now()
	}
}

func (p *progress) status() string {
	if left := time.Until(p.due).Round(time.Second); left > 0 {
		return fmt.Sprintf("%s, about %v left", p.doing, left)
	}
	return p.doing
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bar.Describe(p.status())
	_ = p.bar.Set(int(min(barSteps*time.Since(p.begun)/max(p.due.Sub(p.begun), time.Second), barSteps-1)))
}

// aside clears the bar for other output.
func (p *progress) aside(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	write()
}
