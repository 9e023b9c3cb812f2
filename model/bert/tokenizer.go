package bert

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
)

// TokenizerSettings are what an encoder needs of the tokenizer's settings files.
type TokenizerSettings struct {
	// MaxTokens is where transformers cuts a text.
	MaxTokens int
	// Mask is the mask token's spelling, or "" if the files name none.
	Mask string
}

// ReadTokenizerSettings reads a folder's tokenizer_config.json and special_tokens_map.json, if it has them.
func ReadTokenizerSettings(dir string) (TokenizerSettings, error) {
	var file struct {
		MaxTokens      float64   `json:"model_max_length"` // no limit is written as 1e30
		OlderMaxTokens float64   `json:"max_len"`
		Mask           tokenName `json:"mask_token"`
	}
	err := errors.Join(readOptional(dir, "special_tokens_map.json", &file), readOptional(dir, "tokenizer_config.json", &file))
	limit := cmp.Or(file.MaxTokens, file.OlderMaxTokens)
	if limit < 1 || limit > math.MaxInt32 {
		limit = math.MaxInt32
	}
	return TokenizerSettings{MaxTokens: int(limit), Mask: file.Mask.Content}, err
}

// tokenName is a token's spelling, alone or in an object.
type tokenName struct{ Content string }

func (t *tokenName) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		return json.Unmarshal(text, (*struct{ Content string })(t))
	}
	return json.Unmarshal(text, &t.Content)
}
