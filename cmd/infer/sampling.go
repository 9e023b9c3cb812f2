package main

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
)

const (
	defaultMaxTokens = 256
	defaultSpeculate = 8
)

// generateFlags are the flags of the commands that write text.
type generateFlags struct {
	request                   infer.Request
	maxTokens                 int
	context                   int
	seed                      int64
	system, schemaFile, think string
}

func (f *generateFlags) register(cmd *cobra.Command) {
	flags, r := cmd.Flags(), &f.request
	flags.IntVarP(&f.maxTokens, "max-tokens", "n", defaultMaxTokens, "the most tokens to write; -1 runs to the context's end")
	flags.IntVar(&f.context, "context", 0, "the most tokens in a sequence (default the model's, at most 4096)")
	flags.Float64Var(&r.Temperature, "temperature", 0, "0 takes the likeliest token; more samples more freely")
	flags.IntVar(&r.TopK, "top-k", 0, "sample from this many of the likeliest tokens (default all)")
	flags.Float64Var(&r.TopP, "top-p", 1, "sample from the likeliest tokens that add up to this probability")
	flags.Float64Var(&r.MinP, "min-p", 0, "sample from tokens at least this many times as likely as the best")
	flags.Float64Var(&r.RepeatPenalty, "repeat-penalty", 1, "above 1, discourage tokens that are already in the text")
	flags.Float64Var(&r.PresencePenalty, "presence-penalty", 0, "from -2 to 2: take this from the logit of each token already written")
	flags.Float64Var(&r.FrequencyPenalty, "frequency-penalty", 0, "the same, for each time that it was written")
	flags.StringVar(&f.schemaFile, "schema", "", "answer in JSON that fits the JSON schema in this `file`")
	flags.StringVar(&f.think, "think", "", "on or off, for a model that can think before it answers (default the model's)")
	complete(cmd, "think", []string{"on", "off"})
	flags.Int64Var(&f.seed, "seed", 0, "make sampling repeatable (default a random seed)")
	flags.StringArrayVar(&r.Stop, "stop", nil, "end the text before this string; repeatable")
	registerSpeculate(cmd, &r.Speculate)
	flags.StringVar(&f.system, "system", "", "a system message")
}

func registerSpeculate(cmd *cobra.Command, tokens *int) {
	cmd.Flags().IntVar(tokens, "speculate", defaultSpeculate, "guess up to this many tokens ahead from the text so far; it changes only the speed, and 0 turns it off")
}

// newRequest is a checked request with everything but the prompt.
func (f *generateFlags) newRequest(cmd *cobra.Command) (infer.Request, error) {
	r := f.request
	if f.maxTokens == 0 || f.maxTokens < -1 {
		return r, usagef("--max-tokens must be at least 1, or -1 for the context's end, not %d", f.maxTokens)
	}
	r.MaxTokens = min(max(f.maxTokens, 0), math.MaxInt32)
	if r.TopP == 0 {
		r.TopK = 1 // the smallest nucleus; to the library, 0 means none
	}
	if cmd.Flags().Changed("seed") {
		r.Seed = &f.seed
	}
	if cmd.Flags().Changed("system") {
		r.Messages = []infer.Message{{Role: "system", Content: f.system}}
	}
	if f.think != "" && f.think != "on" && f.think != "off" {
		return r, usagef("--think must be on or off, not %q", f.think)
	} else if f.think != "" {
		r.Think = new(f.think == "on")
	}
	if cmd.Flags().Changed("schema") {
		schema, err := readWhole(f.schemaFile)
		if err != nil {
			return r, err
		} else if schema == "" {
			return r, usagef("--schema %q is empty: {} allows any JSON", f.schemaFile)
		}
		r.Schema = []byte(schema)
	}
	return r, r.Validate()
}
