package infer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"unicode/utf8"

	"github.com/infer/infer/internal/chat"
	"github.com/infer/infer/internal/generate"
)

// Message is one turn of a conversation. Its role is "system", "user" or "assistant".
type Message struct {
	Role    string
	Content string
}

// Request is a text to generate. It has either Tokens, or Messages, a Prompt or both.
// With nothing else set, generation is greedy and runs to the model's end token.
type Request struct {
	// Prompt is the user's turn, after any Messages. A model without a chat template simply continues it.
	Prompt   string
	Messages []Message
	// Raw continues Prompt without the chat template. The tokenizer still adds its own special tokens.
	Raw bool
	// Tokens is a prompt that is already token ids.
	Tokens []int

	// MaxTokens limits the output; 0 leaves only the limit of the context.
	MaxTokens int
	// Stop ends the text before the first of these strings.
	Stop []string

	// The sampling rules apply in this order, and zero turns each off. A Temperature of 0 takes the likeliest token.
	RepeatPenalty float64
	Temperature   float64
	TopK          int
	TopP, MinP    float64
	// Seed makes sampling repeatable; nil draws one.
	Seed *int64

	// Logprobs reports that many of the likeliest tokens at each step, before any sampling rule.
	Logprobs int
	// Speculate guesses up to that many tokens ahead from the text so far, and checks them in one pass.
	// It changes the speed only.
	Speculate int
	// Force takes these tokens in place of the first choices, to score or to compare a given continuation.
	Force []int
	// KeepLogits returns each step's logits in the Result.
	KeepLogits bool

	// CacheSalt parts users who must not learn of each other's prompts from Result.CachedTokens or from the speed:
	// only requests with the same salt share computed prefixes.
	CacheSalt string
}

const (
	maxStops     = 64
	maxStopBytes = 1024
	maxLogprobs  = 1000
	maxSpeculate = 15
)

func within[T int | float64](name string, value, lo, hi T) error {
	if value >= lo && value <= hi {
		return nil
	}
	return fmt.Errorf("%s must be from %v to %v, not %v", name, lo, hi, value)
}

// Validate checks what can be checked without a model, so that a mistake need not wait for a download.
func (r Request) Validate() error {
	errs := []error{
		within("the token limit", r.MaxTokens, 0, math.MaxInt32),
		within("the repeat penalty", r.RepeatPenalty, 0, 100),
		within("the temperature", r.Temperature, 0, 100),
		within("top-k", r.TopK, 0, math.MaxInt32),
		within("top-p", r.TopP, 0, 1),
		within("min-p", r.MinP, 0, 1),
		within("the number of log-probabilities", r.Logprobs, 0, maxLogprobs),
		within("the number of tokens to speculate", r.Speculate, 0, maxSpeculate),
		within("the number of stop strings", len(r.Stop), 0, maxStops),
	}
	if slices.ContainsFunc(r.Stop, func(s string) bool { return s == "" || len(s) > maxStopBytes || !utf8.ValidString(s) }) {
		errs = append(errs, fmt.Errorf("a stop string must be from 1 to %d bytes of UTF-8", maxStopBytes))
	}
	if r.Tokens != nil && (r.Prompt != "" || len(r.Messages) > 0) {
		errs = append(errs, errors.New("give the prompt as token ids or as text, not both"))
	}
	if r.Raw && len(r.Messages) > 0 {
		errs = append(errs, errors.New("a raw prompt has no chat template to put a system message or other turns in"))
	}
	return invalid(errors.Join(errs...))
}

// PromptTokens returns the ids that a request starts from, or ErrTooLong if they leave no room for an answer.
func (m *Model) PromptTokens(r Request) ([]int, error) {
	prompt, _, err := m.prompt(context.Background(), r)
	return prompt, err
}

