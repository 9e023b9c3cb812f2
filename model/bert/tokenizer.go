package bert

import "github.com/infer/infer/internal/tokenizer"

// TokenizerSettings are what an encoder needs of the tokenizer's settings files.
type TokenizerSettings struct {
	// MaxTokens is where transformers cuts a text.
	MaxTokens int
	// Mask is the mask token's spelling, or "" if the files name none.
	Mask string
}

// ReadTokenizerSettings reads a folder's tokenizer_config.json and special_tokens_map.json, if it has them.
func ReadTokenizerSettings(dir string) (TokenizerSettings, error) {
	settings, err := tokenizer.ReadSettings(dir)
	if err != nil {
		return TokenizerSettings{}, err
	}
	return TokenizerSettings{MaxTokens: settings.MaxTokens(), Mask: settings.NamedTokens()["mask_token"]}, nil
}
