package server

import (
	"cmp"

	"github.com/infer/infer"
)

const (
	// longAnswer is a length that an answer seldom passes, whatever it may.
	longAnswer = 4096
	// These are the memory of a choice under a schema, of each of its biases, of a scored token and of each of its rivals.
	constraintBytes, biasBytes, stepBytes, rivalBytes = 1 << 20, 32, 128, 32
)

// resultBytes estimates the memory that the choices take while they are written. The KV cache has a limit of its own.
func (g *generation) resultBytes() int {
	bytes := len(g.rules.Schema) * workPerTextByte // the context limits tools, but the model is not shown this
	for _, prompt := range g.prompts {
		bytes += g.n * g.choiceBytes(prompt)
	}
	return bytes
}

func (g *generation) choiceBytes(prompt infer.Request) int {
	bytes := len(prompt.LogitBias)*biasBytes + g.scoredTokens(prompt)*(stepBytes+g.top*rivalBytes)
	if len(prompt.Schema)+len(prompt.Tools) > 0 {
		bytes += constraintBytes
	}
	return bytes
}

// scoredTokens is about the most that a choice reports log-probabilities for.
func (g *generation) scoredTokens(prompt infer.Request) (count int) {
	if prompt.Logprobs == 0 {
		return 0
	}
	if g.echo {
		count += len(prompt.Prompt) + len(prompt.Tokens)
	}
	if !g.writesNothing {
		count += min(cmp.Or(prompt.MaxTokens, longAnswer), longAnswer)
	}
	return count
}
