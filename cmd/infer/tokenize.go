package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
)

type tokenized struct {
	origin
	IDs    []int    `json:"ids"`
	Tokens []string `json:"tokens"`
}

func newTokenizeCommand() *cobra.Command {
	var (
		input  textFlags
		model  string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "tokenize [text...]",
		Short:   "Print the token ids of texts, special tokens included",
		Example: "  infer tokenize --model smollm2 \"What is RISC-V?\"\n  infer tokenize --model smollm2 --input texts.txt --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			texts, err := input.texts(args)
			if err != nil {
				return err
			}
			tokenizer, err := infer.OpenTokenizer(interruptible(cmd.Context()), model, downloadReporter())
			if err != nil {
				return err
			}
			for text, err := range texts {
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
	input.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print results as JSON")
	return cmd
}

func printTokens(tokenizer *infer.Tokenizer, text inputText, asJSON bool) error {
	ids, err := tokenizer.Encode(text.text)
	if text.pair != nil {
		ids, err = tokenizer.EncodePair(text.text, *text.pair)
	}
	if err != nil {
		return fmt.Errorf("line %d: %w", text.Line, err)
	}
	result := tokenized{origin: text.origin, IDs: append([]int{}, ids...), Tokens: make([]string, len(ids))}
	for i, id := range ids {
		result.Tokens[i] = tokenizer.Token(id)
	}
	if asJSON {
		return console.WriteJSON(os.Stdout, result)
	}
	for i, id := range ids {
		result.Tokens[i] = fmt.Sprintf("%d:%q", id, result.Tokens[i])
	}
	_, err = fmt.Println(strings.Join(result.Tokens, " "))
	return err
}
