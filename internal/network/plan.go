// Package network makes a whole model of a family's body and the heads that stand on its hidden states.
package network

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/infer/infer/internal/attention"
	"github.com/infer/infer/internal/family"
	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/source"
)

// Output is what a head gives.
type Output int

// The outputs.
const (
	NextLogits  Output = iota // the vocabulary's logits for the token after each
	Vectors                   // a sentence vector for each text
	TextLabels                // the labels' logits for each text
	TokenLabels               // the labels' logits for each token
	MaskLogits                // the vocabulary's logits for each mask
	SpanLogits                // for each token, the logits of an answer's starting and ending there
)

// Plan is a checked description of a model whose weights have not been read.
type Plan struct {
	family.Blueprint
	// Offered lists the outputs that the settings promise, the one that the model was trained for first.
	Offered []Output
	Labels  []string
	// LabelScoring is how a classifier's logits become scores, and RankScoring how a cross-encoder's one logit does.
	LabelScoring, RankScoring Scoring
	Sentence                  Sentence
	// NoVectors is why a decoder that generates does not also embed, if it has sentence-transformers files.
	NoVectors error
}

const configName = "config.json"

// configFile has the keys of config.json that mean the same in every family.
type configFile struct {
	ModelType     string                     `json:"model_type"`
	Architectures []string                   `json:"architectures"`
	Quantization  map[string]json.RawMessage `json:"quantization_config"`
	labelKeys
}

// Read finds a model's family among the entries, and refuses a model that we cannot run.
func Read(settings source.Settings, entries ...family.Entry) (*Plan, error) {
	file := configFile{labelKeys: labelKeys{Count: 2}}
	var content json.RawMessage
	err := cmp.Or(source.ReadJSON(settings, configName, &content), source.ReadJSON(settings, configName, &file))
	if errors.Is(err, fs.ErrNotExist) { // modules.json may start with a module that has none
		_, refusal := readSentence(settings)
		return nil, cmp.Or(refusal, err)
	} else if err != nil {
		return nil, err
	}
	blueprint, err := file.configure(content, entries)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", settings.Path(configName), err)
	}
	p := &Plan{Blueprint: *blueprint}
	if p.Causal {
		return p, cmp.Or(p.offerDecoderHeads(settings, file), p.readEndTokens(settings))
	}
	p.Sentence, err = readSentence(settings)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(p.offerHeads(file), p.Sentence.check(p.Hidden))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", settings.Path(configName), err)
	}
	return p, nil
}

func (f configFile) configure(content []byte, entries []family.Entry) (*family.Blueprint, error) {
	if len(f.Quantization) > 0 {
		return nil, errors.New("it has quantization_config, and a quantised checkpoint is not supported: " +
			"use the F32, F16 or BF16 model that it was made from")
	}
	var known []string
	for _, entry := range entries {
		if slices.Contains(entry.ModelTypes, f.ModelType) {
			return entry.Configure(family.Config{ModelType: f.ModelType, JSON: content})
		}
		known = append(known, entry.ModelTypes...)
	}
	return nil, fmt.Errorf("the model_type %q is not supported: use a model of type %s", f.ModelType, strings.Join(known, ", "))
}

func (p *Plan) readEndTokens(settings source.Settings) error {
	generation := struct {
		EndTokens family.TokenList `json:"eos_token_id"`
	}{p.EndTokens}
	err := source.ReadOptional(settings, "generation_config.json", &generation)
	p.EndTokens = generation.EndTokens
	return err
}

// offerDecoderHeads gives no vectors from a model that was trained only to write, since they would mean little.
func (p *Plan) offerDecoderHeads(settings source.Settings, f configFile) error {
	sentence, err := readSentence(settings)
	if err == nil && len(sentence.modes) == 0 {
		err = fmt.Errorf("%s has no Pooling module", settings.Path("modules.json"))
	}
	err = cmp.Or(err, sentence.check(p.Hidden))
	switch bare := f.savedBare(); {
	case bare && err != nil:
		return err
	case err != nil || !bare && !sentence.Declared:
		p.Offered, p.NoVectors = []Output{NextLogits}, err
	case bare && !p.Tied:
		p.Offered, p.Sentence = []Output{Vectors}, sentence
	default:
		p.Offered, p.Sentence = []Output{Vectors, NextLogits}, sentence
	}
	return nil
}

// savedBare tells a class such as Qwen3Model from Qwen3ForCausalLM and GPT2LMHeadModel.
func (f configFile) savedBare() bool {
	return len(f.Architectures) == 1 && strings.HasSuffix(f.Architectures[0], "Model") && !strings.Contains(f.Architectures[0], "Head")
}

// AsEmbedder is the plan with no output but vectors.
func (p *Plan) AsEmbedder() *Plan {
	embedder := *p
	embedder.Offered = []Output{Vectors}
	return &embedder
}

// Parameters leaves out the logits of a decoder that gives none.
func (p *Plan) Parameters() int64 {
	counted := p.Blueprint
	counted.Causal = p.Causal && !slices.Equal(p.Offered, []Output{Vectors})
	return counted.Parameters()
}

func (p *Plan) offerHeads(f configFile) error {
	savedAs := func(suffix string) bool {
		return slices.ContainsFunc(f.Architectures, func(class string) bool { return strings.HasSuffix(class, suffix) })
	}
	switch {
	case p.Classifier != nil && savedAs("ForSequenceClassification"):
		p.Offered = []Output{TextLabels}
	case p.Tagger != nil && savedAs("ForTokenClassification"):
		p.Offered = []Output{TokenLabels}
	}
	labelled := len(p.Offered) > 0
	if p.Logits != nil && (savedAs("ForMaskedLM") || savedAs("ForPreTraining")) {
		p.Offered = append(p.Offered, MaskLogits)
	}
	if savedAs("ForQuestionAnswering") {
		p.Offered = append(p.Offered, SpanLogits)
	}
	pools := len(p.Sentence.modes) > 0
	switch {
	case pools && p.Sentence.Declared:
		p.Offered = slices.Insert(p.Offered, 0, Vectors)
	case pools:
		p.Offered = append(p.Offered, Vectors)
	case len(p.Offered) == 0:
		return errors.New("architectures names no head, and modules.json has no Pooling module: the model has no output")
	}
	if labelled {
		return p.readLabels(f.labelKeys)
	}
	return nil
}

// Offers reports whether the settings promise an output.
func (p *Plan) Offers(output Output) bool { return slices.Contains(p.Offered, output) }

// CacheLayout sorts the layers by their windows.
func (p *Plan) CacheLayout() kv.Layout {
	windows := make([]int, p.Layers)
	copy(windows, p.Windows)
	return kv.NewLayout(windows...)
}

// CacheShape describes a page of so many layers on the host.
func (p *Plan) CacheShape(layers int) kv.Shape {
	return kv.Shape{Layers: layers, Heads: p.Heads.KVHeads, BlockLen: attention.Shape(p.Heads).BlockLen()}
}
