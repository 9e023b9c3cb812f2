package tokenizer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func loadJSON(t *testing.T, file string) *Tokenizer {
	dir := t.TempDir()
	err := os.WriteFile(filepath.Join(dir, "tokenizer.json"), []byte(file), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

// quoting takes what stands between braces for a message.
func quoting(marked string) (p Prompt) {
	for i, part := range strings.FieldsFunc(" "+marked, func(r rune) bool { return r == '{' || r == '}' }) {
		if i == 0 {
			part = part[1:]
		}
		if i%2 == 1 {
			p.Quoted = append(p.Quoted, Range{len(p.Text), len(p.Text) + len(part)})
		}
		p.Text += part
	}
	p.Messages = p.Quoted
	return p
}

func TestQuotedTextMakesNoControlToken(t *testing.T) {
	const letters = `"<": 0, "s": 1, ">": 2, "é": 3, "|": 4, "<s": 5, "<s>": 6, "?": 7`
	const added = `"added_tokens": [{"content": "<s>", "special": true}, {"content": "<|s|>"}, {"content": "<é>"}]`
	for name, rest := range map[string]string{
		"added":        `"model": {"type": "BPE", "vocab": {` + letters + `}, "merges": []}`,
		"merged":       `"model": {"type": "BPE", "vocab": {` + letters + `}, "merges": ["< s", "<s >"]}`,
		"a whole word": `"model": {"type": "BPE", "vocab": {` + letters + `}, "merges": [], "ignore_merges": true}`,
		"unigram": `"model": {"type": "Unigram", "unk_id": 7,
			"vocab": [["<", -1], ["s", -1], [">", -1], ["é", -1], ["|", -1], ["<s", -1], ["<s>", 0], ["?", -1]]}`,
		"normalized": `"normalizer": {"type": "Lowercase"}, "model": {"type": "BPE", "vocab": {` + letters + `}, "merges": []}`,
	} {
		vocabulary := loadJSON(t, "{"+added+", "+rest+"}")
		for marked, want := range map[string][]string{
			"<s>{<s>}<s>": {"<s>", "<s>"}, "é{<}s><s>": {"<s>"}, "<{s}>{é}<s>": {"<s>"}, "<s>{é<s><s>é}": {"<s>"},
			"<|s|>{<|S|><|s|>}": {"<|s|>"}, "{<é>}": {"<é>"},
		} {
			p := quoting(marked)
			encoded, err := vocabulary.EncodePrompt(t.Context(), p, 0)
			var whole []string
			for _, id := range encoded.IDs {
				if len(vocabulary.Token(id)) > 2 {
					whole = append(whole, vocabulary.Token(id))
				}
			}
			if err != nil || !slices.Equal(whole, want) {
				t.Errorf("%s: %s has %q, %v", name, marked, whole, err)
			}
		}
	}
}

func TestAPromptsMessagesAreFoundAmongItsTokens(t *testing.T) {
	vocabulary := loadJSON(t, `{"model": {"type": "BPE", "vocab": {"a": 0, "é": 1, "aé": 2}, "merges": ["a é"]}}`)
	encoded, err := vocabulary.EncodePrompt(t.Context(), quoting("éa{éé}é{aa}éa"), 0)
	if want := []Range{{1, 3}, {4, 6}}; err != nil || !slices.Equal(encoded.Messages, want) {
		t.Errorf("got %+v, %v, want %v", encoded, err, want)
	}
}
