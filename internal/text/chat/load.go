package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"unicode/utf8"

	"github.com/infer/infer/internal/load/modelfile"
	"github.com/infer/infer/internal/text/tokenizer"
)

// Load reads a model folder's chat template. It returns nil and no error for a base model, which has none.
func Load(dir string) (*Template, error) {
	settings, err := tokenizer.ReadSettings(dir)
	if err != nil {
		return nil, err
	}
	source, path, err := readSource(dir, settings)
	if err != nil {
		return nil, err
	}
	return Parse(path, source, settings.NamedTokens())
}

// Parse is Load for the template in a file at path, with the spellings of tokens such as "eos_token".
func Parse(path string, source []byte, specialTokens map[string]string) (*Template, error) {
	if len(source) == 0 {
		return nil, nil
	}
	if !utf8.Valid(source) {
		return nil, fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", path)
	}
	template, err := compile(string(source), specialTokens)
	if err != nil {
		return nil, fmt.Errorf("the chat template in %s cannot be used (%w): correct it, or send a raw prompt", path, err)
	}
	return template, nil
}

// readSource looks where transformers' tokenizers do, and then where a multimodal model's processor does.
func readSource(dir string, settings *tokenizer.Settings) (source []byte, path string, err error) {
	path = filepath.Join(dir, "chat_template.jinja")
	source, err = modelfile.Read(path, modelfile.MaxConfigBytes)
	if !errors.Is(err, fs.ErrNotExist) {
		return source, path, err
	}
	path = filepath.Join(dir, "tokenizer_config.json")
	source, err = defaultTemplate(settings.ChatTemplate, path)
	if err != nil || len(source) > 0 {
		return source, path, err
	}
	var processor struct {
		ChatTemplate json.RawMessage `json:"chat_template"`
	}
	path = filepath.Join(dir, "chat_template.json")
	err = modelfile.ReadJSON(path, modelfile.MaxConfigBytes, &processor)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, path, err
	}
	source, err = defaultTemplate(processor.ChatTemplate, path)
	return source, path, err
}

func defaultTemplate(setting json.RawMessage, path string) ([]byte, error) {
	source, err := decodeTemplate(setting)
	if err != nil {
		return nil, fmt.Errorf("the chat_template in %s cannot be read (%w): correct it, or send a raw prompt", path, err)
	}
	return source, nil
}

// decodeTemplate reads a string, or the entry named "default" in a list.
func decodeTemplate(setting json.RawMessage) ([]byte, error) {
	if setting == nil {
		return nil, nil
	}
	if setting[0] != '[' {
		var source string
		err := json.Unmarshal(setting, &source)
		return []byte(source), err
	}
	var list []struct{ Name, Template string }
	err := json.Unmarshal(setting, &list)
	if err != nil {
		return nil, err
	}
	for _, entry := range list {
		if entry.Name == "default" {
			return []byte(entry.Template), nil
		}
	}
	return nil, errors.New(`no chat template is named "default"`)
}
