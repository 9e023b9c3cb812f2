package tokenizer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

func mustEncode(t testing.TB, tokenizer *Tokenizer, text string) []int {
	t.Helper()
	ids, err := tokenizer.Encode(text, false)
	if err != nil {
		t.Fatal(err)
	}
	return ids
}

func TestInvalidBytesReadAsReplacementCharacters(t *testing.T) {
	for _, name := range smallNames(t) {
		tokenizer := mustLoad(t, smallDir(name))
		got, err := tokenizer.EncodeInput(t.Context(), Input{Text: "a\xff\xe4\xbd fox\xc3", Offsets: true})
		want, _ := tokenizer.EncodeInput(t.Context(), Input{Text: "a\ufffd\ufffd\ufffd fox\ufffd", Offsets: true})
		if err != nil || !slices.Equal(got.IDs, want.IDs) || !slices.Equal(got.Offsets, want.Offsets) {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, want)
		}
	}
}

func TestBytesWithoutATokenAreDropped(t *testing.T) {
	tokenizer := mustLoad(t, smallDir("smollm2"))
	if got := tokenizer.Decode(mustEncode(t, tokenizer, "a\x04b\x05"), false); got != "ab\x05" {
		t.Errorf("got %q", got)
	}
}

// A quadratic step would take hours here. BenchmarkLongWord measures the growth.
func TestOneWordOfAMegabyte(t *testing.T) {
	size := 1 << 20
	if testing.Short() {
		size = 1 << 14
	}
	word := strings.Repeat("aaaaabab", size/8)
	for _, name := range []string{"smollm2", "llama3", "tekken", "tinyllama", "xlm_roberta"} {
		tokenizer := mustLoad(t, smallDir(name))
		if got := tokenizer.Decode(mustEncode(t, tokenizer, word), false); got != word {
			t.Errorf("%s: decodes to %d bytes, %.20q", name, len(got), got)
		}
	}
	bert := mustLoad(t, smallDir("bert"))
	if got := bert.Decode(mustEncode(t, bert, word), false); got != "[UNK]" {
		t.Errorf("bert: decodes to %.20q", got)
	}
}

