package tokenizer

import "fmt"

const (
	maxVocabulary = 1 << 22
	maxTokenBytes = 1 << 12 // a search for the longest token tries every length
	noID          = -1
)

// vocabulary maps a model's tokens to ids and back. Only tokens also lists the added tokens.
type vocabulary struct {
	ids    map[string]int32
	tokens []string
	count  int // less than len(tokens) if the ids have gaps
}

func (v *vocabulary) place(token string, id int) error {
	if id < 0 || id >= maxVocabulary {
		return fmt.Errorf("token %q has id %d, outside the limit of 0 to %d", token, id, maxVocabulary-1)
	}
	if len(token) > maxTokenBytes {
		return fmt.Errorf("token %.20q is over the limit of %d bytes", token, maxTokenBytes)
	}
	if missing := id + 1 - len(v.tokens); missing > 0 {
		v.tokens = append(v.tokens, make([]string, missing)...)
	}
	if earlier := v.tokens[id]; earlier != "" && earlier != token {
		return fmt.Errorf("tokens %q and %q share id %d", earlier, token, id)
	}
	v.tokens[id] = token
	v.count++
	return nil
}

// index builds the map once its size is known, so that it never has to grow.
func (v *vocabulary) index() {
	v.ids = make(map[string]int32, len(v.tokens))
	for id, token := range v.tokens {
		if token != "" {
			v.ids[token] = int32(id)
		}
	}
}

func (v *vocabulary) require(token string) (int32, error) {
	id, ok := v.ids[token]
	if !ok {
		return noID, fmt.Errorf("the vocabulary lacks the token %q", token)
	}
	return id, nil
}
