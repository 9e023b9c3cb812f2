package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infer/infer/internal/modelfile"
)

const (
	tokenizerFile       = "tokenizer.json"
	tokenizerConfigFile = "tokenizer_config.json"
	specialTokensFile   = "special_tokens_map.json"
	addedTokensFile     = "added_tokens.json"
)

// FetchTokenizer downloads the tokenizer and its settings, as far as the model has them. A partly cached model
// does without those that cannot be had, as it does in Python, but with a warning if they could change ids.
func (m *Model) FetchTokenizer(ctx context.Context) error {
	if m.repo == nil {
		return nil
	}
	_, err := m.tokenizerFiles(ctx)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(m.filesThatDecideIDs(), func(name string) bool { return !slices.Contains(m.Skipped, name) })
	if len(missing) > 0 {
		slog.WarnContext(ctx, fmt.Sprintf("the cache lacks %s of %s, and cannot be completed now: if the model has such a file, "+
			"its token ids may be wrong. Run `infer pull` on it once while online", strings.Join(missing, ", "), m.Name))
	}
	return nil
}

func (m *Model) tokenizerFiles(ctx context.Context) ([]file, error) {
	// tokenizer.model is fetched so that the tokenizer's loader can say why it is not enough.
	vocabulary, err := m.firstOf(ctx, tokenizerFile, "vocab.txt", "tokenizer.model")
	var files []file
	if err == nil {
		files, err = append(files, vocabulary), m.fetch(ctx, vocabulary)
	}
	if err != nil && !errors.Is(err, errAbsent) {
		return nil, err
	}
	settings, err := m.fetchOptional(ctx, tokenizerConfigFile, specialTokensFile, addedTokensFile, "chat_template.jinja")
	return append(files, settings...), err
}

// filesThatDecideIDs leaves out the two older files where the config lists the added tokens, as transformers does.
func (m *Model) filesThatDecideIDs() []string {
	var config struct {
		AddedTokens json.RawMessage `json:"added_tokens_decoder"`
	}
	err := modelfile.ReadJSON(filepath.Join(m.Dir, tokenizerConfigFile), modelfile.MaxConfigBytes, &config)
	if err == nil && config.AddedTokens != nil {
		return []string{tokenizerFile}
	}
	return []string{tokenizerFile, tokenizerConfigFile, specialTokensFile, addedTokensFile}
}
