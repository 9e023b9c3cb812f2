package network

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/source"
)

// Sentence is how a model turns a text into one vector, or a pair into scores, as its sentence-transformers files say.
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
	// Chat is nil unless texts go through the chat template.
	Chat *Chat

	prompts        map[string]string
	strips, lowers bool
	modes          []nn.Pooling // their results lie side by side
	// firstFollowsPrompt moves the pooling cls past a prompt that is not pooled.
	firstFollowsPrompt bool
	modules            []module
	// A cross-encoder's scores come from its last module, if it givesScores; or from a verdict; or from its own classifier.
	givesScores    bool
	verdict        *verdict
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

func readSentence(settings source.Settings) (Sentence, error) {
	var listed []struct{ Path, Type string }
	err := source.ReadOptional(settings, "modules.json", &listed)
	if err != nil || listed == nil {
		return MeanPooling(), err
	}
	s := Sentence{Declared: true}
	for i, m := range listed {
		class, folder := className(m.Type, "sentence_transformers."), path.Clean(m.Path)
		hasVector, hasFolder := s.modes != nil && !s.givesScores, folder != "."
		followsTransformer := i == 1 && !s.Static && hasFolder
		switch {
		case class == "Transformer" && i == 0:
		case class == "StaticEmbedding" && i == 0:
			s.Static, s.PoolsPrompt, s.modes = true, true, []nn.Pooling{nn.PoolMean}
		case class == "Pooling" && followsTransformer:
			err = s.readPooling(settings, folder)
		case class == "LogitScore" && followsTransformer:
			err = s.readVerdict(settings, folder)
		case class == denseClass && hasVector && hasFolder:
			err = s.readDense(settings, folder)
		case class == layerNormClass && hasVector && hasFolder:
			err = s.readLayerNorm(settings, folder)
		case class == normalizeClass && hasVector:
			err = s.readNormalize(settings, folder)
		case class == "Dropout" && hasVector: // it acts only in training
		default:
			err = fmt.Errorf("%s: the module %q in %q is not supported there: a model must be a Transformer and LogitScore; or a Transformer "+
				"and Pooling, or a StaticEmbedding, then any Dense, LayerNorm, Normalize and Dropout modules", settings.Path("modules.json"), m.Type, m.Path)
		}
		if err != nil {
			return s, err
		}
	}
	err = s.readModelSettings(settings)
	if err == nil {
		err = s.readTransformer(settings)
	}
	return s, err
}

func (s *Sentence) readModelSettings(settings source.Settings) error {
	const name = "config_sentence_transformers.json"
	var file struct {
		Version struct {
			Library string `json:"sentence_transformers"`
		} `json:"__version__"`
		Kind           string            `json:"model_type"`
		Prompts        map[string]string `json:"prompts"`
		DefaultPrompt  string            `json:"default_prompt_name"`
		KeptDimensions uint16            `json:"truncate_dim"`
		RankActivation string            `json:"activation_fn"`
	}
	err := source.ReadOptional(settings, name, &file)
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"", "SentenceTransformer", "CrossEncoder"}, file.Kind) {
		return fmt.Errorf("%s: the model_type %.40q is not supported: SentenceTransformer and CrossEncoder are", settings.Path(name), file.Kind)
	}
	var major, minor int
	_, _ = fmt.Sscanf(file.Version.Library, "%d.%d", &major, &minor) // the oldest models name no version
	savedSince := func(version ...int) bool { return slices.Compare([]int{major, minor}, version) >= 0 }
	poolsStates := s.modes != nil && !s.Static && !s.givesScores
	s.strips, s.firstFollowsPrompt = poolsStates && !savedSince(5, 4), savedSince(5, 5)
	s.prompts, s.keptDimensions, s.rankActivation = file.Prompts, int(file.KeptDimensions), file.RankActivation

	var known bool
	s.Prompt, known = s.prompts[file.DefaultPrompt]
	if !known && !slices.Contains([]string{"", Query, Document}, file.DefaultPrompt) {
		return fmt.Errorf("%s: default_prompt_name is %q, which is not among its prompts", settings.Path(name), file.DefaultPrompt)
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
