package hub

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"

	"github.com/infer/infer/internal/load/modelfile"
)

const (
	tokenizerFile       = "tokenizer.json"
	mergesFile          = "merges.txt"
	tokenizerConfigFile = "tokenizer_config.json"
	specialTokensFile   = "special_tokens_map.json"
	addedTokensFile     = "added_tokens.json"
)

// FetchTokenizer downloads the tokenizer and its settings, as far as the model has them. A partly cached model
// does without those that cannot be had only if they could not change ids.
func (m *Model) FetchTokenizer(ctx context.Context) error {
	if m.repo == nil || m.GGUF != nil {
		return nil
	}
	_, err := m.tokenizerFiles(ctx)
	if err != nil {
		return err
	}
	return m.Unsure(m.allInBody(m.filesThatDecideIDs()...)...)
}

func (m *Model) tokenizerFiles(ctx context.Context) ([]file, error) {
	if m.IsStatic() { // sentence-transformers reads nothing else
		return m.fetchOptional(ctx, m.InBody(tokenizerFile))
	}
	// SentencePiece's files are fetched so that the tokenizer's loader can say why they are not enough.
	vocabulary, err := m.firstOf(ctx, m.allInBody(tokenizerFile, "vocab.txt", "vocab.json", "tokenizer.model", "spm.model")...)
	var files []file
	if err == nil {
		files, err = append(files, vocabulary), m.fetch(ctx, vocabulary)
	}
	if err != nil && !errors.Is(err, errAbsent) {
		return nil, err
	}
	settings, err := m.fetchOptional(ctx, m.allInBody(tokenizerConfigFile, specialTokensFile, addedTokensFile, "chat_template.jinja")...)
	if err != nil {
		return nil, err
	}
	var rareNames []string
	if vocabulary.name == m.InBody("vocab.json") {
		rareNames = append(rareNames, mergesFile)
	}
	config := m.tokenizerConfig()
	if config.Processor != "" && config.ChatTemplate == nil {
		rareNames = append(rareNames, "chat_template.json")
	}
	rare, err := m.fetchOptional(ctx, m.allInBody(rareNames...)...)
	return slices.Concat(files, settings, rare), err
}

// tokenizerConfig is the part of tokenizer_config.json that says which other files matter.
type tokenizerConfig struct {
	AddedTokens  json.RawMessage  `json:"added_tokens_decoder"`
	ChatTemplate *json.RawMessage `json:"chat_template"`
	Processor    string           `json:"processor_class"` // of a multimodal model, which may keep the chat template
}

func (m *Model) tokenizerConfig() (config tokenizerConfig) {
	// The tokenizer's loader reports a broken file.
	_ = modelfile.ReadJSON(filepath.Join(m.BodyDir(), tokenizerConfigFile), modelfile.MaxConfigBytes, &config)
	return config
}

// filesThatDecideIDs leaves out the two older files where the config lists the added tokens, as transformers does.
func (m *Model) filesThatDecideIDs() []string {
	if m.tokenizerConfig().AddedTokens != nil {
		return []string{tokenizerFile, mergesFile}
	}
	return []string{tokenizerFile, mergesFile, tokenizerConfigFile, specialTokensFile, addedTokensFile}
}
