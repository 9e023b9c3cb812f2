package tokenizer

import (
	"cmp"
	"fmt"
	"slices"
)

// These functions are what the settings do to a file's steps, in each of transformers' classes.

func adjustNothing(*spec, *Settings) error { return nil }

func adjustLlama(s *spec, settings *Settings) error {
	s.markSpaces(isSet(settings.config.AddPrefixSpace), settings.config.Legacy)
	return nil
}

func adjustCodeLlama(s *spec, settings *Settings) error {
	template, start := s.PostProcessor.find("TemplateProcessing"), settings.NamedTokens()["bos_token"]
	if template != nil && template.SpecialTokens[start].IDs == nil {
		return fmt.Errorf("a bos_token in tokenizer_config.json that this file's template lacks is %w", errUnsupported)
	}
	s.markSpaces(isSet(settings.config.AddPrefixSpace), false)
	return nil
}

// markSpaces moves the marking of spaces into Metaspace. Older files have it in the normalizer, which cannot tell the
// start of the text from the end of a special token.
func (s *spec) markSpaces(atStart, afterAddedTokens bool) {
	s.Normalizer = &step{Type: "Sequence", Normalizers: slices.DeleteFunc(s.Normalizer.flatten(nil), writesSpaceMark)}
	if s.PreTokenizer.find("Metaspace") == nil {
		first := []step{{Type: "Metaspace", Replacement: spaceMark, Split: new(false)}}
		s.PreTokenizer = &step{Type: "Sequence", PreTokenizers: s.PreTokenizer.flatten(first)}
	}
	metaspace := s.PreTokenizer.find("Metaspace")
	metaspace.AddPrefixSpace, metaspace.PrependScheme = &atStart, "first"
	if afterAddedTokens {
		metaspace.PrependScheme = "always"
	}
	decoders := []step{{Type: "Replace", Pattern: patternSpec{String: spaceMark}, Content: " "}, {Type: "ByteFallback"}, {Type: "Fuse"}}
	if atStart {
		decoders = append(decoders, step{Type: "Strip", Content: " ", Start: 1})
	}
	s.Decoder = &step{Type: "Sequence", Decoders: decoders}
}

func adjustQwen(s *spec, settings *Settings) error {
	s.PreTokenizer.find("ByteLevel").AddPrefixSpace = new(settingOr(settings.config.AddPrefixSpace, false))
	return nil
}

func adjustGPT2(s *spec, settings *Settings) error {
	byteLevel, wanted := s.PreTokenizer.find("ByteLevel"), settingOr(settings.config.AddPrefixSpace, false)
	if wanted && !isSet(byteLevel.AddPrefixSpace) && s.PreTokenizer.flatten(nil)[0].Type != "ByteLevel" {
		// Each piece that the earlier steps cut would get a space, where Python adds one to the text.
		return fmt.Errorf("add_prefix_space in tokenizer_config.json, with other pre-tokenizers before ByteLevel, is %w", errUnsupported)
	}
	byteLevel.AddPrefixSpace = &wanted
	return nil
}

func adjustRoberta(s *spec, settings *Settings) error {
	prefixSpace := settingOr(settings.config.AddPrefixSpace, false)
	processor := step{Type: "RobertaProcessing", AddPrefixSpace: &prefixSpace, TrimOffsets: settings.config.TrimOffsets}
	tokens := settings.NamedTokens()
	s.frame(processor, tokens["cls_token"], tokens["sep_token"])
	return adjustGPT2(s, settings)
}

func adjustXLMRoberta(s *spec, settings *Settings) error {
	if isSet(settings.config.AddPrefixSpace) {
		s.setPrependScheme("always")
	} else {
		s.setPrependScheme("never")
	}
	tokens := settings.NamedTokens()
	s.frame(step{Type: "RobertaProcessing", TrimOffsets: new(false)}, tokens["bos_token"], tokens["eos_token"])
	return nil
}

func adjustDeberta(s *spec, settings *Settings) error {
	config := &settings.config
	if settingOr(config.Lowercase, false) && s.Normalizer.find("Lowercase") == nil {
		s.Normalizer = &step{Type: "Sequence", Normalizers: s.Normalizer.flatten([]step{{Type: "Lowercase"}})}
	}
	if config.SplitPunctuation && s.PreTokenizer.find("Punctuation") == nil {
		s.PreTokenizer = &step{Type: "Sequence", PreTokenizers: s.PreTokenizer.flatten([]step{{Type: "Punctuation"}})}
	}
	if isSet(config.AddPrefixSpace) {
		s.setPrependScheme("always")
	} else {
		s.setPrependScheme("first")
	}
	return nil
}

// setPrependScheme says which pieces of a text Metaspace starts with a space.
func (s *spec) setPrependScheme(scheme string) {
	for _, metaspace := range []*step{s.PreTokenizer.find("Metaspace"), s.Decoder.find("Metaspace")} {
		if metaspace != nil {
			metaspace.AddPrefixSpace, metaspace.PrependScheme = nil, scheme
		}
	}
}

func adjustBert(s *spec, settings *Settings) error {
	return adjustWordPiece(s, settings, step{Type: "BertProcessing"})
}

func adjustMPNet(s *spec, settings *Settings) error {
	return adjustWordPiece(s, settings, step{Type: "RobertaProcessing", TrimOffsets: new(false), secondTypeID: 1})
}

func adjustWordPiece(s *spec, settings *Settings, processor step) error {
	config, tokens := &settings.config, settings.NamedTokens()
	normalizer := s.Normalizer.find("BertNormalizer")
	switch {
	case normalizer != nil:
		normalizer.Lowercase, normalizer.StripAccents, normalizer.HandleChinese = config.Lowercase, config.StripAccents, config.HandleChinese
	case settingOr(config.Lowercase, false) && s.Normalizer.find("Lowercase") == nil:
		return fmt.Errorf("do_lower_case in tokenizer_config.json, with no BertNormalizer, is %w", errUnsupported)
	}
	s.model.UnknownToken = cmp.Or(tokens["unk_token"], s.model.UnknownToken)
	s.frame(processor, tokens["cls_token"], tokens["sep_token"])
	return nil
}

// frame makes a post-processor set each text between two special tokens, if both have a name.
func (s *spec) frame(processor step, opening, closing string) {
	if opening != "" && closing != "" {
		s.PostProcessor, s.opening, s.closing = &processor, opening, closing
	}
}
