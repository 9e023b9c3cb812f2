package chat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	config        = "tokenizer_config.json"
	tokensMap     = "special_tokens_map.json"
	jinjaFile     = "chat_template.jinja"
	processorFile = "chat_template.json"
)

type files map[string]string

func (f files) load(t *testing.T) (*Template, error) {
	dir := t.TempDir()
	for name, content := range f {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(dir)
}

func TestLoadFindsTheTemplateAndItsTokens(t *testing.T) {
	for want, folder := range map[string]files{
		"string <s>":  {config: `{"chat_template": "string {{ bos_token }}", "bos_token": "<s>", "pad_token": null}`},
		"object </s>": {config: `{"chat_template": "object {{ eos_token }}", "eos_token": {"content": "</s>"}}`},
		"named":       {config: `{"chat_template": [{"name": "rag", "template": "no"}, {"name": "default", "template": "named"}]}`},
		"file wins":   {config: `{"chat_template": "no"}`, jinjaFile: "file wins\n"},
		"processor":   {config: `{"chat_template": null}`, processorFile: `{"chat_template": "processor"}`},
		"config wins": {config: `{"chat_template": "config wins"}`, processorFile: `{"chat_template": "no"}`},
		"BOM\nCRLF":   {jinjaFile: "\ufeff{% if true %}\r\nBOM\r\nCRLF{% endif %}\r\n"},
		"map":         {config: `{"bos_token": "no"}`, tokensMap: `{"bos_token": "map"}`, jinjaFile: "{{ bos_token }}"},
		"new config": {
			config:    `{"bos_token": "new config", "added_tokens_decoder": {}}`,
			tokensMap: `{"bos_token": "no"}`, jinjaFile: "{{ bos_token }}",
		},
	} {
		template, err := folder.load(t)
		if err != nil {
			t.Fatalf("%q: %v", want, err)
		}
		got, err := template.run(nil)
		if got.String() != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestBaseModelsHaveNoTemplate(t *testing.T) {
	for _, folder := range []files{{}, {config: `{"bos_token": "<s>"}`}, {config: `{"chat_template": null}`}} {
		if template, err := folder.load(t); template != nil || err != nil {
			t.Errorf("%v: got %v, %v", folder, template, err)
		}
	}
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	for want, folder := range map[string]files{
		"tokenizer_config.json is not": {config: `{"chat_template": `},
		`named "default"`:              {config: `{"chat_template": [{"name": "rag", "template": "x"}]}`},
		"chat_template.json is not":    {processorFile: `{"chat_template": `},
		"Git LFS":                      {jinjaFile: "version https://git-lfs.github.com/spec/v1"},
		"not UTF-8":                    {jinjaFile: "\xff\xfeh\x00i\x00"},
		"chat_template.jinja cannot be used (line 1": {jinjaFile: "{% endif %}"},
	} {
		if _, err := folder.load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
