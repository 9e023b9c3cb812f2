package tokenizer

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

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

type addedTokens struct {
	ids             map[string]int32
	special         map[int]bool
	control         map[int32]bool
	raw, normalized tokenFinder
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

// tokenFinder finds the leftmost, then longest, of a set of tokens.
type tokenFinder struct {
	tokens  map[string]addedToken
	lengths [256][]int // of the tokens that start with each byte, ascending
}

func (f *tokenFinder) add(spelling string, token addedToken) {
	if spelling == "" {
		return
	}
	if f.tokens == nil {
		f.tokens = map[string]addedToken{}
	}
	f.tokens[spelling] = token
	lengths := &f.lengths[spelling[0]]
	if at, found := slices.BinarySearch(*lengths, len(spelling)); !found {
		*lengths = slices.Insert(*lengths, at, len(spelling))
	}
}

func (f *tokenFinder) find(t text, from int, barred func(text, int32) bool) (token addedToken, start, end int, found bool) {
	if f.tokens == nil {
		return token, 0, 0, false
	}
	s := t.s
	for start = from; start < len(s); start++ {
		for _, length := range slices.Backward(f.lengths[s[start]]) {
			end = start + length
			if end > len(s) {
				continue
			}
			token, found = f.tokens[s[start:end]]
			if found && !barred(t.slice(start, end), token.id) {
				return token, start, end, true
			}
		}
	}
	return token, 0, 0, false
}

// split reports the tokens in t that are not barred, and the texts between them, in order. None is empty.
func (f *tokenFinder) split(t text, barred func(text, int32) bool, between func(text), match func(text, int32)) {
	done := 0
	for token, start, end, found := f.find(t, 0, barred); found; token, start, end, found = f.find(t, end, barred) {
		if token.SingleWord && touchesWord(t.s[:start], t.s[end:]) {
			continue
		}
		if token.LeftStrip {
			start = done + len(strings.TrimRightFunc(t.s[done:max(start, done)], unicode.IsSpace))
		}
		stop := end
		if token.RightStrip {
			stop = len(t.s) - len(strings.TrimLeftFunc(t.s[max(end, done):], unicode.IsSpace))
		}
		if done < start {
			between(t.slice(done, start))
		}
		if start < stop {
			match(t.slice(start, stop), token.id)
		}
		done = stop
	}
	if done < len(t.s) {
		between(t.slice(done, len(t.s)))
	}
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return isWordCharacter(last) || isWordCharacter(next)
}

func isWordCharacter(r rune) bool {
	return letter.has(r) ||
		unicode.In(r, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Other_Alphabetic, unicode.Join_Control)
}
