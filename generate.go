package infer

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/infer/infer/internal/text/grammar"
)

// Chunk is a step of generation: one token, or, last of all, the Result.
type Chunk struct {
	// Text is what has become safe to show: whole characters, and no part of a stop string. It can be empty.
	Text string
	// These are the same text taken apart, as in the Result. They can lag behind Text by the length of a marker.
	Reasoning, Answer string
	ToolCalls         []ToolCallPiece
	// Token is the token chosen. Its Logprob, and Top, are set if Request.Logprobs is.
	Token Logprob
	Top   []Logprob
	// Result is set in the last chunk, which has no token.
	Result *Result
	// Index says which request of [Model.GenerateAll] the chunk belongs to.
	Index int
}

// The reasons why a text ends.
const (
	FinishStop   = "stop"   // the model's end token, a stop string, or the end of what a schema allows
	FinishLength = "length" // the token limit, or the end of the context
)

// Result is a finished text.
type Result struct {
	// Text is all that the model wrote. Reasoning is its thoughts, and Answer what is neither those nor ToolCalls.
	Text, Reasoning, Answer string
	ToolCalls               []ToolCall
	PromptTokens            []int
	// Tokens leaves out the end token.
	Tokens       []int
	FinishReason string
	// End is the end token, if the text ended at one and Request.Logprobs is set.
	End *Prediction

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
		work, transcripts, err := m.resolveAll(ctx, requests)
		if err != nil {
			yield(Chunk{}, err)
			return
		}
		for event := range m.decoder.loop.Generate(ctx, work...) {
			chunk := Chunk{Index: event.Index}
			if errors.Is(event.Err, grammar.ErrAmbiguous) || errors.Is(event.Err, grammar.ErrUnspellable) {
				event.Err = invalid(event.Err)
			} else if event.Err == nil {
				chunk = transcripts[event.Index].chunk(event)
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
