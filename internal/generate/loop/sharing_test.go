package loop

import (
	"context"
	"slices"
	"testing"

	"github.com/infer/infer/internal/device/kv"
)

func unsalted(prompt []int, messages ...Range) Request {
	r := request(prompt, 12)
	r.Sharing = Sharing{Messages: messages}
	return r
}

// guessing has so many tokens of a secret right.
func guessing(secret []int, right int) []int {
	return append(slices.Clone(secret[:right]), slices.Repeat([]int{96}, len(secret)-right)...)
}

func TestAGuessLearnsNothingFinerThanAMessageOrAPage(t *testing.T) {
	secret := slices.Repeat([]int{1, 2, 3}, 100)
	for name, c := range map[string]struct {
		messages []Range
		// want is how many tokens are shared with a guess that has so many right.
		want map[int]int
	}{
		"plain":    {nil, map[int]int{20: 0, 127: 0, 128: 128, 255: 128, 299: 256, 300: 299}},
		"messages": {[]Range{{3, 40}, {45, 290}}, map[int]int{39: 0, 40: 40, 44: 44, 46: 45, 127: 45, 200: 128, 289: 256, 290: 290}},
	} {
		for right, want := range c.want {
			guess := guessing(secret, right)
			// A guess may claim any messages: it can end its own where it likes.
			for _, claimed := range [][]Range{nil, c.messages} {
				loop, decoder := newTestLoop(t, 100)
				generate(t, loop, unsalted(secret, c.messages...))
				before := decoder.tokens
				cached := generate(t, loop, unsalted(guess, claimed...))[0]
				if computed := decoder.tokens - before; cached != want || computed != len(guess)+11-want {
					t.Errorf("%s, with %d right: %d cached and %d computed, want %d cached", name, right, cached, computed, want)
				}
			}
		}
	}
}

func TestAGuessLearnsNothingFromARunningText(t *testing.T) {
	secret := slices.Repeat([]int{1, 2, 3}, 40)
	for _, right := range []int{10, 60, 119} {
		loop, decoder := newTestLoop(t, 100)
		passes := 0
		decoder.during = func(_ context.Context, _ []kv.Span) { passes++ }
		cached := generate(t, loop, unsalted(secret), unsalted(guessing(secret, right)))
		if cached[1] != 0 || passes != 12 {
			t.Errorf("with %d right: %d cached, in %d passes", right, cached[1], passes)
		}
	}
}

func answered(prompt []int, tokens int) []int {
	text := slices.Clone(prompt)
	for range tokens {
		sum := 0
		for _, token := range text {
			sum += token
		}
		text = append(text, sum%testVocabulary)
	}
	return text
}

func TestAnAnswerIsSharedWholeOrNotAtAll(t *testing.T) {
	prompt := slices.Repeat([]int{1, 2, 3}, 10)
	for right, want := range map[int]int{1: 30, 11: 30, 12: 41} {
		loop, _ := newTestLoop(t, 100)
		generate(t, loop, unsalted(prompt))
		cached := generate(t, loop, unsalted(append(answered(prompt, right), 96, 96)))[0]
		if cached != want {
			t.Errorf("with %d of the answer right, %d are cached, want %d", right, cached, want)
		}
	}
}

func TestAGuessThatWasSentFirstChangesNothing(t *testing.T) {
	secret := slices.Repeat([]int{1, 2, 3}, 20)
	loop, _ := newTestLoop(t, 100)
	planted := unsalted(secret[:30])
	planted.MaxTokens = 1
	generate(t, loop, planted)
	victim := generate(t, loop, unsalted(secret, Range{3, 55}))[0]
	again := generate(t, loop, planted)[0]
	if victim != 0 || again != 29 {
		t.Errorf("the secret had %d tokens cached, and then the guess %d", victim, again)
	}
}
