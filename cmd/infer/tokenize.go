package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
	"github.com/infer/infer/internal/texts"
)

type tokenized struct {
	texts.Origin
	IDs    []int    `json:"ids"`
	Tokens []string `json:"tokens"`
}

func newTokenizeCommand() *cobra.Command {
	var (
		flags  textFlags
		model  string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "tokenize [text...]",
		Short:   "Print the token ids of texts, special tokens included",
		Example: "  infer tokenize --model smollm2 \"What is RISC-V?\"\n  infer tokenize --model smollm2 --input texts.txt --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			input, err := flags.open(args)
			if err != nil {
				return err
			}
			defer input.close()
			tokenizer, err := infer.OpenTokenizer(interruptible(cmd.Context()), model, downloadReporter())
			if err != nil {
				return err
			}
			for text, err := range input.Stream {
				if err == nil {
					err = printTokens(tokenizer, text, asJSON)
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
	registerModel(cmd, &model, "tinyllama")
	flags.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print results as JSON")
	return cmd
}

func encodeText(tokenizer *infer.Tokenizer, text texts.Text) ([]int, error) {
	if text.Pair != nil {
		return tokenizer.EncodePair(text.Text, *text.Pair)
	}
	return tokenizer.Encode(text.Text)
}

func printTokens(tokenizer *infer.Tokenizer, text texts.Text, asJSON bool) error {
	ids, err := encodeText(tokenizer, text)
	if err != nil {
		return fmt.Errorf("%s: %w", text.Place(), err)
	}
	result := tokenized{Origin: text.Origin, IDs: append([]int{}, ids...), Tokens: make([]string, len(ids))}
	for i, id := range ids {
		result.Tokens[i] = tokenizer.Token(id)
	}
	if asJSON {
		return console.WriteJSON(stdout, result)
	}
	for i, id := range ids {
		result.Tokens[i] = fmt.Sprintf("%d:%q", id, result.Tokens[i])
	}
	_, err = fmt.Fprintln(stdout, strings.Join(result.Tokens, " "))
	return err
}
