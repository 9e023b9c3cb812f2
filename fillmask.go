package infer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/infer/infer/internal/load/network"
)

// anyMask stands for the mask token of every model.
const anyMask = "[MASK]"

// Filling is the likeliest tokens for a text's masks.
type Filling struct {
	// Masks has a list for each mask, best first.
	Masks [][]Guess
	// Tokens and Truncated are as in an [Embedding].
	Tokens    int
	Truncated bool
}

// Guess is a token that could stand at a mask. Its Score is a probability.
type Guess struct {
	ID    int     `json:"id"`
	Token string  `json:"token"`
	Score float32 `json:"score"`
	Logit float32 `json:"logit"`
}

// FillMask returns the topK likeliest tokens for each mask, which is written [MASK] or as the model's own mask token.
// Each input needs a mask, and one beyond the model's context is an ErrTooLong.
func (m *Model) FillMask(ctx context.Context, topK int, inputs ...Input) ([]Filling, error) {
	if topK < 1 {
		return nil, invalid(fmt.Errorf("top-k must be at least 1, not %d", topK))
	}
	texts, err := m.encodeAll(ctx, TaskFillMask, inputs, m.encodeMasked)
	if err != nil {
		return nil, err
	}
	results := make([]Filling, len(texts))
	err = m.forward(ctx, network.MaskLogits, texts, func(i int, logits []float32) {
		guesses, score := bestGuesses(logits, min(topK, len(logits))), network.Softmax.Scorer(logits)
		for j, guess := range guesses {
			guesses[j].Token, guesses[j].Score = m.tokenizer.inner.Decode([]int{guess.ID}, false), score(guess.Logit)
		}
		results[i] = Filling{append(results[i].Masks, guesses), len(texts[i].Tokens), texts[i].truncated}
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (m *Model) encodeMasked(ctx context.Context, input Input) (encoded, error) {
	if m.info.MaskToken == "" {
		return encoded{}, fmt.Errorf("the tokenizer of %s has no mask token: name it as mask_token in tokenizer_config.json", m.info.Name)
	}
	input.Text = strings.ReplaceAll(input.Text, anyMask, m.info.MaskToken)
	written := strings.Count(input.Text, m.info.MaskToken)
	if input.Pair != nil {
		input.Pair = new(strings.ReplaceAll(*input.Pair, anyMask, m.info.MaskToken))
		written += strings.Count(*input.Pair, m.info.MaskToken)
	}
	text, err := m.encode(ctx, input)
	for place, token := range text.Tokens {
		if token == m.mask {
			text.Masks = append(text.Masks, place)
		}
	}
	switch {
	case err != nil:
	case text.truncated && len(text.Masks) < written:
		err = tooLong(fmt.Errorf("a mask lies beyond the %d tokens that %s takes: shorten the text", m.info.Context, m.info.Name))
	case text.Masks == nil:
		err = invalid(fmt.Errorf("the text has no mask: write %s where a word should go", anyMask))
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
			if guesses = append(guesses, Guess{ID: id, Logit: logit}); len(guesses) == 2*k {
				keepBest()
			}
		}
	}
	keepBest()
	return guesses
}
