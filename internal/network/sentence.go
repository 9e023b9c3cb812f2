package network

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/infer/infer/internal/modelfile"
	"github.com/infer/infer/internal/nn"
	"github.com/infer/infer/internal/source"
)

// Sentence is how a model turns a text into one vector, as its sentence-transformers files say.
type Sentence struct {
	// Declared is false for a model without modules.json, which gets plain mean pooling.
	Declared bool
	// MaxTokens is where texts are cut, or 0 if that is left to the tokenizer.
	MaxTokens int
	// Prompt goes before a text by default. Its tokens count in the pooling if PoolsPrompt is set.
	Prompt      string
	PoolsPrompt bool

	strips, lowers bool
	modes          []nn.Pooling // their results lie side by side
	modules        []module
	keptDimensions int // 0 for all
	rankActivation string
}

// module is a Dense module after the pooling or, without a folder, a Normalize module.
type module struct {
	folder          string
	inputs, outputs int
	biased          bool
	activation      nn.Activation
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

// Dimensions is the length of a sentence vector, made of hidden states of a size.
func (s Sentence) Dimensions(hidden int) int {
	width := len(s.modes) * hidden
	for _, m := range s.modules {
		width = cmp.Or(m.outputs, width)
	}
	return min(width, cmp.Or(s.keptDimensions, width))
}

func (s Sentence) check(hidden int) error {
	width := len(s.modes) * hidden
	for _, m := range s.modules {
		if m.folder != "" && m.inputs != width {
			return fmt.Errorf("the Dense module in %s takes %d values, and the module before it gives %d", m.folder, m.inputs, width)
		}
		width = cmp.Or(m.outputs, width)
	}
	return nil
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
		switch {
		case class == "Transformer" && i == 0 && folder == ".":
		case class == "Pooling" && i == 1:
			err = s.readPooling(settings, folder)
		case class == "Dense" && s.modes != nil:
			err = s.readDense(settings, folder)
		case class == "Normalize" && s.modes != nil:
			s.modules = append(s.modules, module{})
		default:
			err = fmt.Errorf("%s: the module %q in %q is not supported there: a model must be a Transformer in its top folder, "+
				"then Pooling, then any Dense and Normalize modules", settings.Path("modules.json"), m.Type, m.Path)
		}
		if err != nil {
			return s, err
		}
	}
	err = s.readSettings(settings)
	return s, err
}

func (s *Sentence) readSettings(settings source.Settings) error {
	var transformer struct {
		MaxTokens uint16 `json:"max_seq_length"`
		Lowers    bool   `json:"do_lower_case"`
	}
	var model struct {
		Version struct {
			Library string `json:"sentence_transformers"`
		} `json:"__version__"`
		Prompts        map[string]string `json:"prompts"`
		DefaultPrompt  string            `json:"default_prompt_name"`
		KeptDimensions uint16            `json:"truncate_dim"`
		RankActivation string            `json:"activation_fn"`
	}
	const modelFile = "config_sentence_transformers.json"
	err := errors.Join(source.ReadOptional(settings, "sentence_bert_config.json", &transformer), source.ReadOptional(settings, modelFile, &model))
	if err != nil {
		return err
	}
	var major, minor int
	_, _ = fmt.Sscanf(model.Version.Library, "%d.%d", &major, &minor) // the oldest models name no version
	s.strips = major < 5 || major == 5 && minor < 4
	s.MaxTokens, s.lowers = int(transformer.MaxTokens), transformer.Lowers
	s.keptDimensions, s.rankActivation = int(model.KeptDimensions), model.RankActivation

	var listed bool
	s.Prompt, listed = model.Prompts[model.DefaultPrompt]
	if !listed && model.DefaultPrompt != "" {
		return fmt.Errorf("%s: default_prompt_name is %q, which is not among its prompts", settings.Path(modelFile), model.DefaultPrompt)
	}
	if s.Prompt != "" && s.modes == nil {
		return fmt.Errorf("%s: a default prompt is supported only in a model with a Pooling module", settings.Path(modelFile))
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

func (s *Sentence) readDense(settings source.Settings, folder string) error {
	const vector = "sentence_embedding"
	file := struct {
		Inputs     int    `json:"in_features"`
		Outputs    int    `json:"out_features"`
		Biased     bool   `json:"bias"`
		Activation string `json:"activation_function"`
		Input      string `json:"module_input_name"`
		Output     string `json:"module_output_name"`
		Residual   bool   `json:"use_residual"`
	}{Biased: true, Activation: "torch.nn.Tanh", Input: vector, Output: vector}
	name := path.Join(folder, configName)
	err := source.ReadJSON(settings, name, &file)
	if err != nil {
		return fmt.Errorf("a Dense module's settings: %w", err)
	}
	activation, known := map[string]nn.Activation{
		"Identity": nn.Identity, "Tanh": nn.Tanh, "ReLU": nn.ReLU, "GELU": nn.GELU, "SiLU": nn.SiLU,
	}[className(file.Activation, "torch.")]
	if !known {
		return fmt.Errorf("%s: the activation %q is not supported: torch's Identity, Tanh, ReLU, GELU and SiLU are", settings.Path(name), file.Activation)
	}
	if file.Input != vector || file.Output != vector || file.Residual {
		return fmt.Errorf("%s: only a Dense module that replaces the %s, with no residual, is supported", settings.Path(name), vector)
	}
	err = modelfile.CheckSize("out_features", file.Outputs, 1<<16)
	if err != nil {
		return fmt.Errorf("%s: %w", settings.Path(name), err)
	}
	s.modules = append(s.modules, module{folder, file.Inputs, file.Outputs, file.Biased, activation})
	return nil
}
