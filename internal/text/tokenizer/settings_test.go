package tokenizer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// lesson is a row of the file that scripts/fixtures/settings_fixtures.py writes.
type lesson struct {
	Name, Tokenizer string
	Files           map[string]json.RawMessage
	Texts           []struct {
		Text, Plain  string
		IDs, Offsets []int
	}
	Pair, Cut []int
	EndToken  *int
}

func (l lesson) load(t *testing.T) *Tokenizer {
	folder := files{}
	for name, content := range l.Files {
		folder[name] = string(content)
	}
	dir := folder.write(t)
	err := os.CopyFS(dir, os.DirFS(smallDir(l.Tokenizer)))
	if err != nil {
		t.Fatal(err)
	}
	return mustLoad(t, dir)
}

func TestSettingsEqualTransformers(t *testing.T) {
	for _, l := range readRows[lesson](t, "testdata/settings.json") {
		t.Run(l.Name, l.check)
	}
}

func (l lesson) check(t *testing.T) {
	tokenizer := l.load(t)
	for _, want := range l.Texts {
		got, err := tokenizer.EncodeInput(t.Context(), Input{Text: want.Text, Offsets: true})
		var offsets []int
		for _, span := range got.Offsets {
			offsets = append(offsets, span.Start, span.End)
		}
		if err != nil || !slices.Equal(got.IDs, want.IDs) || !slices.Equal(offsets, want.Offsets) {
			t.Errorf("%+q:\n got %v at %v, %v\nwant %v at %v", want.Text, got.IDs, offsets, err, want.IDs, want.Offsets)
		}
		plain := tokenizer.Decode(want.IDs, true)
		if plain != want.Plain {
			t.Errorf("decoded %+q, want %+q", plain, want.Plain)
		}
	}
	pair, err := tokenizer.EncodeInput(t.Context(), Input{Text: "the", Pair: "fox", HasPair: true})
	if err != nil || !slices.Equal(pair.IDs, l.Pair) {
		t.Errorf("the pair is %v, %v, want %v", pair.IDs, err, l.Pair)
	}
	end, hasEnd := tokenizer.EndToken()
	if hasEnd != (l.EndToken != nil) || hasEnd && end != *l.EndToken {
		t.Errorf("the end token is %d, %t", end, hasEnd)
	}
	const long = "the quick brown fox jumps over the lazy dog"
	cut, err := tokenizer.EncodeInput(t.Context(), Input{Text: long, Pair: long, HasPair: true, MaxTokens: 9})
	if err != nil || !slices.Equal(cut.IDs, l.Cut) {
		t.Errorf("the cut pair is %v, %v, want %v", cut.IDs, err, l.Cut)
	}
}

func FuzzSettings(f *testing.F) {
	for _, l := range readRows[lesson](f, "testdata/settings.json") {
		f.Add(string(l.Files["tokenizer_config.json"]), string(l.Files["special_tokens_map.json"]), l.Tokenizer)
	}
	f.Fuzz(func(t *testing.T, config, tokensMap, small string) {
		if !slices.Contains(smallNames(t), small) {
			return
		}
		folder := files{"tokenizer_config.json": config}
		if tokensMap != "" {
			folder["special_tokens_map.json"] = tokensMap
		}
		dir := folder.write(t)
		err := os.CopyFS(dir, os.DirFS(smallDir(small)))
		if err != nil {
			return // it has settings of its own
		}
		tokenizer, err := Load(dir)
		if err != nil {
			return
		}
		ids, _ := tokenizer.Encode(" a</s> <x>"+config, true)
		if slices.ContainsFunc(ids, func(id int) bool { return tokenizer.Token(id) == "" }) {
			t.Errorf("%v has an id outside the vocabulary", ids)
		}
	})
}

func TestTheLimitAndTheMaskComeFromTheSettings(t *testing.T) {
	for content, want := range map[string]string{
		`{"max_len": 512, "mask_token": "<m>"}`:                                       "512 <m>",
		`{"max_len": 512, "model_max_length": 128, "mask_token": {"content": "<m>"}}`: "128 <m>",
		`{"model_max_length": 1e30, "mask_token": null}`:                              "2147483647 ",
	} {
		dir := t.TempDir()
		err := os.WriteFile(filepath.Join(dir, "tokenizer_config.json"), []byte(content), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		settings, err := ReadSettings(dir)
		if err != nil || fmt.Sprint(settings.MaxTokens(), " ", settings.NamedTokens()["mask_token"]) != want {
			t.Errorf("%s: %+v, %v", content, settings, err)
		}
	}
}
