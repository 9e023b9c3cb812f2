package network

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/modelfile"
	"github.com/infer/infer/internal/load/source"
	"github.com/infer/infer/tensor"
)

// The classes of the modules that work on a pooled vector.
const (
	denseClass     = "Dense"
	layerNormClass = "LayerNorm"
	normalizeClass = "Normalize"
)

// The names under which modules hand on their results.
const (
	vectorName       = "sentence_embedding"
	scoresName       = "scores"
	causalLogitsName = "causal_logits"
)

// wiring is what a module reads and writes.
type wiring struct {
	Input  string `json:"module_input_name"`
	Output string `json:"module_output_name"`
}

// module is one that works on a pooled vector. Normalize has nothing but its class.
type module struct {
	class, folder   string
	inputs, outputs int
	biased          bool
	activation      nn.Activation
}

func (s *Sentence) readNormalize(settings source.Settings, folder string) error {
	s.modules = append(s.modules, module{class: normalizeClass})
	if folder == "." {
		return nil
	}
	name, file := path.Join(folder, configName), wiring{vectorName, vectorName}
	err := source.ReadOptional(settings, name, &file)
	if err == nil && file != (wiring{vectorName, vectorName}) {
		return fmt.Errorf("%s: a Normalize module's module_input_name and module_output_name must be %q", settings.Path(name), vectorName)
	}
	return err
}

func (s *Sentence) readLayerNorm(settings source.Settings, folder string) error {
	var file struct {
		Size int `json:"dimension"`
	}
	err := source.ReadJSON(settings, path.Join(folder, configName), &file)
	if err != nil {
		return fmt.Errorf("a LayerNorm module's settings: %w", err)
	}
	s.modules = append(s.modules, module{class: layerNormClass, folder: folder, inputs: file.Size, outputs: file.Size})
	return nil
}

func (s *Sentence) readDense(settings source.Settings, folder string) error {
	file := struct {
		Inputs     int    `json:"in_features"`
		Outputs    int    `json:"out_features"`
		Biased     bool   `json:"bias"`
		Activation string `json:"activation_function"`
		Residual   bool   `json:"use_residual"`
		wiring
	}{Biased: true, Activation: "torch.nn.Tanh", wiring: wiring{vectorName, vectorName}}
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
	s.givesScores = file.Output == scoresName && !s.Static
	switch {
	case file.Input != vectorName || file.Output != vectorName && !s.givesScores:
		return fmt.Errorf("%s: a Dense module's module_input_name must be %q, and its module_output_name that or %q", settings.Path(name), vectorName, scoresName)
	case file.Residual:
		return fmt.Errorf("%s: use_residual is true, and a Dense module with a residual is not supported", settings.Path(name))
	}
	err = modelfile.CheckSize("out_features", file.Outputs, 1<<16)
	if err != nil {
		return fmt.Errorf("%s: %w", settings.Path(name), err)
	}
	s.modules = append(s.modules, module{denseClass, folder, file.Inputs, file.Outputs, file.Biased, activation})
	return nil
}

// Dimensions is the length of a sentence vector, made of hidden states of a size.
func (s Sentence) Dimensions(hidden int) int {
	width := len(s.modes) * hidden
	for _, m := range s.modules {
		width = cmp.Or(m.outputs, width)
	}
	return min(width, cmp.Or(s.keptDimensions, width))
}

// Normalizes reports whether the last module gives each vector a length of 1.
func (s Sentence) Normalizes() bool {
	return len(s.modules) > 0 && s.modules[len(s.modules)-1].class == normalizeClass
}

func (s Sentence) check(hidden, vocabulary int) error {
	if s.verdict != nil {
		return s.verdict.check(vocabulary)
	}
	width := len(s.modes) * hidden
	for _, m := range s.modules {
		if m.class != normalizeClass && m.inputs != width {
			return fmt.Errorf("the %s module in %s takes %d values, and the module before it gives %d", m.class, m.folder, m.inputs, width)
		}
		width = cmp.Or(m.outputs, width)
	}
	return nil
}

func (b builder) sentenceHead(ctx context.Context, from source.Source, memory nn.Memory) (*head, error) {
	s := &b.Sentence
	zeros, err := memory.Upload(tensor.NewMatrix(1, b.Hidden))
	if err != nil {
		return nil, err
	}
	x := b.top.Rows(len(s.modes) * b.Hidden)
	h := &head{poolings: s.modes, firstFollowsPrompt: s.firstFollowsPrompt, pooled: x, emptyText: zeros, width: s.Dimensions(b.Hidden)}
	for _, m := range s.modules {
		if m.class == normalizeClass {
			h.steps = append(h.steps, step{b.top.Norm(nn.NormSpec{}), x})
			continue
		}
		tensors, err := from.Tensors(ctx, m.folder)
		if err != nil {
			return nil, err
		}
		next := m.build(b.top.From(tensors))
		h.steps, x = append(h.steps, next), next.out
		_ = tensors.Close() // they were only read
	}
	return h, nil
}

func (m module) build(load nn.Loader) step {
	const torchEpsilon = 1e-5
	out := load.Rows(m.outputs)
	if m.class == layerNormClass {
		return step{load.LayerNorm("norm", m.outputs, torchEpsilon, true), out}
	}
	return step{load.Linear("head", m.activation, nn.Sensitive(load.Stored("linear", m.outputs, m.inputs, m.biased))), out}
}

// verdict is a LogitScore module: a decoder scores a text by its next token's logit for yes, less any for no.
type verdict struct {
	Yes   int    `json:"true_token_id"`
	No    *int   `json:"false_token_id"`
	Input string `json:"module_input_name"`
}

func (s *Sentence) readVerdict(settings source.Settings, folder string) error {
	name := path.Join(folder, configName)
	s.verdict = &verdict{Yes: -1, Input: causalLogitsName}
	err := source.ReadJSON(settings, name, s.verdict)
	if err != nil {
		return fmt.Errorf("the LogitScore module's settings: %w", err)
	}
	if s.verdict.Input != causalLogitsName {
		return fmt.Errorf("%s: module_input_name is %.40q, and only %q is supported", settings.Path(name), s.verdict.Input, causalLogitsName)
	}
	return nil
}

func (v *verdict) check(vocabulary int) error {
	isToken := func(id int) bool { return id >= 0 && id < vocabulary }
	if !isToken(v.Yes) || v.No != nil && !isToken(*v.No) {
		return fmt.Errorf("the LogitScore module's true_token_id and false_token_id must be from 0 to %d", vocabulary-1)
	}
	return nil
}

func (v *verdict) of(logits []float32) float32 {
	if v.No == nil {
		return logits[v.Yes]
	}
	return logits[v.Yes] - logits[*v.No]
}
