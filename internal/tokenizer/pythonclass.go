package tokenizer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// pythonClass is what one of transformers' tokenizer classes makes of the settings. Python builds its whole pipeline
// anew; here the file's steps stay, apart from those that a setting governs. The zero value is the generic class, for
// which no setting governs any.
type pythonClass struct {
	tokens map[string]string // for the roles that the files leave out
	fits   func(*spec) bool  // false for a file of another kind, which gets the generic class
	adjust func(*spec, *Settings) error
	// resetsSpecialTokens is whether they lose lstrip and their other flags.
	resetsSpecialTokens bool
}

var (
	llamaTokens   = map[string]string{"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
	gpt2Tokens    = map[string]string{"bos_token": endOfText, "eos_token": endOfText, "unk_token": endOfText}
	neoXTokens    = map[string]string{"bos_token": endOfText, "eos_token": endOfText, "unk_token": endOfText, "pad_token": "<|padding|>"}
	qwenTokens    = map[string]string{"eos_token": endOfText, "unk_token": endOfText, "pad_token": endOfText}
	bertTokens    = map[string]string{"unk_token": "[UNK]", "sep_token": "[SEP]", "pad_token": "[PAD]", "cls_token": "[CLS]", "mask_token": "[MASK]"}
	robertaTokens = map[string]string{
		"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "sep_token": "</s>",
		"pad_token": "<pad>", "cls_token": "<s>", "mask_token": "<mask>",
	}

	bertClass     = pythonClass{tokens: bertTokens, fits: isWordPiece, adjust: adjustBert}
	pythonClasses = map[string]pythonClass{
		"LlamaTokenizer":      {tokens: llamaTokens, fits: isSentencePieceBPE, adjust: adjustLlama},
		"CodeLlamaTokenizer":  {tokens: llamaTokens, fits: isSentencePieceBPE, adjust: adjustCodeLlama},
		"GPT2Tokenizer":       {tokens: gpt2Tokens, fits: isByteLevel, adjust: adjustGPT2},
		"GPTNeoXTokenizer":    {tokens: neoXTokens, fits: isByteLevel, adjust: adjustGPT2},
		"Qwen2Tokenizer":      {tokens: qwenTokens, fits: isByteLevel, adjust: adjustQwen, resetsSpecialTokens: true},
		"RobertaTokenizer":    {tokens: robertaTokens, fits: isByteLevel, adjust: adjustRoberta},
		"XLMRobertaTokenizer": {tokens: robertaTokens, fits: isUnigram, adjust: adjustXLMRoberta},
		"BertTokenizer":       bertClass,
		"DistilBertTokenizer": bertClass,
		"ElectraTokenizer":    bertClass,
	}

	// classOfFamily lacks llama, whose models may name any class.
	classOfFamily = map[string]string{
		"mistral": genericClass, "qwen2": "Qwen2Tokenizer", "qwen3": "Qwen2Tokenizer",
		"bert": "BertTokenizer", "distilbert": "BertTokenizer", "roberta": "RobertaTokenizer", "xlm-roberta": "XLMRobertaTokenizer",
	}
)

const (
	genericClass = "TokenizersBackend"
	endOfText    = "<|endoftext|>"
	spaceMark    = "▁"
)

// className chooses as AutoTokenizer does, which distrusts a class that is not the model family's own.
func className(named string, family modelFile) string {
	named, usual := strings.TrimSuffix(named, "Fast"), classOfFamily[family.Type]
	if named != "" && usual != "" && named != usual {
		return genericClass
	}
	if family.Type == "llama" { // transformers registers only this class for its config
		usual = "CodeLlamaTokenizer"
	}
	return cmp.Or(named, strings.TrimSuffix(family.Class, "Fast"), usual)
}

func isWordPiece(s *spec) bool { return s.model.kind() == "WordPiece" }
func isUnigram(s *spec) bool   { return s.model.kind() == "Unigram" }
func isByteLevel(s *spec) bool { return s.PreTokenizer.find("ByteLevel") != nil }

func isSentencePieceBPE(s *spec) bool {
	marksSpaces := slices.ContainsFunc(slices.Concat(s.Normalizer.flatten(nil), s.PreTokenizer.flatten(nil)), writesSpaceMark)
	return s.model.kind() == "BPE" && marksSpaces && !isByteLevel(s)
}

func writesSpaceMark(s step) bool {
	return s.Type == "Prepend" && s.Prepend == spaceMark ||
		s.Type == "Replace" && s.Pattern.String == " " && s.Content == spaceMark ||
		s.Type == "Metaspace" && s.Replacement == spaceMark
}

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
	for _, metaspace := range []*step{s.PreTokenizer.find("Metaspace"), s.Decoder.find("Metaspace")} {
		if metaspace != nil {
			metaspace.AddPrefixSpace, metaspace.PrependScheme = settings.config.AddPrefixSpace, "always"
		}
	}
	tokens := settings.NamedTokens()
	s.frame(step{Type: "RobertaProcessing", TrimOffsets: new(false)}, tokens["bos_token"], tokens["eos_token"])
	return nil
}

func adjustBert(s *spec, settings *Settings) error {
	config, tokens := &settings.config, settings.NamedTokens()
	normalizer := s.Normalizer.find("BertNormalizer")
	switch {
	case normalizer != nil:
		normalizer.Lowercase, normalizer.StripAccents, normalizer.HandleChinese = config.Lowercase, config.StripAccents, config.HandleChinese
	case settingOr(config.Lowercase, false) && s.Normalizer.find("Lowercase") == nil:
		return fmt.Errorf("do_lower_case in tokenizer_config.json, with no BertNormalizer, is %w", errUnsupported)
	}
	s.model.UnknownToken = cmp.Or(tokens["unk_token"], s.model.UnknownToken)
	s.frame(step{Type: "BertProcessing"}, tokens["cls_token"], tokens["sep_token"])
	return nil
}

// frame makes a post-processor set each text between two special tokens, if both have a name.
func (s *spec) frame(processor step, opening, closing string) {
	if opening != "" && closing != "" {
		s.PostProcessor, s.opening, s.closing = &processor, opening, closing
	}
}
