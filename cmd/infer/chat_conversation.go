package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
)

// conversation is the turns so far. Each request has them all, and the model computes only what is new.
type conversation struct {
	model *infer.Model
	// request has the rules and the system message.
	request infer.Request
	// turns alternate between the user and the model.
	turns []infer.Message
	// computed is about how many of the turns' tokens the model has cached.
	computed           int
	json, defaultLimit bool
}

// chatAnswer is a turn, in the form of --json.
type chatAnswer struct {
	Text         string `json:"text"`
	PromptTokens []int  `json:"prompt_tokens"`
	CachedTokens int    `json:"cached_tokens"`
	Tokens       []int  `json:"tokens"`
	FinishReason string `json:"finish_reason"`
}

func (c *conversation) answer(ctx context.Context, question string) error {
	promptTokens, err := c.makeRoom(question)
	if err != nil {
		return err
	}
	text, result, err := c.generate(ctx, c.ask(question, c.turns), max(promptTokens-c.computed, 1))
	if text != "" || err == nil { // what the user saw of a stopped answer was said
		c.turns = append(c.turns, infer.Message{Role: "user", Content: question}, infer.Message{Role: "assistant", Content: text})
	}
	if err != nil {
		return err
	}
	c.computed = len(result.PromptTokens) + len(result.Tokens)
	switch cut := result.FinishReason == infer.FinishLength; {
	case cut && c.computed == c.model.Info().Context:
		console.Notef("note: the answer reached the end of the context, %d tokens", c.computed)
	case cut && c.defaultLimit:
		console.Notef("note: the answer was cut at the default of %d tokens; -n allows more", len(result.Tokens))
	}
	if !c.json {
		return nil
	}
	return console.WriteJSON(stdout, chatAnswer{text, result.PromptTokens, result.CachedTokens, append([]int{}, result.Tokens...), result.FinishReason})
}

func (c *conversation) ask(question string, turns []infer.Message) infer.Request {
	request := c.request
	request.Prompt, request.Messages = question, slices.Concat(request.Messages, turns)
	return request
}

// makeRoom drops the oldest turns if the answer might not fit. What stays must then be computed again, so it frees
// half of the context, to make that rare. A question that cannot fit alone drops nothing.
func (c *conversation) makeRoom(question string) (promptTokens int, err error) {
	context := c.model.Info().Context
	limit := context - min(cmp.Or(c.request.MaxTokens, context), context/4)
	for kept := c.turns; ; kept, limit = kept[2:], context/2 {
		prompt, err := c.model.PromptTokens(c.ask(question, kept))
		if len(kept) > 0 && (len(prompt) > limit || errors.Is(err, infer.ErrTooLong)) {
			continue
		}
		if dropped := len(c.turns) - len(kept); dropped > 0 && err == nil {
			console.Notef("note: the context of %d tokens is full, so the chat forgets its oldest %s", context, count(dropped/2, "exchange"))
			c.turns, c.computed = kept, 0
		}
		return len(prompt), err
	}
}

// generate shows an answer as it comes. It returns the text so far even with an error.
func (c *conversation) generate(ctx context.Context, request infer.Request, unread int) (string, *infer.Result, error) {
	console.Announce(fmt.Sprintf("Reading %d tokens", unread), c.model.Estimate(unread, 0), "/clear, a shorter message, or --model smollm2")
	var written atomic.Int64
	stop := console.Heartbeat(func() string {
		if written.Load() == 0 {
			return fmt.Sprintf("reading %d tokens", unread)
		} else if !c.json && console.IsTerminal(os.Stdout) {
			return "" // the text is the sign of life
		}
		return fmt.Sprintf("%d tokens written", written.Load())
	})
	defer stop()

	var text strings.Builder
	var result *infer.Result
	for chunk, err := range c.model.Generate(ctx, request) {
		text.WriteString(chunk.Text)
		written.Add(1)
		if result = chunk.Result; !c.json {
			err = errors.Join(err, showText(chunk.Text, result != nil || err != nil))
		}
		if err != nil {
			return text.String(), nil, err
		}
	}
	return text.String(), result, nil
}
