package tokenizer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// testInput and expectation are rows of the files that scripts/fixtures/tokenizer_fixtures.py writes.
type testInput struct {
	Text      string
	Pair      *string
	MaxTokens int
}

type expectation struct {
	IDs, Special, Offsets, Dropped []int
	TypeIDs                        string
	Decoded, Plain, Backwards      string
}

func readRows[T any](t testing.TB, path string) []T {
	t.Helper()
	var rows []T
	if err := json.Unmarshal([]byte(readFile(t, path)), &rows); err != nil || len(rows) == 0 {
		t.Fatalf("%s: %d rows, %v", path, len(rows), err)
	}
	return rows
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func smallDir(name string) string { return filepath.Join("testdata", "small", name) }

func smallNames(t testing.TB) (names []string) {
	entries, err := os.ReadDir(smallDir(""))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func mustLoad(t testing.TB, dir string) *Tokenizer {
	t.Helper()
	tokenizer, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

func TestSmallTokenizersEqualPython(t *testing.T) {
	for _, name := range smallNames(t) {
		t.Run(name, func(t *testing.T) {
			checkAgainstPython(t, mustLoad(t, smallDir(name)), filepath.Join(smallDir(name), "expected.json"))
		})
	}
}

func checkAgainstPython(t *testing.T, tokenizer *Tokenizer, expectedPath string) {
	inputs, expected := readRows[testInput](t, "testdata/inputs.json"), readRows[expectation](t, expectedPath)
	if len(inputs) != len(expected) {
		t.Fatalf("%d inputs for %d expectations", len(inputs), len(expected))
	}
	for i, given := range inputs {
		checkInput(t, tokenizer, given, expected[i])
	}
}

func checkInput(t *testing.T, tokenizer *Tokenizer, given testInput, want expectation) {
	in := Input{Text: given.Text, MaxTokens: given.MaxTokens, Offsets: true}
	if given.Pair != nil {
		in.Pair, in.HasPair = *given.Pair, true
	}
	equal := func(what string, got, want []int, err error) {
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s of %+q:\n got %v, %v\nwant %v", what, in.Text, got, err, want)
		}
	}
	sameText := func(what, got, want string) {
		if got != want {
			t.Errorf("%s of %+q:\n got %+q\nwant %+q", what, in.Text, got, want)
		}
	}

	encoding, err := tokenizer.EncodeInput(t.Context(), in)
	var offsets, special, ordinary []int
	var typeIDs strings.Builder
	for i, id := range encoding.IDs {
		offsets = append(offsets, encoding.Offsets[i].Start, encoding.Offsets[i].End)
		fmt.Fprint(&typeIDs, encoding.TypeIDs[i])
		if encoding.Special[i] {
			special = append(special, i)
		} else {
			ordinary = append(ordinary, id)
		}
	}
	equal("ids", encoding.IDs, want.IDs, err)
	equal("offsets", offsets, want.Offsets, nil)
	equal("special positions", special, want.Special, nil)
	equal("dropped ids", encoding.Dropped, want.Dropped, nil)
	sameText("type ids", typeIDs.String(), want.TypeIDs)
	if !in.HasPair && in.MaxTokens == 0 {
		ids, err := tokenizer.Encode(in.Text, true)
		equal("Encode", ids, want.IDs, err)
		ids, err = tokenizer.Encode(in.Text, false)
		equal("Encode without special tokens", ids, ordinary, err)
	}

	backwards := slices.Clone(want.IDs)
	slices.Reverse(backwards)
	sameText("Decode", tokenizer.Decode(want.IDs, false), want.Decoded)
	sameText("Decode without special tokens", tokenizer.Decode(want.IDs, true), want.Plain)
	sameText("Decode backwards", tokenizer.Decode(backwards[:min(12, len(backwards))], true), want.Backwards)
	stream := streamed(t, tokenizer.NewStream(false), want.IDs)
	if tokenizer.settings.closesUpPunctuation {
		stream = closeUpPunctuation(stream)
	}
	sameText("Stream", stream, want.Plain)
}

func streamed(t *testing.T, stream *Stream, ids []int) string {
	var out strings.Builder
	for _, id := range ids {
		part := stream.Next(id)
		if !utf8.ValidString(part) {
			t.Errorf("id %d of %v streams %+q", id, ids, part)
		}
		out.WriteString(part)
	}
	return out.String() + stream.Flush()
}
