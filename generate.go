package infer

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/infer/infer/internal/generate"
)

// Chunk is a step of generation: one token, or, last of all, the Result.
type Chunk struct {
	// Text is what has become safe to show: whole characters, and no part of a stop string. It can be empty.
	Text string
	// Token is the token chosen. Its Logprob, and Top, are set if Request.Logprobs is.
	Token Logprob
	Top   []Logprob
	// Result is set in the last chunk, which has no token.
	Result *Result
	// Index says which request of [Model.GenerateAll] the chunk belongs to.
	Index int
}

// Logprob is a token with its log-probability.
type Logprob struct {
	ID int `json:"id"`
	// Token is the token's text, which can be part of a character.
	Token   string  `json:"token"`
	Logprob float32 `json:"logprob"`
}

// The reasons why a text ends.
const (
	FinishStop   = "stop"   // the model's end token, or a stop string
	FinishLength = "length" // the token limit, or the end of the context
)

// Result is a finished text.
type Result struct {
	Text         string
	PromptTokens []int
	// Tokens leaves out the end token.
	Tokens       []int
	FinishReason string

	// CachedTokens counts the prompt's tokens that an earlier text had already computed.
	CachedTokens int
	// Steps counts the tokens chosen, an end token too. Prefill ends with the first, and Decode covers the others.
	Steps           int
	Prefill, Decode time.Duration
	// Drafted counts the tokens guessed ahead, and Accepted those that were right.
	Drafted, Accepted int
	// Logits has a row for each step, if Request.KeepLogits is set.
	Logits [][]float32
}

// Generate streams a text. The iteration ends with a chunk that has the Result, or with an error; leaving it early
// ends the work. Concurrent calls share forward passes, and get the tokens that each would get alone.
func (m *Model) Generate(ctx context.Context, r Request) iter.Seq2[Chunk, error] {
	return m.GenerateAll(ctx, r)
}

// GenerateAll streams several texts at once, such as the choices of one question, until each has had its Result or
// one has failed. All are checked before any is begun. Together they get the share of each pass that one call gets.
func (m *Model) GenerateAll(ctx context.Context, requests ...Request) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		work, err := m.resolveAll(ctx, requests)
		if err != nil {
			yield(Chunk{}, err)
			return
		}
		texts := make([]strings.Builder, len(work))
		for event := range m.decoder.loop.Generate(ctx, work...) {
			text := &texts[event.Index]
			text.WriteString(event.Text)
			chunk := Chunk{Text: event.Text, Index: event.Index}
			if event.Summary != nil {
				chunk.Result = newResult(text.String(), work[event.Index].Prompt, event.Summary)
			} else if event.Err == nil {
				chunk.Token = m.logprob(event.Token)
			}
			for _, candidate := range event.Top {
				chunk.Top = append(chunk.Top, m.logprob(candidate))
			}
			if !yield(chunk, event.Err) {
				return
			}
		}
	}
}

// Complete is Generate without the streaming.
func (m *Model) Complete(ctx context.Context, r Request) (result *Result, err error) {
	for chunk, chunkErr := range m.Generate(ctx, r) {
		result, err = chunk.Result, chunkErr
	}
	return result, err
}

func (m *Model) logprob(c generate.Candidate) Logprob {
	return Logprob{ID: c.ID, Token: m.tokenizer.inner.Piece(c.ID), Logprob: c.Score}
}

func newResult(text string, prompt []int, s *generate.Summary) *Result {
	result := &Result{
		Text: text, PromptTokens: prompt, Tokens: s.Tokens, FinishReason: FinishLength, CachedTokens: s.Cached,
		Steps: s.Steps, Prefill: s.Prefill, Decode: s.Decode, Drafted: s.Drafted, Accepted: s.Accepted, Logits: s.Logits,
	}
	if s.Stopped {
		result.FinishReason = FinishStop
	}
	return result
}
