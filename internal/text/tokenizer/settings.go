package tokenizer

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/infer/infer/internal/load/modelfile"
)

// Settings are what the files beside tokenizer.json say, read as transformers 5 reads them.
type Settings struct {
	// ChatTemplate is the JSON of chat_template, or nil.
	ChatTemplate json.RawMessage

	config  configFile
	family  modelFile
	class   pythonClass
	special specialTokens
	listed  []addedToken // in the order of their ids
}

// configFile is tokenizer_config.json.
type configFile struct {
	Class            string             `json:"tokenizer_class"`
	Listed           map[int]addedToken `json:"added_tokens_decoder"`
	Legacy           bool               `json:"legacy"`
	AddPrefixSpace   *bool              `json:"add_prefix_space"`
	TrimOffsets      *bool              `json:"trim_offsets"`
	Lowercase        *bool              `json:"do_lower_case"`
	StripAccents     *bool              `json:"strip_accents"`
	HandleChinese    *bool              `json:"tokenize_chinese_chars"`
	SplitPunctuation bool               `json:"split_by_punct"`
	AddStart         bool               `json:"add_bos_token"` // transformers 5 ignores these two beside a tokenizer.json
	AddEnd           bool               `json:"add_eos_token"`
	SplitSpecial     bool               `json:"split_special_tokens"`
	FixMistral       bool               `json:"fix_mistral_regex"`
	CleanUpSpaces    bool               `json:"clean_up_tokenization_spaces"`
	TruncationSide   string             `json:"truncation_side"`
	MaxTokens        float64            `json:"model_max_length"` // no limit is written as 1e30
	OlderMaxTokens   float64            `json:"max_len"`
	ChatTemplate     json.RawMessage    `json:"chat_template"`

	exists bool
	names  tokenNames
}

func (c *configFile) UnmarshalJSON(data []byte) error {
	type fields configFile
	c.exists = true
	return cmp.Or(json.Unmarshal(data, (*fields)(c)), json.Unmarshal(data, &c.names))
}

// modelFile is the part of config.json that has a say in the tokenizer's class.
type modelFile struct {
	Type  string `json:"model_type"`
	Class string `json:"tokenizer_class"`
}

// ReadSettings reads a model folder's settings files. Any of them may be missing.
func ReadSettings(dir string) (*Settings, error) {
	s := &Settings{special: specialTokens{byRole: map[string]addedToken{}}}
	err := cmp.Or(readIfPresent(dir, "tokenizer_config.json", &s.config), readIfPresent(dir, "config.json", &s.family))
	if err != nil {
		return nil, err
	}
	s.ChatTemplate = s.config.ChatTemplate
	if s.config.exists { // without it, a class's defaults would only be a guess against what tokenizer.json says
		s.class = pythonClasses[className(s.config.Class, s.family)]
	}
	s.special.add(s.config.names)
	if s.config.names.extra == nil {
		s.special.unnamed = s.config.names.additional
	}
	if s.config.Listed == nil {
		return s, s.readOlderFiles(dir)
	}
	s.listed = inOrderOfID(s.config.Listed)
	return s, nil
}

// readOlderFiles reads the two files that added_tokens_decoder replaced.
func (s *Settings) readOlderFiles(dir string) error {
	var names tokenNames
	var ids map[string]int
	err := cmp.Or(readIfPresent(dir, "special_tokens_map.json", &names), readIfPresent(dir, "added_tokens.json", &ids))
	if err != nil {
		return err
	}
	s.special.add(names)
	isSpecial := map[string]bool{}
	for _, role := range standardRoles {
		isSpecial[s.special.byRole[role].Content] = true
	}
	for _, token := range s.special.unnamed {
		isSpecial[token.Content] = true
	}
	listed := map[int]addedToken{}
	for _, content := range slices.Sorted(maps.Keys(ids)) {
		listed[ids[content]] = addedToken{Content: content, Special: isSpecial[content], Normalized: !isSpecial[content]}
	}
	s.listed = inOrderOfID(listed)
	if s.special.unnamed == nil { // transformers takes these too late for them to be special in added_tokens.json
		s.special.unnamed = names.additional
	}
	return nil
}

func inOrderOfID(tokens map[int]addedToken) (ordered []addedToken) {
	for _, id := range slices.Sorted(maps.Keys(tokens)) {
		ordered = append(ordered, tokens[id])
	}
	return ordered
}

func readIfPresent[T any](dir, name string, into *T) error {
	return modelfile.Optional(modelfile.ReadJSON(filepath.Join(dir, name), modelfile.MaxConfigBytes, into))
}

// NamedTokens maps roles such as "eos_token" to their spellings.
func (s *Settings) NamedTokens() map[string]string {
	spellings := map[string]string{}
	for _, named := range s.special.withDefaults(s.class.tokens) {
		spellings[named.role] = named.token.Content
	}
	return spellings
}

// MaxTokens is where transformers cuts a text.
func (s *Settings) MaxTokens() int {
	limit := cmp.Or(s.config.MaxTokens, s.config.OlderMaxTokens)
	if limit < 1 || limit > math.MaxInt32 {
		return math.MaxInt32
	}
	return int(limit)
}
