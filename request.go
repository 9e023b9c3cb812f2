package infer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"unicode/utf8"

	"github.com/infer/infer/internal/generate/loop"
)

// Message is one turn of a conversation. Its role is "system" (or "developer"), "user" or "assistant".
type Message struct {
	Role    string
	Content string
}

// Request is a text to generate. It has either Tokens, or any of Messages, Turns and a Prompt, in that order.
// With nothing else set, generation is greedy and runs to the model's end token.
type Request struct {
	// Prompt is the user's turn, after any others. A model without a chat template simply continues it.
	Prompt   string
	Messages []Message
	Turns    []Turn
	// ContinueLast has the model go on with the last turn, in place of starting its own.
	ContinueLast bool
	// Think turns thinking on or off, in a model that can do both; nil leaves it to the template.
	Think *bool
	// TemplateVariables is a JSON object with more variables for the chat template.
	TemplateVariables json.RawMessage
	// Raw continues Prompt without the chat template. The tokenizer still adds its own special tokens.
	Raw bool
	// Tokens is a prompt that is already token ids.
	Tokens []int

	// MaxTokens limits the output; 0 leaves only the limit of the context.
	MaxTokens int
	// Stop ends the text before the first of these strings, but not within what a schema governs.
	Stop []string

	// Schema is a JSON schema. Any Result.Answer that finishes with FinishStop, and has no tool calls, is valid under it.
	Schema     json.RawMessage
	Tools      []Tool
	ToolChoice ToolChoice
	// AllowedTools, if any, are the names of the only tools that may be called. SingleToolCall allows at most one call.
	AllowedTools   []string
	SingleToolCall bool

	// LogitBias is added to tokens' logits. The penalties, from -2 to 2, are taken from the logit of each token in the
	// output so far: once, and for each time that it is there.
	LogitBias                         map[int]float64
	PresencePenalty, FrequencyPenalty float64
	// The sampling rules then apply in this order, and zero turns each off. A Temperature of 0 takes the likeliest token.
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

	// Computed prefixes are shared, which shows in Result.CachedTokens and in the speed. Requests with the same
	// CacheSalt, a secret, share every token that they have in common. Those with none share only with the same Client,
	// and only whole messages or whole pages, so that a prompt cannot be guessed a token at a time.
	CacheSalt, Client string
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
	err := r.checkSettings()
	if err == nil {
		_, err = r.compile(context.Background())
	}
	return err
}

func (r Request) checkSettings() error {
	_, roleErr := r.messages()
	errs := []error{
		roleErr,
		r.checkTools(),
		within("the presence penalty", r.PresencePenalty, -2, 2),
		within("the frequency penalty", r.FrequencyPenalty, -2, 2),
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
	for _, bias := range r.LogitBias {
		err := within("a logit bias", bias, -100, 100)
		if err != nil {
			return invalid(err)
		}
	}
	if len(r.Force) > 0 && len(r.Schema)+len(r.Tools) > 0 {
		errs = append(errs, errors.New("forced tokens cannot go with a schema or tools"))
	}
	if r.Tokens != nil && (r.Prompt != "" || r.needsTemplate()) {
		errs = append(errs, errors.New("give the prompt as token ids or as text, not both"))
	}
	if r.Raw && r.needsTemplate() {
		errs = append(errs, errors.New("a raw prompt has no chat template to put a system message, other turns or tools in"))
	}
	return invalid(errors.Join(errs...))
}

// resolveAll turns requests into work for the loop, and what reads its events.
func (m *Model) resolveAll(ctx context.Context, requests []Request) (work []loop.Request, transcripts []*transcript, err error) {
	var p prompt
	var schemas compiled
	for i, r := range requests {
		err = cmp.Or(m.info.require(TaskGenerate), r.checkSettings())
		if err == nil && (i == 0 || !r.promptsAs(requests[i-1])) {
			p, err = m.prompt(ctx, r)
		}
		if err == nil && (i == 0 || !r.compilesAs(requests[i-1])) {
			schemas, err = r.compile(ctx)
		}
		if err == nil {
			err = m.checkTokens(slices.AppendSeq(slices.Clone(r.Force), maps.Keys(r.LogitBias)))
		}
		if err != nil {
			return nil, nil, err
		}
		form := p.form
		form.Schema, form.Tools, form.MustCall, form.SingleCall = schemas.schema, schemas.tools, r.ToolChoice == ToolsRequired, r.SingleToolCall
		next, markers := m.resolve(r, p), m.specialMarkers(form)
		next.Constraint, err = form.NewMatcher(slices.Collect(maps.Values(markers)), m.decoder.maskVocabulary)
		if err != nil {
			return nil, nil, invalid(err)
		}
		work = append(work, next)
		transcripts = append(transcripts, &transcript{model: m, prompt: slices.Clone(p.IDs), reader: form.NewReader(), markers: markers})
	}
	return work, transcripts, m.info.require(TaskGenerate)
}

func (m *Model) resolve(r Request, p prompt) loop.Request {
	bias := make(map[int]float32, len(r.LogitBias))
	for id, amount := range r.LogitBias {
		bias[id] = float32(amount)
	}
	maxTokens, seed := max(m.context()-len(p.IDs), 1), rand.Uint64()
	if r.MaxTokens > 0 {
		maxTokens = min(maxTokens, r.MaxTokens)
	}
	if r.Seed != nil {
		seed = uint64(*r.Seed)
	}
	return loop.Request{
		Prompt: p.IDs, MaxTokens: maxTokens, Stops: slices.Clone(r.Stop), Text: m.tokenizer.inner.NewStream(p.continues),
		Bias: bias, PresencePenalty: float32(r.PresencePenalty), FrequencyPenalty: float32(r.FrequencyPenalty),
		Logprobs: r.Logprobs, Drafter: &loop.Lookup{}, Speculate: r.Speculate, Force: slices.Clone(r.Force), KeepLogits: r.KeepLogits,
		Sharing: r.sharing(p),
		Sampling: loop.Sampling{
			RepeatPenalty: narrow(r.RepeatPenalty), Temperature: narrow(r.Temperature),
			TopK: r.TopK, TopP: narrow(r.TopP), MinP: narrow(r.MinP), Seed: seed,
		},
	}
}

func (r Request) sharing(p prompt) loop.Sharing {
	sharing := loop.Sharing{Group: sha256.Sum256([]byte("client " + r.Client))}
	if r.CacheSalt != "" {
		sharing = loop.Sharing{Group: sha256.Sum256([]byte("salt " + r.CacheSalt)), TokenByToken: true}
	}
	for _, message := range p.Messages {
		sharing.Messages = append(sharing.Messages, loop.Range(message))
	}
	return sharing
}

// narrow keeps a tiny setting from becoming 0, which would turn its rule off.
func narrow(setting float64) float32 {
	if setting == 0 {
		return 0
	}
	return max(float32(setting), math.SmallestNonzeroFloat32)
}
