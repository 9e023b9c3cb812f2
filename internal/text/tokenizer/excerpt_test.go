package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// longTexts are of about a size in bytes. Most are one word to most tokenizers.
func longTexts(size int) map[string]string {
	repeat := func(s string) string { return strings.Repeat(s, size/len(s)) }
	return map[string]string{
		"prose":       repeat("The quick brown fox, 1234 naïve 狐狸.\n"),
		"letters":     repeat("a") + "b",
		"accents":     "a" + repeat("\u0301\u0316") + "\u0328 fox",
		"emoji":       repeat("😀"),
		"spaces":      "the" + repeat(" ") + "fox",
		"lines":       "the" + repeat("\n") + "fox",
		"stripped":    "the" + repeat(" ") + "<mask> fox",
		"controls":    repeat("\x04") + "the fox",
		"added":       repeat("[SEP]</s><|im_end|>"),
		"broken UTF8": repeat("\x80"),
	}
}

// cutAfterReadingAll is EncodeInput without its excerpts.
func cutAfterReadingAll(t *testing.T, tokenizer *Tokenizer, in Input) Encoding {
	var texts [2]sequence
	for i, text := range []string{in.Text, in.Pair} {
		var err error
		texts[i], err = tokenizer.read(t.Context(), text, need{offsets: true})
		if err != nil {
			t.Fatal(err)
		}
	}
	template := tokenizer.layout.single
	if in.HasPair {
		template = tokenizer.layout.pair
	}
	dropped := tokenizer.truncate(&texts, in.MaxTokens-template.specialCount())
	encoding := template.fill(texts, true)
	encoding.Dropped = dropped
	return encoding
}

func checkCut(t *testing.T, what string, tokenizer *Tokenizer, in Input) {
	got, err := tokenizer.EncodeInput(t.Context(), in)
	want := cutAfterReadingAll(t, tokenizer, in)
	if err != nil || !slices.Equal(got.IDs, want.IDs) || !slices.Equal(got.Offsets, want.Offsets) {
		t.Errorf("%s: got %v at %v (%v), want %v at %v", what, got.IDs, got.Offsets, err, want.IDs, want.Offsets)
	}
	if got.Partial != (len(got.Dropped) < len(want.Dropped)) {
		t.Errorf("%s: dropped %d of %d ids, and Partial is %v", what, len(got.Dropped), len(want.Dropped), got.Partial)
	}
}

func TestExcerptsGiveTheTokensOfTheWholeText(t *testing.T) {
	for _, name := range []string{"bert", "roberta", "xlm_roberta", "qwen", "tinyllama", "gemma", "o200k", "deberta"} {
		tokenizer := mustLoad(t, smallDir(name))
		for kind, text := range longTexts(shortestExcerpt + 1001) {
			checkCut(t, name+", "+kind, tokenizer, Input{Text: text, MaxTokens: 20, Offsets: true})
		}
	}
}

func TestTheLongerOfTwoLongTextsGetsTheOddToken(t *testing.T) {
	tokenizer := mustLoad(t, smallDir("bert"))
	// Their excerpts would rank them the other way round.
	sparse, dense := strings.Repeat("fox     ", 40_000), strings.Repeat("a ", 35_000)
	checkCut(t, "longer first", tokenizer, Input{Text: sparse, Pair: dense, HasPair: true, MaxTokens: 20, Offsets: true})
	checkCut(t, "shorter first", tokenizer, Input{Text: dense, Pair: sparse, HasPair: true, MaxTokens: 20, Offsets: true})
}

func TestAnOverlongPromptIsReadOnlyInPart(t *testing.T) {
	texts := longTexts(4 << 20)
	for _, name := range []string{"smollm2", "qwen", "tekken", "tinyllama"} {
		tokenizer := mustLoad(t, smallDir(name))
		for _, kind := range []string{"prose", "accents", "emoji", "spaces"} {
			ids, partial, err := tokenizer.EncodeUpTo(t.Context(), texts[kind], true, 512)
			if err != nil || !partial || len(ids) <= 512 || len(ids) > 1<<18 {
				t.Errorf("%s, %s: %d ids, partial: %v, %v", name, kind, len(ids), partial, err)
			}
		}
	}
}

func TestALongPromptOfFewTokensIsReadWhole(t *testing.T) {
	tokenizer := mustLoad(t, smallDir("smollm2"))
	ids, partial, err := tokenizer.EncodeUpTo(t.Context(), longTexts(8 * shortestExcerpt)["controls"], false, 512)
	if got := tokenizer.Decode(ids, true); err != nil || partial || got != "the fox" {
		t.Errorf("got %q, partial: %v, %v", got, partial, err)
	}
}

// fuse is a context that is cancelled once it has been asked a number of times.
type fuse struct {
	context.Context
	left int
}

func (f *fuse) Err() error {
	f.left--
	if f.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellationIsHeardInsideAWord(t *testing.T) {
	word := strings.Repeat("a", 1<<18)
	for _, name := range []string{"smollm2", "xlm_roberta"} {
		tokenizer := mustLoad(t, smallDir(name))
		// Outside the word, it is asked only after normalizing and after the word.
		_, _, err := tokenizer.EncodeUpTo(&fuse{t.Context(), 3}, word, false, 0)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
		if got := tokenizer.Decode(mustEncode(t, tokenizer, "aaaa"), true); got != "aaaa" {
			t.Errorf("%s: the next text reads %q", name, got)
		}
	}
}

func BenchmarkOverlongText(b *testing.B) {
	texts := longTexts(4 << 20)
	for _, kind := range []string{"prose", "letters", "accents", "emoji", "spaces"} {
		for _, name := range []string{"smollm2", "qwen", "tinyllama"} {
			tokenizer := mustLoad(b, smallDir(name))
			b.Run(fmt.Sprintf("refuse/%s/%s", name, kind), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					_, _, _ = tokenizer.EncodeUpTo(b.Context(), texts[kind], true, 4096)
				}
			})
		}
		for _, name := range []string{"bert", "roberta", "xlm_roberta"} {
			tokenizer := mustLoad(b, smallDir(name))
			b.Run(fmt.Sprintf("cut/%s/%s", name, kind), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					_, _ = tokenizer.EncodeInput(b.Context(), Input{Text: texts[kind], MaxTokens: 512})
				}
			})
		}
	}
}