func TestLimitsOnInput(t *testing.T) {
	tokenizer := mustLoad(t, smallDir("bert"))
	for want, in := range map[string]Input{
		"limit of 16 MiB":      {HasPair: true, Pair: strings.Repeat("a", MaxTextBytes+1)},
		"the 3 special tokens": {HasPair: true, MaxTokens: 2},
	} {
		if _, err := tokenizer.EncodeInput(t.Context(), in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEncodesConcurrently(t *testing.T) {
	inputs := readRows[testInput](t, "testdata/inputs.json")
	for _, name := range []string{"tekken", "bert", "xlm_roberta"} {
		tokenizer := mustLoad(t, smallDir(name))
		expected := readRows[expectation](t, smallDir(name)+"/expected.json")
		var group sync.WaitGroup
		for i, given := range inputs {
			group.Go(func() { checkInput(t, tokenizer, given, expected[i]) })
		}
		group.Wait()
	}
}

func TestWordCacheIsBounded(t *testing.T) {
	tokenizer := mustLoad(t, smallDir("bert"))
	e := newEncoder(tokenizer)
	for i := range maxCachedWords + 10 {
		e.tokensOf(fmt.Sprint(i))
	}
	if len(e.cache) != 10 {
		t.Errorf("%d words are cached", len(e.cache))
	}
}

func TestWordScannersEqualTheirPatterns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("   \t\r\n\u00a0\u2028''sStTrRevmlLdé你12²٣.!_\u0301😀")
	matches := func(p pattern, s string) (bounds []int) {
		if err := p(s, func(start, end int) { bounds = append(bounds, start, end) }); err != nil {
			t.Fatal(err)
		}
		return bounds
	}
	for _, expression := range []string{gpt2Pattern, llama3Pattern, qwen2Pattern} {
		regex, err := regexPattern(expression)
		if err != nil {
			t.Fatal(err)
		}
		for range 3000 {
			runes := make([]rune, random.IntN(16))
			for i := range runes {
				runes[i] = alphabet[random.IntN(len(alphabet))]
			}
			got, want := matches(wordScanners[expression].findAll, string(runes)), matches(regex, string(runes))
			if !slices.Equal(got, want) {
				t.Fatalf("%s on %+q: got %v, want %v", expression, string(runes), got, want)
			}
		}
	}
}

func TestTokenAndIDAreInverses(t *testing.T) {
	for _, name := range smallNames(t) {
		tokenizer := mustLoad(t, smallDir(name))
		for id := range tokenizer.Size() {
			if got, ok := tokenizer.ID(tokenizer.Token(id)); !ok || got != id {
				t.Errorf("%s: id %d comes back as %d, %v", name, id, got, ok)
			}
		}
		outside := []int{-1, tokenizer.Size()}
		if got := tokenizer.Decode(outside, false) + tokenizer.Piece(-1) + streamed(t, tokenizer.NewStream(true), outside); got != "" {
			t.Errorf("%s: ids outside the vocabulary read as %q", name, got)
		}
	}
}

func TestPieceReadsAsInMidSequence(t *testing.T) {
	for _, c := range []struct{ name, token, want string }{
		{"tinyllama", "▁", " "}, {"tinyllama", "<0xE4>", "\xe4"}, {"tinyllama", "</s>", "</s>"},
		{"smollm2", "Ġ", " "}, {"smollm2", "ä", "\xe4"}, {"smollm2", "<|im_end|>", "<|im_end|>"},
		{"bert", "fox", " fox"}, {"bert", "##x", "x"}, {"xlm_roberta", "▁", " "},
	} {
		tokenizer := mustLoad(t, smallDir(c.name))
		if id, ok := tokenizer.ID(c.token); !ok || tokenizer.Piece(id) != c.want {
			t.Errorf("%s: %q reads as %q, want %q", c.name, c.token, tokenizer.Piece(id), c.want)
		}
	}
}

func TestStreamHoldsBackHalfCharacters(t *testing.T) {
	for _, name := range []string{"smollm2", "tinyllama"} {
		tokenizer := mustLoad(t, smallDir(name))
		ids := mustEncode(t, tokenizer, "🫠")
		bytes := ids[len(ids)-4:]
		stream := tokenizer.NewStream(false)
		var parts []string
		for _, id := range slices.Concat(bytes, bytes[:2]) {
			parts = append(parts, stream.Next(id))
		}
		parts = append(parts, stream.Flush(), stream.Flush())
		if want := []string{"", "", "", "🫠", "", "", "\ufffd", ""}; !slices.Equal(parts, want) {
			t.Errorf("%s: got %q, want %q", name, parts, want)
		}
	}
}

func TestStreamKeepsTheLeadingSpaceOfAContinuation(t *testing.T) {
	for _, name := range []string{"tinyllama", "mistral", "xlm_roberta", "bert"} {
		tokenizer := mustLoad(t, smallDir(name))
		if got := streamed(t, tokenizer.NewStream(true), mustEncode(t, tokenizer, "the fox")); got != " the fox" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestBytesTokenizer(t *testing.T) {
	tokenizer := Bytes()
	got, err := tokenizer.EncodeInput(t.Context(), Input{Text: "é ", Pair: "abc", HasPair: true, MaxTokens: 5})
	if err != nil || !slices.Equal(got.IDs, []int{0xc3, 0xa9, 'a', 'b', 'c'}) {
		t.Errorf("got %v, %v", got, err)
	}
	if got := tokenizer.Decode([]int{0xc3, 0xa9, '\n', 260, 31999}, true); got != "é\nat" {
		t.Errorf("got %q", got)
	}
}

func benchmarkEncode(b *testing.B, tokenizer *Tokenizer, text string) {
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		mustEncode(b, tokenizer, text)
	}
}

func BenchmarkLongWord(b *testing.B) {
	for _, name := range []string{"smollm2", "tekken", "tinyllama", "bert", "xlm_roberta"} {
		tokenizer := mustLoad(b, smallDir(name))
		for _, size := range []int{1 << 16, 1 << 20} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				benchmarkEncode(b, tokenizer, strings.Repeat("aaaaabab", size/8))
			})
		}
	}
}

func TestEncoderBytesAddsBERTsSpecialTokens(t *testing.T) {
	ids, err := EncoderBytes().Encode("a[MASK]", true)
	if want := []int{256, 'a', 258, 257}; err != nil || !slices.Equal(ids, want) {
		t.Errorf("got %v, %v, want %v", ids, err, want)
	}
}
