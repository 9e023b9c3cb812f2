package tokenizer

import (
	"cmp"
	"errors"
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

// byteLevelSpec describes the tokenizer that GPT-2's class and its kin build from vocab.json and merges.txt.
func (s Settings) byteLevelSpec(vocabulary, merges string) (*spec, error) {
	file := &spec{PreTokenizer: &step{Type: "ByteLevel"}, Decoder: &step{Type: "ByteLevel"}, model: modelSpec{Type: "BPE"}}
	class := cmp.Or(s.classOfVocabulary(), "GPT2Tokenizer")
	switch {
	case class != "GPT2Tokenizer" && class != "RobertaTokenizer":
		return nil, fmt.Errorf("without tokenizer.json, tokenizer_class %q is %w", class, errUnsupported)
	case s.config.AddStart || s.config.AddEnd:
		return nil, fmt.Errorf("without tokenizer.json, add_bos_token or add_eos_token is %w", errUnsupported)
	}
	s.class = pythonClasses[class]
	c := &cursor{s: vocabulary}
	c.vocabulary(&file.model)
	c.end()
	if c.err != nil {
		return nil, c.err
	}
	for line := range strings.Lines(merges) {
		left, right, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		if left != "" && left != "#version:" {
			file.model.merges = append(file.model.merges, [2]string{left, right})
		}
	}
	if file.model.merges == nil {
		return nil, errors.New("the merges.txt beside it is empty")
	}
	return file, s.apply(file)
}
