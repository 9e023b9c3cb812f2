package tokenizer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strings"
)

// appliedSettings are the settings that are no step of the pipeline.
type appliedSettings struct {
	endToken, unknownToken, maskToken string
	maxTokens                         int
	truncatesLeft                     bool // transformers would cut the start of a long text, not its end
	splitsSpecialTokens               bool // written in a text, they are plain text
	closesUpPunctuation               bool
}

// EndToken returns the id of the settings' eos_token.
func (t *Tokenizer) EndToken() (id int, ok bool) { return t.ID(t.settings.endToken) }

// MaskToken is the spelling of the settings' mask_token, or "".
func (t *Tokenizer) MaskToken() string { return t.settings.maskToken }

// MaxTokens is where transformers cuts a text.
func (t *Tokenizer) MaxTokens() int { return cmp.Or(t.settings.maxTokens, math.MaxInt32) }

// jsonSpec describes the tokenizer that a tokenizer.json makes with these settings.
func (s Settings) jsonSpec(content string) (*spec, error) {
	file, err := parseJSON(content)
	if err != nil {
		return nil, err
	}
	if s.class.fits != nil && !s.class.fits(file) {
		s.class = pythonClass{}
	}
	return file, s.apply(file)
}

func (s *Settings) apply(file *spec) error {
	if s.config.FixMistral && s.family.Type == "mistral" && file.needsMistralFix() {
		return fmt.Errorf("fix_mistral_regex in tokenizer_config.json, with the unfixed pattern in this file, is %w", errUnsupported)
	}
	file.settings = appliedSettings{
		endToken:            s.NamedTokens()["eos_token"],
		unknownToken:        s.NamedTokens()["unk_token"],
		maskToken:           s.NamedTokens()["mask_token"],
		maxTokens:           s.MaxTokens(),
		truncatesLeft:       strings.EqualFold(cmp.Or(s.config.TruncationSide, file.Truncation.Direction), "left"),
		splitsSpecialTokens: s.config.SplitSpecial,
		closesUpPunctuation: s.config.CleanUpSpaces,
	}
	file.AddedTokens = s.addedTokens(file.AddedTokens)
	if s.class.adjust == nil {
		return nil
	}
	return s.class.adjust(file, s)
}

// needsMistralFix is whether a file has Tekken's size, yet does not cut words where their case changes as Tekken does.
func (s *spec) needsMistralFix() bool {
	const leastTekkenTokens = 100_000
	split := s.PreTokenizer.find("Split")
	return s.model.vocabulary.count > leastTekkenTokens && (split == nil || !strings.Contains(split.Pattern.Regex, `\p{Lu}`))
}

// addedTokens returns tokenizer.json's tokens, then the others that the settings list, then those that they only name.
func (s *Settings) addedTokens(inFile []addedToken) []addedToken {
	list := tokenList{places: map[string]int{}}
	for _, token := range inFile {
		list.replace(token)
	}
	named := map[string]bool{}
	for _, spelling := range s.NamedTokens() {
		named[spelling] = true
	}
	for _, token := range s.listed {
		switch {
		case s.config.Listed == nil: // added_tokens.json gives way to tokenizer.json
			list.addIfNew(token)
		case s.class.adjust == nil: // the generic class starts from the file's tokens
			list.amend(token)
		default:
			list.replace(token)
		}
	}
	listed := maps.Clone(list.places)
	for _, token := range s.special.all(s.class.tokens) {
		_, isListed := listed[token.Content]
		if !isListed {
			token.LeftStrip = token.LeftStrip || s.class.maskTakesSpace && token.Content == s.NamedTokens()["mask_token"]
			list.amend(token)
		}
		if named[token.Content] {
			list.tokens[list.places[token.Content]].Special = true
		}
		if s.class.resetsSpecialTokens {
			list.amend(addedToken{Content: token.Content, Special: true})
		}
	}
	return list.tokens
}

// tokenList keeps added tokens in the order in which they were first seen.
type tokenList struct {
	tokens []addedToken
	places map[string]int
}

func (l *tokenList) addIfNew(token addedToken) {
	_, known := l.places[token.Content]
	if !known {
		l.places[token.Content] = len(l.tokens)
		l.tokens = append(l.tokens, token)
	}
}

func (l *tokenList) replace(token addedToken) {
	l.addIfNew(token)
	l.tokens[l.places[token.Content]] = token
}

// amend is what Python does on adding a token again: the new flags hold, but it is still looked for where it was
// before, and a special token nowhere else.
func (l *tokenList) amend(token addedToken) {
	l.addIfNew(token)
	earlier := l.tokens[l.places[token.Content]]
	if !earlier.Special && earlier.Normalized != token.Normalized {
		l.tokens = append(l.tokens, token)
	}
	token.Normalized, token.Special = earlier.Normalized, earlier.Special || token.Special
	l.replace(token)
}
