package tokenizer

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The root package holds windows to transformers' pipelines.

func mustReadAll(t *testing.T, tokenizer *Tokenizer, text string) Passage {
	t.Helper()
	p, err := tokenizer.ReadAll(t.Context(), text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWindowsOverlapAndStopAtTheEnd(t *testing.T) {
	for _, c := range []struct {
		text    string
		overlap int
		left    bool
		want    string
	}{
		{"", 9, false, ""},
		{"abcd", 9, false, "abcd"},
		{"abcdefgh", 0, false, "abcd efgh"},
		{"abcdefgh", 1, false, "abcd defg gh"},
		{"abcdefgh", 1, true, "efgh bcde ab"},
		{"abcdef", 3, false, "abcd bcde cdef"},
	} {
		tokenizer := EncoderBytes()
		tokenizer.settings.truncatesLeft = c.left
		var got []string
		frame := tokenizer.After(mustReadAll(t, tokenizer, "Q?"), 9)
		for w := range frame.Windows(mustReadAll(t, tokenizer, c.text), c.overlap) {
			part := ""
			for _, at := range w.Tokens {
				part += c.text[at.Start:at.End]
			}
			whole := tokenizer.Decode(w.IDs, false)
			if whole != "[CLS]Q?[SEP]"+part+"[SEP]" || w.First != 4 {
				t.Errorf("%+v: the window %q has the spans of %q, from %d", c, whole, part, w.First)
			}
			got = append(got, part)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWindowsOfWholeWordsHoldEveryWordThatFitsTheOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		tokenizer := EncoderBytes() // only an added token ends a word
		tokenizer.settings.truncatesLeft = random.IntN(2) == 0
		frame := tokenizer.Alone(3 + random.IntN(12))
		frame.WholeWords = true
		overlap, text, words := frame.Room/2, "", map[Span]bool{}
		for range random.IntN(12) {
			word := strings.Repeat("a", min(1+random.IntN(frame.Room), max(overlap, 1)))
			words[Span{len(text), len(text) + len(word)}] = true
			text += word + "[MASK]"
			words[Span{len(text) - len("[MASK]"), len(text)}] = true
		}
		seen := map[Span]bool{}
		for w := range frame.Windows(mustReadAll(t, tokenizer, text), overlap) {
			for _, word := range w.Words {
				seen[word] = true
			}
		}
		if !maps.Equal(seen, words) {
			t.Fatalf("%q in a room of %d has the words %v", text, frame.Room, seen)
		}
	}
}

func TestAWordEndsWithItsWindow(t *testing.T) {
	tokenizer := EncoderBytes() // only an added token ends a word
	var got []Span
	for w := range tokenizer.Alone(6).Windows(mustReadAll(t, tokenizer, "ab[MASK]cde"), 0) {
		got = append(got, w.Words...)
	}
	if !slices.Equal(got, []Span{{0, 2}, {0, 2}, {2, 8}, {8, 9}, {9, 11}, {9, 11}}) {
		t.Error(got)
	}
}

func TestAPassageThatFitsIsOneUsualEncoding(t *testing.T) {
	const text = "  Café 北京 \xff👍🏽 there, [SEP] or </s> too"
	for _, name := range smallNames(t) {
		tokenizer := mustLoad(t, smallDir(name))
		want, err := tokenizer.EncodeInput(t.Context(), Input{Text: text, Offsets: true})
		got := slices.Collect(tokenizer.Alone(1000).Windows(mustReadAll(t, tokenizer, text), 0))[0]
		if err != nil || !slices.Equal(got.IDs, want.IDs) || !slices.Equal(got.Tokens, want.Offsets[got.First:][:len(got.Tokens)]) {
			t.Errorf("%s: got %v, want %v, %v", name, got, want, err)
		}
	}
}

func TestReadAllHearsCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := EncoderBytes().ReadAll(ctx, "a")
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
