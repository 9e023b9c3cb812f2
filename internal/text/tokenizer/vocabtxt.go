package tokenizer

import (
	"fmt"
	"slices"
	"strings"
)

// bertSpec describes the tokenizer that transformers' BertTokenizer builds from a vocabulary of one token a line.
func (s Settings) bertSpec(lines string) (*spec, error) {
	bertClasses := []string{"", "BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", "MPNetTokenizer"}
	if !slices.Contains(bertClasses, strings.TrimSuffix(s.config.Class, "Fast")) {
		return nil, fmt.Errorf("without tokenizer.json, tokenizer_class %q is %w", s.config.Class, errUnsupported)
	}
	s.class = bertClass
	if s.classOfVocabulary() == "MPNetTokenizer" {
		s.class = pythonClasses["MPNetTokenizer"]
	}
	file := &spec{
		Normalizer:   &step{Type: "BertNormalizer"},
		PreTokenizer: &step{Type: "BertPreTokenizer"},
		Decoder:      &step{Type: "WordPiece", Prefix: "##"},
		model:        modelSpec{Type: "WordPiece", MaxWordCharacters: 100},
	}
	vocabulary := &file.model.vocabulary
	for line := range strings.Lines(strings.TrimRight(lines, "\r\n")) {
		err := vocabulary.place(strings.TrimRight(line, "\r\n"), len(vocabulary.tokens))
		if err != nil {
			return nil, err
		}
	}
	tokens := s.NamedTokens()
	cls, sep := tokens["cls_token"], tokens["sep_token"]
	if !slices.Contains(vocabulary.tokens, cls) || !slices.Contains(vocabulary.tokens, sep) {
		return nil, fmt.Errorf("the vocabulary lacks the token %q or %q", cls, sep)
	}
	return file, s.apply(file)
}
