//go:build models

package chat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/infer/infer/internal/tokenizer"
)

// promptCase is a text, or else a conversation.
type promptCase struct {
	Text     string
	Messages []Message
	Refused  bool // by the template
	IDs      []int
	Plain    string
}

// TestAnyTokenizer holds the folders of a path list to what scripts/prompt_reference.py wrote for them.
func TestAnyTokenizer(t *testing.T) {
	dirs := filepath.SplitList(os.Getenv("INFER_TEST_TOKENIZERS"))
	if len(dirs) == 0 {
		t.Skip("set INFER_TEST_TOKENIZERS and INFER_TEST_REFERENCE")
	}
	content, err := os.ReadFile(os.Getenv("INFER_TEST_REFERENCE"))
	if err != nil {
		t.Fatal(err)
	}
	var reference map[string][]promptCase
	err = json.Unmarshal(content, &reference)
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range dirs {
		name := filepath.Base(dir)
		t.Run(name, func(t *testing.T) { checkPrompts(t, dir, reference[name]) })
	}
}

func checkPrompts(t *testing.T, dir string, cases []promptCase) {
	if len(cases) == 0 {
		t.Fatal("the reference has no cases for this folder")
	}
	vocabulary, err := tokenizer.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	template, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		prompt, isRaw := c.Text, c.Messages == nil
		if !isRaw {
			prompt, err = template.Render(Conversation{Messages: c.Messages})
			if (err != nil) != c.Refused {
				t.Errorf("%+q: got the error %v", c.Messages, err)
			}
			if err != nil {
				continue
			}
		}
		ids, err := vocabulary.Encode(prompt, isRaw)
		if err != nil || !slices.Equal(ids, c.IDs) {
			t.Errorf("%+q:\n got %v, %v\nwant %v", prompt, ids, err, c.IDs)
		}
		plain := vocabulary.Decode(c.IDs, true)
		if plain != c.Plain {
			t.Errorf("decoded %+q, want %+q", plain, c.Plain)
		}
	}
	t.Logf("%d texts and conversations", len(cases))
}
