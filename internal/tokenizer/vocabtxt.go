package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infer/infer/internal/modelfile"
)

// bertSettings is what tokenizer_config.json and special_tokens_map.json say about a vocab.txt.
type bertSettings struct {
	Class         string             `json:"tokenizer_class"`
	Lowercase     *bool              `json:"do_lower_case"`
	StripAccents  *bool              `json:"strip_accents"`
	HandleChinese *bool              `json:"tokenize_chinese_chars"`
	Unknown       tokenName          `json:"unk_token"`
	Cls           tokenName          `json:"cls_token"`
	Sep           tokenName          `json:"sep_token"`
	Pad           tokenName          `json:"pad_token"`
	Mask          tokenName          `json:"mask_token"`
	Additional    []tokenName        `json:"additional_special_tokens"`
	Added         map[int]addedToken `json:"added_tokens_decoder"`
}

// tokenName is a string, or an object with the string as its content.
type tokenName string

func (n *tokenName) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(n))
	}
	return json.Unmarshal(data, &struct{ Content *string }{(*string)(n)})
}

// bertSpec describes the tokenizer that transformers' BertTokenizer builds from a vocabulary of one token a line.
func bertSpec(lines, dir string) (*spec, error) {
	settings, err := readBertSettings(dir)
	if err != nil {
		return nil, err
	}
	s := &spec{
		Normalizer: &step{
			Type:          "BertNormalizer",
			Lowercase:     settings.Lowercase,
			StripAccents:  settings.StripAccents,
			HandleChinese: settings.HandleChinese,
		},
		PreTokenizer: &step{Type: "BertPreTokenizer"},
		Decoder:      &step{Type: "WordPiece", Prefix: "##"},
		model:        modelSpec{Type: "WordPiece", UnknownToken: string(settings.Unknown), MaxWordCharacters: 100},
	}
	vocabulary := &s.model.vocabulary
	for line := range strings.Lines(strings.TrimRight(lines, "\r\n")) {
		if err := vocabulary.place(strings.TrimRight(line, "\r\n"), len(vocabulary.tokens)); err != nil {
			return nil, err
		}
	}
	cls, sep := slices.Index(vocabulary.tokens, string(settings.Cls)), slices.Index(vocabulary.tokens, string(settings.Sep))
	if cls < 0 || sep < 0 {
		return nil, fmt.Errorf("the vocabulary lacks the token %q or %q", settings.Cls, settings.Sep)
	}
	s.PostProcessor = &step{Type: "BertProcessing", Cls: namedID(cls), Sep: namedID(sep)}
	s.AddedTokens = settings.addedTokens()
	return s, nil
}

func readBertSettings(dir string) (bertSettings, error) {
	settings := bertSettings{Unknown: "[UNK]", Cls: "[CLS]", Sep: "[SEP]", Pad: "[PAD]", Mask: "[MASK]"}
	err := readIfPresent(dir, "tokenizer_config.json", &settings)
	if err == nil && settings.Added == nil { // older checkpoints spread the same facts over two more files
		var ids map[string]int
		err = cmp.Or(readIfPresent(dir, "special_tokens_map.json", &settings), readIfPresent(dir, "added_tokens.json", &ids))
		settings.Added = map[int]addedToken{}
		for content, id := range ids {
			if slices.Contains(settings.specialNames(), tokenName(content)) {
				settings.Added[id] = addedToken{Content: content, Special: true}
			} else {
				settings.Added[id] = addedToken{Content: content, Normalized: true}
			}
		}
	}
	if err != nil {
		return settings, err
	}
	switch strings.TrimSuffix(settings.Class, "Fast") {
	case "", "BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer":
		return settings, nil
	}
	return settings, fmt.Errorf("without tokenizer.json, tokenizer_class %q is %w", settings.Class, errUnsupported)
}

func readIfPresent[T any](dir, name string, into *T) error {
	err := modelfile.ReadJSON(filepath.Join(dir, name), modelfile.MaxConfigBytes, into)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s *bertSettings) specialNames() []tokenName {
	return append([]tokenName{s.Unknown, s.Sep, s.Pad, s.Cls, s.Mask}, s.Additional...)
}

func (s *bertSettings) addedTokens() []addedToken {
	var tokens []addedToken
	listed := map[tokenName]bool{}
	for _, id := range slices.Sorted(maps.Keys(s.Added)) {
		tokens = append(tokens, s.Added[id])
		listed[tokenName(s.Added[id].Content)] = true
	}
	for _, name := range s.specialNames() {
		if !listed[name] {
			tokens = append(tokens, addedToken{Content: string(name), Special: true})
		}
	}
	return tokens
}
