package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

const maxSteps = 64 // model2vec writes a normalizer for each of the 32 ASCII punctuation marks

var errUnsupported = errors.New("not supported")

// spec is what tokenizer.json says. Its padding and its length limit are left out, because the caller decides those.
type spec struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    *step        `json:"normalizer"`
	PreTokenizer  *step        `json:"pre_tokenizer"`
	PostProcessor *step        `json:"post_processor"`
	Decoder       *step        `json:"decoder"`
	Truncation    struct {
		Direction string `json:"direction"`
	} `json:"truncation"`

	model    modelSpec
	settings appliedSettings
	// If set, these name the post-processor's Cls and Sep, which may be added tokens with no id yet.
	opening, closing string
}

type modelSpec struct {
	Type              string  `json:"type"`
	UnknownToken      string  `json:"unk_token"`
	UnknownID         *int32  `json:"unk_id"`
	Prefix            *string `json:"continuing_subword_prefix"`
	Suffix            string  `json:"end_of_word_suffix"`
	MaxWordCharacters int     `json:"max_input_chars_per_word"`
	Dropout           float64 `json:"dropout"`
	FuseUnknown       bool    `json:"fuse_unk"`
	ByteFallback      bool    `json:"byte_fallback"`
	IgnoreMerges      bool    `json:"ignore_merges"`

	vocabulary vocabulary
	scores     []float64
	merges     [][2]string
}

// step has the fields of every type of normalizer, pre-tokenizer, post-processor and decoder.
type step struct {
	Type string `json:"type"`

	// Sequence
	Normalizers   []step `json:"normalizers"`
	PreTokenizers []step `json:"pretokenizers"`
	Processors    []step `json:"processors"`
	Decoders      []step `json:"decoders"`

	// Replace, Split, Punctuation, Digits, Prepend, Strip, Precompiled
	Pattern          patternSpec `json:"pattern"`
	Content          string      `json:"content"`
	Behavior         behavior    `json:"behavior"`
	Invert           bool        `json:"invert"`
	IndividualDigits bool        `json:"individual_digits"`
	Prepend          string      `json:"prepend"`
	StripLeft        bool        `json:"strip_left"`
	StripRight       bool        `json:"strip_right"`
	Start            int         `json:"start"`
	Stop             int         `json:"stop"`
	CharacterMap     []byte      `json:"precompiled_charsmap"`

	// BertNormalizer, WordPiece
	CleanText     *bool  `json:"clean_text"`
	HandleChinese *bool  `json:"handle_chinese_chars"`
	StripAccents  *bool  `json:"strip_accents"`
	Lowercase     *bool  `json:"lowercase"`
	Prefix        string `json:"prefix"`
	Cleanup       *bool  `json:"cleanup"`

	// ByteLevel, Metaspace
	AddPrefixSpace *bool  `json:"add_prefix_space"`
	TrimOffsets    *bool  `json:"trim_offsets"`
	UseRegex       *bool  `json:"use_regex"`
	Replacement    string `json:"replacement"`
	PrependScheme  string `json:"prepend_scheme"`
	Split          *bool  `json:"split"`

	// BertProcessing, RobertaProcessing, TemplateProcessing
	Cls           namedID                        `json:"cls"`
	Sep           namedID                        `json:"sep"`
	Single        []slotSpec                     `json:"single"`
	Pair          []slotSpec                     `json:"pair"`
	SpecialTokens map[string]struct{ IDs []int } `json:"special_tokens"`
	secondTypeID  int                            // in RobertaProcessing, which no file can set
}

// isSet reads a setting that is true unless the file says otherwise.
func isSet(setting *bool) bool { return settingOr(setting, true) }

func settingOr[T bool | string](setting *T, fallback T) T {
	if setting == nil {
		return fallback
	}
	return *setting
}

