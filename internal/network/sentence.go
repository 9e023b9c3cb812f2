package network

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/internal/source"
)

// Sentence is how a model turns a text into one vector, as its sentence-transformers files say.
type Sentence struct {
	// Declared is false for a model without modules.json, which gets plain mean pooling.
	Declared bool
	// Static embeddings take a text without special tokens, even an empty one, and only MaxTokens limits it.
	Static bool
	// MaxTokens is where texts are cut, or 0 if that is left to the tokenizer.
	MaxTokens int
	// Prompt goes before a text by default. Its tokens count in the pooling if PoolsPrompt is set.
	Prompt      string
	PoolsPrompt bool

	ownPrompts     map[string]string
	strips, lowers bool
	modes          []nn.Pooling // their results lie side by side
	modules        []module
	keptDimensions int // 0 for all
	rankActivation string
}

// MeanPooling is what a model without modules.json gets.
func MeanPooling() Sentence {
	return Sentence{PoolsPrompt: true, strips: true, modes: []nn.Pooling{nn.PoolMean}}
}

// Prepare does to a text what sentence-transformers does before it tokenizes.
func (s Sentence) Prepare(text string) string {
	if s.strips {
		// Python counts the four information separators as white space.
		text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f })
	}
	if s.lowers {
		text = cases.Lower(language.Und).String(text)
	}
	return text
}

// usualPrompts are those that sentence-transformers gives every model, empty unless it says otherwise.
var usualPrompts = []string{"document", "query"}

// NamedPrompt returns one of the model's prompts.
func (s Sentence) NamedPrompt(name string) (prompt string, known bool) {
	prompt, known = s.ownPrompts[name]
	return prompt, known || slices.Contains(usualPrompts, name)
}

// PromptNames lists the names that NamedPrompt knows.
func (s Sentence) PromptNames() []string {
	names := append(slices.Collect(maps.Keys(s.ownPrompts)), usualPrompts...)
	slices.Sort(names)
	return slices.Compact(names)
}

func readSentence(settings source.Settings) (Sentence, error) {
	var listed []struct{ Path, Type string }
	err := source.ReadOptional(settings, "modules.json", &listed)
	if err != nil || listed == nil {
		return MeanPooling(), err
	}
	s := Sentence{Declared: true}
	for i, m := range listed {
		class, folder := className(m.Type, "sentence_transformers."), path.Clean(m.Path)
		pooled, hasFolder := s.modes != nil, folder != "."
		switch {
		case class == "Transformer" && i == 0:
		case class == "StaticEmbedding" && i == 0:
			s.Static, s.PoolsPrompt, s.modes = true, true, []nn.Pooling{nn.PoolMean}
		case class == "Pooling" && i == 1 && !pooled && hasFolder:
			err = s.readPooling(settings, folder)
		case class == denseClass && pooled && hasFolder:
			err = s.readDense(settings, folder)
		case class == layerNormClass && pooled && hasFolder:
			err = s.readLayerNorm(settings, folder)
		case class == normalizeClass && pooled:
			s.modules = append(s.modules, module{class: normalizeClass})
		case class == "Dropout" && pooled: // it acts only in training
		default:
			err = fmt.Errorf("%s: the module %q in %q is not supported there: a model must be a Transformer and Pooling, or a "+
				"StaticEmbedding, then any Dense, LayerNorm, Normalize and Dropout modules", settings.Path("modules.json"), m.Type, m.Path)
		}
		if err != nil {
			return s, err
		}
	}
	err = errors.Join(s.readTransformer(settings), s.readModelSettings(settings))
	return s, err
}

