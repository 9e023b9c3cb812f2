package tasks

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/mistake"
)

// anyMask stands for the mask token of every model.
const anyMask = "[MASK]"

// Filling has guesses for each mask.
type Filling struct {
	Masks     [][]Guess
	Tokens    int
	Truncated bool
}

// Guess is a token that could stand at one.
type Guess struct {
	ID    int
	Token string
	Score float32
	Logit float32
}

// FillMask follows transformers' pipeline of that name.
func (r *Reader) FillMask(ctx context.Context, topK int, inputs []Input) ([]Filling, error) {
	if topK < 1 {
		return nil, mistake.Invalidf("top-k must be at least 1, not %d", topK)
	}
	texts, err := encodeAll(ctx, inputs, r.encodeMasked)
	if err != nil {
		return nil, err
	}
	results := make([]Filling, len(texts))
	err = r.forward(ctx, network.MaskLogits, texts, func(i int, logits []float32) {
		guesses, score := bestGuesses(logits, min(topK, len(logits))), network.Softmax.Scorer(logits)
		for j, guess := range guesses {
			guesses[j].Token, guesses[j].Score = r.Tokenizer.Decode([]int{guess.ID}, false), score(guess.Logit)
		}
		results[i] = Filling{append(results[i].Masks, guesses), len(texts[i].Tokens), texts[i].truncated}
	})
	return results, err
}

func (r *Reader) encodeMasked(ctx context.Context, input Input) (encoded, error) {
	if r.MaskToken == "" {
		return encoded{}, fmt.Errorf("the tokenizer of %s has no mask token: name it as mask_token in tokenizer_config.json", r.Name)
	}
	input.Text = strings.ReplaceAll(input.Text, anyMask, r.MaskToken)
	written := strings.Count(input.Text, r.MaskToken)
	if input.Pair != nil {
		input.Pair = new(strings.ReplaceAll(*input.Pair, anyMask, r.MaskToken))
		written += strings.Count(*input.Pair, r.MaskToken)
	}
	text, err := r.encode(ctx, input)
	for place, token := range text.Tokens {
		if token == r.mask {
			text.Masks = append(text.Masks, place)
		}
	}
	switch {
	case err != nil:
	case text.truncated && len(text.Masks) < written:
		err = mistake.TooLongf("a mask lies beyond the %d tokens that %s takes: shorten the text", r.Limit, r.Name)
	case text.Masks == nil:
		err = mistake.Invalidf("the text has no mask: write %s where a word should go", anyMask)
	}
	return text, err
}

// bestGuesses sorts only what beats the kth best so far. Ties go to the lower id.
func bestGuesses(logits []float32, k int) []Guess {
	guesses, bar := make([]Guess, 0, 2*k), float32(math.Inf(-1))
	keepBest := func() {
		slices.SortFunc(guesses, func(a, b Guess) int { return cmp.Or(cmp.Compare(b.Logit, a.Logit), a.ID-b.ID) })
		guesses, bar = guesses[:k], guesses[k-1].Logit
	}
	for id, logit := range logits {
		if logit > bar {
			guesses = append(guesses, Guess{ID: id, Logit: logit})
			if len(guesses) == 2*k {
				keepBest()
			}
		}
	}
	keepBest()
	return guesses
}
