package bert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/infer/infer/internal/modelfile"
	"github.com/infer/infer/kernels"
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
	modes          []poolingMode // their results lie side by side
	steps          []step
	keptDimensions int // 0 for all
	rankActivation string
}

// step is a Dense module after the pooling or, without a folder, a Normalize module.
type step struct {
	dir             string
	inputs, outputs int
	biased          bool
	activation      kernels.Activation
}

func meanPooling() Sentence {
	return Sentence{PoolsPrompt: true, strips: true, modes: []poolingMode{poolMean}}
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

// Dimensions is the length of a sentence vector.
func (c Config) Dimensions() int {
	width := len(c.Sentence.modes) * c.Hidden
	for _, step := range c.Sentence.steps {
		width = cmp.Or(step.outputs, width)
	}
	return min(width, cmp.Or(c.Sentence.keptDimensions, width))
}

func (s Sentence) check(hidden int) error {
	width := len(s.modes) * hidden
	for _, step := range s.steps {
		if step.dir != "" && step.inputs != width {
			return fmt.Errorf("the Dense module in %s takes %d values, and the module before it gives %d", step.dir, step.inputs, width)
		}
		width = cmp.Or(step.outputs, width)
	}
	return nil
}

func readOptional[T any](dir, name string, into *T) error {
	err := modelfile.ReadJSON(filepath.Join(dir, name), modelfile.MaxConfigBytes, into)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func readSentence(dir string) (Sentence, error) {
	var modules []struct{ Path, Type string }
	if err := readOptional(dir, "modules.json", &modules); err != nil || modules == nil {
		return meanPooling(), err
	}
	s := Sentence{Declared: true}
	for i, module := range modules {
		var err error
		switch class, folder := className(module.Type, "sentence_transformers."), filepath.Join(dir, module.Path); {
		case class == "Transformer" && i == 0 && path.Clean(module.Path) == ".":
		case class == "Pooling" && i == 1:
			err = s.readPooling(folder)
		case class == "Dense" && s.modes != nil:
			err = s.readDense(folder)
		case class == "Normalize" && s.modes != nil:
			s.steps = append(s.steps, step{})
		default:
			err = fmt.Errorf("%s: the module %q in %q is not supported there: a model must be a Transformer in its top folder, "+
				"then Pooling, then any Dense and Normalize modules", filepath.Join(dir, "modules.json"), module.Type, module.Path)
		}
		if err != nil {
			return s, err
		}
	}
	err := s.readSettings(dir)
	return s, err
}

func (s *Sentence) readSettings(dir string) error {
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
	if err := errors.Join(readOptional(dir, "sentence_bert_config.json", &transformer), readOptional(dir, modelFile, &model)); err != nil {
		return err
	}
	var major, minor int
	_, _ = fmt.Sscanf(model.Version.Library, "%d.%d", &major, &minor) // the oldest models name no version
	s.strips = major < 5 || major == 5 && minor < 4
	s.MaxTokens, s.lowers = int(transformer.MaxTokens), transformer.Lowers
	s.keptDimensions, s.rankActivation = int(model.KeptDimensions), model.RankActivation

	var listed bool
	if s.Prompt, listed = model.Prompts[model.DefaultPrompt]; !listed && model.DefaultPrompt != "" {
		return fmt.Errorf("%s: default_prompt_name is %q, which is not among its prompts", filepath.Join(dir, modelFile), model.DefaultPrompt)
	}
	if s.Prompt != "" && s.modes == nil {
		return fmt.Errorf("%s: a default prompt is supported only in a model with a Pooling module", filepath.Join(dir, modelFile))
	}
	return nil
}

func (s *Sentence) readPooling(dir string) error {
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
	path := filepath.Join(dir, "config.json")
	if err := modelfile.ReadJSON(path, modelfile.MaxConfigBytes, &file); err != nil {
		return fmt.Errorf("the Pooling module's settings: %w", err)
	}
	known := []poolingMode{poolFirst, poolMax, poolMean, poolRootMean, poolWeighted, poolLast}
	s.modes, s.PoolsPrompt = file.Modes, file.PoolsPrompt
	for i, on := range []bool{file.First, file.Max, file.Mean, file.RootMean, file.Weighted, file.Last} {
		if on && file.Modes == nil {
			s.modes = append(s.modes, known[i])
		}
	}
	unknown := slices.ContainsFunc(s.modes, func(mode poolingMode) bool { return !slices.Contains(known, mode) })
	if unknown || len(s.modes) == 0 || len(s.modes) > len(known) {
		return fmt.Errorf("%s: the pooling %.40q is not supported: use one or more of %q", path, s.modes, known)
	}
	return nil
}

// modeList is one mode or a list of them.
type modeList []poolingMode

func (l *modeList) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	return json.Unmarshal([]byte(strings.ToLower(string(text))), (*[]poolingMode)(l))
}

func (s *Sentence) readDense(dir string) error {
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
	path := filepath.Join(dir, "config.json")
	if err := modelfile.ReadJSON(path, modelfile.MaxConfigBytes, &file); err != nil {
		return fmt.Errorf("a Dense module's settings: %w", err)
	}
	activation, known := map[string]kernels.Activation{
		"Identity": kernels.Identity, "Tanh": kernels.Tanh, "ReLU": kernels.ReLU, "GELU": kernels.GELU, "SiLU": kernels.SiLU,
	}[className(file.Activation, "torch.")]
	if !known {
		return fmt.Errorf("%s: the activation %q is not supported: torch's Identity, Tanh, ReLU, GELU and SiLU are", path, file.Activation)
	}
	if file.Input != vector || file.Output != vector || file.Residual {
		return fmt.Errorf("%s: only a Dense module that replaces the %s, with no residual, is supported", path, vector)
	}
	if err := modelfile.CheckSize("out_features", file.Outputs, 1<<16); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	s.steps = append(s.steps, step{dir, file.Inputs, file.Outputs, file.Biased, activation})
	return nil
}
