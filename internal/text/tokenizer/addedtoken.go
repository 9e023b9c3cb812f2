package tokenizer

import "encoding/json"

// addedToken is found in the text before the model sees it, and never split.
type addedToken struct {
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LeftStrip  bool   `json:"lstrip"`
	RightStrip bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
	Special    bool   `json:"special"`

	id int32
}

// UnmarshalJSON follows Python, where a token is normalized by default unless it is special.
func (t *addedToken) UnmarshalJSON(data []byte) error {
	type fields addedToken
	stated := struct {
		*fields
		Normalized *bool `json:"normalized"`
	}{fields: (*fields)(t)}
	err := json.Unmarshal(data, &stated)
	t.Normalized = settingOr(stated.Normalized, !t.Special)
	return err
}

// addTokens numbers new tokens on from the model's count. Like Python, it ignores the ids that the file gives them.
func (t *Tokenizer) addTokens(tokens []addedToken) error {
	t.added.ids, t.added.special, t.added.control = map[string]int32{}, map[int]bool{}, map[int32]bool{}
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		id, known := t.ID(token.Content)
		if !known {
			id = t.vocabulary.count
			err := t.vocabulary.place(token.Content, id)
			if err != nil {
				return err
			}
		}
		token.id = int32(id)
		t.added.ids[token.Content] = token.id
		t.added.special[id] = t.added.special[id] || token.Special
		t.added.control[token.id] = t.added.control[token.id] || token.isControl()
		if t.settings.splitsSpecialTokens && t.added.special[id] {
			continue
		}
		if !token.Normalized {
			t.added.raw.add(token.Content, token)
			continue
		}
		spelling, err := normalize(text{s: token.Content}, t.normalizers)
		if err != nil {
			return err
		}
		t.added.normalized.add(spelling.s, token)
	}
	return nil
}
