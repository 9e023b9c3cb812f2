package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/cli/texts"
)

type tokenized struct {
	texts.Origin
	IDs     []int    `json:"ids"`
	Tokens  []string `json:"tokens"`
	Offsets [][2]int `json:"offsets,omitzero"` // in code points, as in the other commands
}

type tokenFormat struct{ asJSON, withOffsets bool }

func newTokenizeCommand() *cobra.Command {
	var (
		flags  textFlags
		model  string
		format tokenFormat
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
					err = format.print(tokenizer, text)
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
	cmd.Flags().BoolVar(&format.asJSON, "json", false, "print results as JSON")
	cmd.Flags().BoolVar(&format.withOffsets, "offsets", false, "print each token's start and end in code points, and add no special tokens")
	return cmd
}

func (f tokenFormat) encode(tokenizer *infer.Tokenizer, text texts.Text) (ids []int, offsets [][2]int, err error) {
	switch {
	case f.withOffsets && text.Pair != nil:
		err = errors.New("--offsets takes no pair: give its texts one by one")
	case f.withOffsets:
		return encodeWithOffsets(tokenizer, text.Text)
	case text.Pair != nil:
		ids, err = tokenizer.EncodePair(text.Text, *text.Pair)
	default:
		ids, err = tokenizer.Encode(text.Text)
	}
	return ids, nil, err
}

func encodeWithOffsets(tokenizer *infer.Tokenizer, text string) (ids []int, offsets [][2]int, err error) {
	tokens, err := tokenizer.Offsets(text)
	if err != nil {
		return nil, nil, err
	}
	codePointAt, count := make([]int, len(text)+1), 0
	for at := range text {
		codePointAt[at] = count
		count++
	}
	codePointAt[len(text)] = count
	ids, offsets = make([]int, len(tokens)), make([][2]int, len(tokens))
	for i, token := range tokens {
		ids[i], offsets[i] = token.ID, [2]int{codePointAt[token.Start], codePointAt[token.End]}
	}
	return ids, offsets, nil
}

func (f tokenFormat) print(tokenizer *infer.Tokenizer, text texts.Text) error {
	ids, offsets, err := f.encode(tokenizer, text)
	if err != nil {
		return fmt.Errorf("%s: %w", text.Place(), err)
	}
	result := tokenized{Origin: text.Origin, IDs: append([]int{}, ids...), Tokens: make([]string, len(ids)), Offsets: offsets}
	for i, id := range ids {
		result.Tokens[i] = tokenizer.Token(id)
	}
	if f.asJSON {
		return console.WriteJSON(stdout, result)
	}
	for i, id := range ids {
		result.Tokens[i] = fmt.Sprintf("%d:%q", id, result.Tokens[i])
	}
	for i, offset := range offsets {
		result.Tokens[i] += fmt.Sprintf("@%d-%d", offset[0], offset[1])
	}
	_, err = fmt.Fprintln(stdout, strings.Join(result.Tokens, " "))
	return err
}