func (s *Sentence) readTransformer(settings source.Settings) error {
	const name = "sentence_bert_config.json"
	var file struct {
		MaxTokens      uint32                     `json:"max_seq_length"`
		Lowers         bool                       `json:"do_lower_case"`
		OtherTokenizer string                     `json:"tokenizer_name_or_path"`
		ConfigArgs     map[string]json.RawMessage `json:"config_args"`
		TokenizerArgs  map[string]json.RawMessage `json:"tokenizer_args"`
	}
	err := source.ReadOptional(settings, name, &file)
	if err != nil {
		return err
	}
	if file.OtherTokenizer != "" {
		return fmt.Errorf("%s: tokenizer_name_or_path is not supported: remove it, and copy that tokenizer's files here", settings.Path(name))
	}
	harmless := []string{"trust_remote_code", "use_fast", "padding_side", "use_cache"}
	if file.MaxTokens != 0 {
		harmless = append(harmless, "model_max_length")
	}
	for _, key := range append(slices.Sorted(maps.Keys(file.ConfigArgs)), slices.Sorted(maps.Keys(file.TokenizerArgs))...) {
		if !slices.Contains(harmless, key) {
			return fmt.Errorf("%s: %.40q in config_args or tokenizer_args is not supported: move it to config.json or "+
				"tokenizer_config.json", settings.Path(name), key)
		}
	}
	s.MaxTokens, s.lowers = int(file.MaxTokens), file.Lowers
	return nil
}

func (s *Sentence) readModelSettings(settings source.Settings) error {
	const name = "config_sentence_transformers.json"
	var file struct {
		Version struct {
			Library string `json:"sentence_transformers"`
		} `json:"__version__"`
		Prompts        map[string]string `json:"prompts"`
		DefaultPrompt  string            `json:"default_prompt_name"`
		KeptDimensions uint16            `json:"truncate_dim"`
		RankActivation string            `json:"activation_fn"`
	}
	err := source.ReadOptional(settings, name, &file)
	if err != nil {
		return err
	}
	var major, minor int
	_, _ = fmt.Sscanf(file.Version.Library, "%d.%d", &major, &minor) // the oldest models name no version
	s.strips = !s.Static && (major < 5 || major == 5 && minor < 4)
	s.ownPrompts, s.keptDimensions, s.rankActivation = file.Prompts, int(file.KeptDimensions), file.RankActivation

	var known bool
	s.Prompt, known = s.NamedPrompt(file.DefaultPrompt)
	if !known && file.DefaultPrompt != "" {
		return fmt.Errorf("%s: default_prompt_name is %q, which is not among its prompts", settings.Path(name), file.DefaultPrompt)
	}
	if s.Prompt != "" && s.modes == nil {
		return fmt.Errorf("%s: a default prompt is supported only in a model with a Pooling module", settings.Path(name))
	}
	return nil
}

func (s *Sentence) readPooling(settings source.Settings, folder string) error {
	file := struct {
		Modes       modeList `json:"pooling_mode"`
		First       bool     `json:"pooling_mode_cls_token"`
		Max         bool     `json:"pooling_mode_max_tokens"`
		Mean        bool     `json:"pooling_mode_mean_tokens"`
		RootMean    bool     `json:"pooling_mode_mean_sqrt_len_tokens"`
		Weighted    bool     `json:"pooling_mode_weightedmean_tokens"`
		Last        bool     `json:"pooling_mode_lasttoken"`
		PoolsPrompt bool     `json:"include_prompt"`
	}{Mean: true, PoolsPrompt: true}
	name := path.Join(folder, configName)
	err := source.ReadJSON(settings, name, &file)
	if err != nil {
		return fmt.Errorf("the Pooling module's settings: %w", err)
	}
	known := []nn.Pooling{nn.PoolFirst, nn.PoolMax, nn.PoolMean, nn.PoolRootMean, nn.PoolWeighted, nn.PoolLast}
	s.modes, s.PoolsPrompt = file.Modes, file.PoolsPrompt
	for i, on := range []bool{file.First, file.Max, file.Mean, file.RootMean, file.Weighted, file.Last} {
		if on && file.Modes == nil {
			s.modes = append(s.modes, known[i])
		}
	}
	unknown := slices.ContainsFunc(s.modes, func(mode nn.Pooling) bool { return !slices.Contains(known, mode) })
	if unknown || len(s.modes) == 0 || len(s.modes) > len(known) {
		return fmt.Errorf("%s: the pooling %.40q is not supported: use one or more of %q", settings.Path(name), s.modes, known)
	}
	return nil
}

// modeList is one mode or a list of them.
type modeList []nn.Pooling

func (l *modeList) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	return json.Unmarshal([]byte(strings.ToLower(string(text))), (*[]nn.Pooling)(l))
}