// prompt also says whether the output continues the prompt's text, as opposed to starting a new turn.
func (m *Model) prompt(ctx context.Context, r Request) (ids []int, continues bool, err error) {
	err = cmp.Or(m.info.require(TaskGenerate), r.Validate(), ctx.Err())
	if err != nil {
		return nil, false, err
	}
	ids, continues, partial := slices.Clone(r.Tokens), true, false
	if r.Tokens == nil {
		done, err := awaitTokenizing(ctx, r.textBytes())
		if err != nil {
			return nil, false, err
		}
		defer done()
		text, templated, err := m.render(r)
		if err != nil {
			return nil, false, err
		}
		// A template writes its own special tokens.
		ids, partial, err = m.tokenizer.inner.EncodeUpTo(ctx, text, !templated, m.info.Context)
		if err != nil {
			return nil, false, cmp.Or(ctx.Err(), invalid(err))
		}
		continues = !templated
	}
	switch {
	case len(ids) == 0:
		return nil, false, invalid(errors.New("the prompt is empty, and this model adds no start token: give it some text"))
	case len(ids) >= m.info.Context:
		return nil, false, tooLong(fmt.Errorf("the prompt has %s, which leaves no room in a context of %d: "+
			"shorten it, or raise the context if the model allows", tokenCount(len(ids), partial), m.info.Context))
	}
	return ids, continues, m.checkTokens(ids)
}

func (r Request) textBytes() int {
	bytes := len(r.Prompt)
	for _, message := range r.Messages {
		bytes += len(message.Content)
	}
	return bytes
}

func (m *Model) render(r Request) (text string, templated bool, err error) {
	if r.Raw {
		return r.Prompt, false, nil
	}
	template, err := m.decoder.template()
	switch {
	case err != nil:
		return "", false, err
	case template == nil && len(r.Messages) > 0:
		return "", false, invalid(fmt.Errorf("%s has no chat template, so it takes a plain prompt only: "+
			"leave out the system message and other turns, or use a chat model", m.info.Name))
	case template == nil:
		return r.Prompt, false, nil
	}
	var messages []chat.Message
	for _, message := range r.Messages {
		messages = append(messages, chat.Message(message))
	}
	if r.Prompt != "" || !slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Role != "system" }) {
		messages = append(messages, chat.Message{Role: "user", Content: r.Prompt})
	}
	text, err = template.Render(messages)
	return text, true, invalid(err)
}

// resolveAll turns requests into work for the loop.
func (m *Model) resolveAll(ctx context.Context, requests []Request) ([]generate.Request, error) {
	work, err := make([]generate.Request, len(requests)), m.info.require(TaskGenerate)
	for i := 0; i < len(requests) && err == nil; i++ {
		work[i], err = m.resolve(ctx, requests[i])
	}
	return work, err
}

func (m *Model) resolve(ctx context.Context, r Request) (generate.Request, error) {
	prompt, continues, err := m.prompt(ctx, r)
	if err != nil {
		return generate.Request{}, err
	}
	maxTokens, seed := m.info.Context-len(prompt), rand.Uint64()
	if r.MaxTokens > 0 {
		maxTokens = min(maxTokens, r.MaxTokens)
	}
	if r.Seed != nil {
		seed = uint64(*r.Seed)
	}
	return generate.Request{
		Prompt: prompt, MaxTokens: maxTokens, Stops: slices.Clone(r.Stop), Text: m.tokenizer.inner.NewStream(continues),
		Logprobs: r.Logprobs, Speculate: r.Speculate, Force: slices.Clone(r.Force), KeepLogits: r.KeepLogits,
		Salt: sha256.Sum256([]byte(r.CacheSalt)),
		Sampling: generate.Sampling{
			RepeatPenalty: narrow(r.RepeatPenalty), Temperature: narrow(r.Temperature),
			TopK: r.TopK, TopP: narrow(r.TopP), MinP: narrow(r.MinP), Seed: seed,
		},
	}, m.checkTokens(r.Force)
}

// narrow keeps a tiny setting from becoming 0, which would turn its rule off.
func narrow(setting float64) float32 {
	if setting == 0 {
		return 0
	}
	return max(float32(setting), math.SmallestNonzeroFloat32)
}