func (s *spec) build() (*Tokenizer, error) {
	s.model.vocabulary.index()
	model, err := s.model.build()
	if err != nil {
		return nil, fmt.Errorf("model %q: %w", s.model.kind(), err)
	}
	t := &Tokenizer{vocabulary: s.model.vocabulary, model: model, layout: plainLayout(), settings: s.settings}
	err = s.Normalizer.each("normalizer", t.addNormalizer)
	if err != nil {
		return nil, err
	}
	err = t.addTokens(s.AddedTokens)
	if err != nil {
		return nil, err
	}
	if s.opening != "" {
		opening, _ := t.ID(s.opening)
		closing, _ := t.ID(s.closing)
		s.PostProcessor.Cls, s.PostProcessor.Sep = namedID(opening), namedID(closing)
	}
	err = cmp.Or(
		s.PreTokenizer.each("pre-tokenizer", t.addPreTokenizer),
		s.PostProcessor.each("post-processor", t.addPostProcessor),
		s.Decoder.each("decoder", t.addDecoder),
	)
	if err != nil {
		return nil, err
	}
	if s.Decoder == nil {
		t.decoder.rewrites = append(t.decoder.rewrites, spaceBetween)
	}
	return t, nil
}

func (s *modelSpec) build() (model, error) {
	if len(s.vocabulary.ids) == 0 {
		return nil, errors.New("the vocabulary is empty")
	}
	switch s.kind() {
	case "BPE":
		return newBPE(s)
	case "WordPiece":
		return newWordPiece(s)
	case "Unigram":
		return newUnigram(s)
	}
	return nil, errUnsupported
}

// kind tells a model by its fields if the file is too old to name its type, as BERT's and RoBERTa's are.
func (s *modelSpec) kind() string {
	switch {
	case s.Type != "":
		return s.Type
	case s.merges != nil:
		return "BPE"
	case s.scores != nil:
		return "Unigram"
	case s.MaxWordCharacters > 0:
		return "WordPiece"
	}
	return "WordLevel"
}

// each hands the steps of a stage to add, with sequences flattened.
func (s *step) each(stage string, add func(step) error) error {
	steps := s.flatten(nil)
	if len(steps) > maxSteps {
		return fmt.Errorf("the %s is over the limit of %d steps", stage, maxSteps)
	}
	for i, next := range steps {
		err := next.checkGrowth(stage, steps[:i])
		if err == nil {
			err = add(next)
		}
		if err != nil {
			return fmt.Errorf("%s %q: %w", stage, next.Type, err)
		}
	}
	return nil
}

func (s *step) flatten(steps []step) []step {
	if s == nil {
		return steps
	}
	if s.Type != "Sequence" {
		return append(steps, *s)
	}
	for _, inner := range slices.Concat(s.Normalizers, s.PreTokenizers, s.Processors, s.Decoders) {
		steps = inner.flatten(steps)
	}
	return steps
}

// checkGrowth refuses steps that could blow a short text up. Normalizers may repeat, as their output is checked.
func (s *step) checkGrowth(stage string, earlier []step) error {
	if max(len(s.Content), len(s.Prepend)) > maxInsertedBytes {
		return fmt.Errorf("the text that it inserts is over the limit of %d bytes", maxInsertedBytes)
	}
	lengthens := s.Type == "ByteLevel" || s.Type == "Metaspace" || s.Type == "Replace" && stage != "normalizer"
	if lengthens && slices.ContainsFunc(earlier, func(e step) bool { return e.Type == s.Type }) {
		return fmt.Errorf("using it twice is %w", errUnsupported)
	}
	return nil
}

// find returns a stage's first step of a type, or nil.
func (s *step) find(stepType string) *step {
	if s == nil || s.Type == stepType {
		return s
	}
	for _, steps := range [][]step{s.Normalizers, s.PreTokenizers, s.Processors, s.Decoders} {
		for i := range steps {
			found := steps[i].find(stepType)
			if found != nil {
				return found
			}
		}
	}
	return nil
}
