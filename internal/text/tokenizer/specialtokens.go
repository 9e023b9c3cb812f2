package tokenizer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// standardRoles are in the order in which transformers numbers their tokens, ahead of any other role's.
var standardRoles = []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}

// namedToken has no content if its file says null, which removes a default.
type namedToken struct {
	role  string
	token addedToken
}

// tokenNames are the special tokens in tokenizer_config.json or special_tokens_map.json.
type tokenNames struct {
	named             []namedToken
	additional, extra []addedToken // the older and the newer list; nil if the file lacks it
}

// UnmarshalJSON walks through the members itself, because their order decides the ids of new tokens.
func (n *tokenNames) UnmarshalJSON(data []byte) error {
	var extraNamed []namedToken
	c := &cursor{s: string(data)}
	c.members(func(key string) {
		switch next := c.peek(); {
		case key == "extra_special_tokens" && next == '{':
			n.extra = []addedToken{}
			c.members(func(role string) { extraNamed = append(extraNamed, namedToken{role, c.specialToken(role)}) })
		case key == "extra_special_tokens" && next == '[':
			n.extra = c.specialTokens(key)
		case key == "additional_special_tokens" && next == '[':
			n.additional = c.specialTokens(key)
		case slices.Contains(standardRoles, key), strings.HasSuffix(key, "_token") && (next == '"' || next == '{'):
			n.named = append(n.named, namedToken{key, c.specialToken(key)})
		default:
			c.value(key)
		}
	})
	n.named = append(n.named, extraNamed...)
	return c.err
}

func (c *cursor) specialTokens(key string) []addedToken {
	tokens := []addedToken{}
	c.list('[', ']', func() { tokens = append(tokens, c.specialToken(key)) })
	return tokens
}

// specialToken reads a spelling, or an object with the spelling as its content.
func (c *cursor) specialToken(key string) addedToken {
	token := addedToken{Special: true}
	if c.peek() == '"' {
		token.Content = c.text()
		return token
	}
	err := json.Unmarshal(c.value(key), &token)
	if err != nil {
		c.fail(fmt.Errorf("%q holds something that is not a token", key))
	}
	token.Special = true
	return token
}

// specialTokens are the tokenNames of all the files together.
type specialTokens struct {
	roles   []string // other than the standard ones
	byRole  map[string]addedToken
	unnamed []addedToken
}

func (s *specialTokens) add(names tokenNames) {
	for _, named := range names.named {
		_, known := s.byRole[named.role]
		if !known && !slices.Contains(standardRoles, named.role) {
			s.roles = append(s.roles, named.role)
		}
		s.byRole[named.role] = named.token
	}
	s.unnamed = append(s.unnamed, names.extra...)
}

// withDefaults returns the roles that have a token, in the order of numbering.
func (s *specialTokens) withDefaults(defaults map[string]string) (named []namedToken) {
	for _, role := range slices.Concat(standardRoles, s.roles) {
		token, stated := s.byRole[role]
		if !stated {
			token = addedToken{Content: defaults[role], Special: true}
		}
		if token.Content != "" {
			named = append(named, namedToken{role, token})
		}
	}
	return named
}

func (s *specialTokens) all(defaults map[string]string) (tokens []addedToken) {
	for _, named := range s.withDefaults(defaults) {
		tokens = append(tokens, named.token)
	}
	return append(tokens, s.unnamed...)
}
