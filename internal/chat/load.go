package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"unicode/utf8"

	"github.com/infer/infer/internal/modelfile"
)

// settings is what tokenizer_config.json and special_tokens_map.json say about chat.
type settings struct {
	Template    defaultTemplate `json:"chat_template"`
	AddedTokens json.RawMessage `json:"added_tokens_decoder"`
	Bos         tokenName       `json:"bos_token"`
	Eos         tokenName       `json:"eos_token"`
	Unknown     tokenName       `json:"unk_token"`
	Pad         tokenName       `json:"pad_token"`
	Sep         tokenName       `json:"sep_token"`
	Cls         tokenName       `json:"cls_token"`
	Mask        tokenName       `json:"mask_token"`
}

// Load reads a model folder's chat template. It returns nil and no error for a base model, which has none.
func Load(dir string) (*Template, error) {
	s, err := readSettings(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "chat_template.jinja")
	source, err := modelfile.Read(path, modelfile.MaxConfigBytes)
	if errors.Is(err, fs.ErrNotExist) {
		path, source, err = filepath.Join(dir, "tokenizer_config.json"), []byte(s.Template), nil
	}
	if err != nil || len(source) == 0 {
		return nil, err
	}
	if !utf8.Valid(source) {
		return nil, fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", path)
	}
	template, err := compile(string(source), s.specialTokens())
	if err != nil {
		return nil, fmt.Errorf("the chat template in %s cannot be used (%w): correct it, or send a raw prompt", path, err)
	}
	return template, nil
}

// readSettings follows transformers, for which special_tokens_map.json wins, but only beside an older config.
func readSettings(dir string) (settings, error) {
	var s settings
	for _, name := range []string{"tokenizer_config.json", "special_tokens_map.json"} {
		err := modelfile.ReadJSON(filepath.Join(dir, name), modelfile.MaxConfigBytes, &s)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
		if s.AddedTokens != nil {
			break
		}
	}
	return s, nil
}

func (s *settings) specialTokens() map[string]string {
	tokens := map[string]string{}
	for variable, token := range map[string]tokenName{
		"bos_token": s.Bos, "eos_token": s.Eos, "unk_token": s.Unknown, "pad_token": s.Pad,
		"sep_token": s.Sep, "cls_token": s.Cls, "mask_token": s.Mask,
	} {
		if token != "" {
			tokens[variable] = string(token)
		}
	}
	return tokens
}

// tokenName is a string, or an object with the string as its content.
type tokenName string

func (n *tokenName) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(n))
	}
	return json.Unmarshal(data, &struct{ Content *string }{(*string)(n)})
}

// defaultTemplate is a string, or the entry named "default" in a list.
type defaultTemplate string

func (t *defaultTemplate) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var list []struct{ Name, Template string }
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	for _, entry := range list {
		if entry.Name == "default" {
			*t = defaultTemplate(entry.Template)
			return nil
		}
	}
	return errors.New(`no chat template is named "default"`)
}
