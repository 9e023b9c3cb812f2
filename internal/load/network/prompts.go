package network

import (
	"maps"
	"slices"
)

// The two roles of a text in a search. sentence-transformers gives every model an empty prompt for each.
const (
	Query    = "query"
	Document = "document"
)

// NamedPrompt returns one of the model's prompts, or "".
func (s Sentence) NamedPrompt(name string) string { return s.prompts[name] }

// PromptNames lists the prompts that mean something to the model. An empty one for a role does only if the model tells
// the roles apart: by a prompt for the other, or in a chat template that heedsRoles.
func (s Sentence) PromptNames(heedsRoles bool) []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(s.prompts)), func(name string) bool { return name == Query || name == Document })
	hasQuery, hasDocument := s.prompts[Query] != "", s.prompts[Document] != ""
	callsItOtherwise := s.prompts["passage"] != "" || s.prompts["corpus"] != ""
	if heedsRoles || hasQuery || hasDocument {
		names = append(names, Query)
	}
	if heedsRoles || hasDocument || hasQuery && !callsItOtherwise {
		names = append(names, Document)
	}
	slices.Sort(names)
	return names
}
