package generate

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/infer/infer/internal/kv"
)

// Request is one text to generate. Its values have been checked.
type Request struct {
	Prompt    []int
	MaxTokens int
	Sampling  Sampling
	Stops     []string
	Text      Detokenizer
	Logprobs  int   // how many of the likeliest tokens to report at each step
	Speculate int   // the most tokens to guess ahead
	Force     []int // tokens to take in place of the first choices
	// KeepLogits keeps each step's logits in the summary.
	KeepLogits bool
	Salt       Salt
}

// Salt parts texts: only those with the same one share computed prefixes.
type Salt = [sha256.Size]byte

// Detokenizer turns tokens into whole characters as they come.
type Detokenizer interface {
	Next(id int) string
	Flush() string
	// Special is the spelling of a token that Next leaves out, and "" for any other.
	Special(id int) string
}

// Event is a token, or, last of all, a summary or an error. Any but an error can bring text.
type Event struct {
	Index   int // of the request, among those of one call
	Text    string
	Token   Candidate // its score is a log-probability, if those were asked for
	Top     []Candidate
	Summary *Summary
	Err     error
}

// Summary describes a finished text.
type Summary struct {
	Tokens []int
	// Stopped is true for an end token or a stop string, and false for the token limit.
	Stopped bool
	// Cached counts the prompt's tokens that were already computed, and Steps the tokens chosen, an end token too.
	Cached, Steps     int
	Drafted, Accepted int
	Prefill, Decode   time.Duration
	Logits            [][]float32
}

// job is a request in progress. Only the holder of the loop's turn touches it.
type job struct {
	Request
	Summary
	call    *call
	index   int
	tokens  []int     // the prompt and the output so far
	cache   *kv.Cache // nil until its first pass, and after it has had to give its pages up
	seen    map[int]struct{}
	stopper stopper
	drafter drafter
	started time.Time
	ended   bool

	// In the next pass: it has a place; it has a prompt to read, or an output to read again; and how much of that.
	active, reading bool
	dealt           int
}

func newJob(c *call, index int, request Request) *job {
	j := &job{Request: request, call: c, index: index, tokens: slices.Clone(request.Prompt), stopper: stopper{stops: request.Stops}}
	if penalty := request.Sampling.RepeatPenalty; penalty != 0 && penalty != 1 {
		j.seen = map[int]struct{}{}
		for _, token := range j.tokens {
			j.seen[token] = struct{}{}
		}
	}
	return j
}

// reach is the longest that the job's cache can get until it has its next token.
func (j *job) reach() int { return min(len(j.tokens)+j.Speculate, len(j.Prompt)+j.MaxTokens-1) }

func (j *job) uncomputed() int { return len(j.tokens) - j.cache.Len() }

func (j *job) wantsPrompt() bool {
	return j.active && j.reading && (j.cache == nil || j.dealt < j.uncomputed())
}

func (j *job) send(event Event) {
	event.Index = j.index
	j.call.send(event)
}

func (j *job) fail(err error) {
	j.ended = true
	j.send(Event{Err: err})
}

// choice is a token with its log-probabilities, or the reason why there is none.
type choice struct {
	token Candidate
	top   []Candidate
	err   error
}

// choose touches nothing that other jobs do, so threads can choose for several at once.
func (j *job) choose(s *sampler, logits []float32) (c choice) {
	if !AllFinite(s.math, logits) {
		return choice{err: ErrNotFinite}
	}
	if j.Steps == 0 {
		j.Prefill = time.Since(j.started)
	}
	if j.KeepLogits {
		j.Logits = append(j.Logits, slices.Clone(logits))
	}
	if j.Logprobs > 0 {
		c.top = s.logprobs(logits, j.Logprobs)
	}
	c.token.ID = s.choose(j.Sampling, logits, j.seen, j.Steps)
	if j.Steps < len(j.Force) {
		c.token.ID = j.Force[j.Steps]
	}
	if j.Logprobs > 0 {
		c.token.Score = s.weights[c.token.ID]
	}
	return c
}

// advance takes a choice, and tells the listener.
func (j *job) advance(c choice, endTokens []int) {
	if c.err != nil {
		j.fail(c.err)
		return
	}
	token, event := c.token.ID, Event{Token: c.token, Top: c.top}
	j.Steps++
	if slices.Contains(endTokens, token) {
		j.finish(true)
		return
	}

	j.tokens = append(j.tokens, token)
	if j.seen != nil {
		j.seen[token] = struct{}{}
	}
	spelling := j.Text.Special(token)
	if spelling != "" {
		event.Text, j.Stopped = j.stopper.addSpecial(spelling)
	} else {
		event.Text, j.Stopped = j.stopper.add(j.Text.Next(token))
	}
	j.send(event)
	if j.Stopped || j.Steps == j.MaxTokens {
		j.finish(false)
	}
}

func (j *job) finish(atEndToken bool) {
	var rest string
	if !j.Stopped {
		rest, j.Stopped = j.stopper.add(j.Text.Flush())
		rest += j.stopper.flush()
	}
	j.ended, j.Stopped = true, j.Stopped || atEndToken
	j.Tokens, j.Decode = slices.Clone(j.tokens[len(j.Prompt):]), time.Since(j.started)-j.Prefill
	j.send(Event{Text: rest, Summary: new(j.Summary)})
}
