package network

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/infer/infer/internal/load/source"
)

// The values of transformer_task that we follow.
const (
	extractsFeatures = "feature-extraction"
	classifies       = "sequence-classification"
	generatesText    = "text-generation"
	generatesAny     = "any-to-any"
)

// outputNames has, for each of those, what the module takes from the network and what it calls that.
var outputNames = map[string]struct{ taken, given string }{
	extractsFeatures: {"last_hidden_state", "token_embeddings"},
	classifies:       {"logits", scoresName},
	generatesText:    {"logits", causalLogitsName},
	generatesAny:     {"logits", causalLogitsName},
}

// keys are an object's, with their values as written.
type keys map[string]json.RawMessage

// firstOutside is the first key that has a value and is not among the known ones, or "".
func (k keys) firstOutside(known []string) string {
	for _, key := range slices.Sorted(maps.Keys(k)) {
		if string(k[key]) != "null" && !slices.Contains(known, key) {
			return key
		}
	}
	return ""
}

// transformerFile is sentence_bert_config.json.
type transformerFile struct {
	MaxTokens      uint32              `json:"max_seq_length"`
	Lowers         bool                `json:"do_lower_case"`
	OtherTokenizer string              `json:"tokenizer_name_or_path"`
	Task           string              `json:"transformer_task"`
	Modalities     map[string]modality `json:"modality_config"`
	OutputName     string              `json:"module_output_name"`
	Processing     processing          `json:"processing_kwargs"`
}

// modality is how one kind of input goes through the network.
type modality struct {
	Method string          `json:"method"`
	Output json.RawMessage `json:"method_output_name"`
	Format string          `json:"format"`
}

var (
	followedKeys = []string{
		"max_seq_length", "do_lower_case", "tokenizer_name_or_path", "transformer_task", "modality_config", "module_output_name", "processing_kwargs",
	}
	harmlessKeys = []string{"unpad_inputs", "backend", "cache_dir"}
	// argumentKeys hold what transformers is given as it loads a model, under their older and newer names.
	argumentKeys      = []string{"config_args", "config_kwargs", "model_args", "model_kwargs", "tokenizer_args", "processor_kwargs"}
	harmlessArguments = []string{
		"trust_remote_code", "use_fast", "padding_side", "use_cache", "dtype", "torch_dtype", "attn_implementation", "device_map",
		"low_cpu_mem_usage", "use_safetensors", "safe_serialization", "add_pooling_layer",
	}
)

// readTransformer follows each key of the first module's settings, knows that it changes nothing, or refuses it.
func (s *Sentence) readTransformer(settings source.Settings) error {
	const name = "sentence_bert_config.json"
	var all keys
	file := transformerFile{Task: extractsFeatures}
	err := cmp.Or(source.ReadOptional(settings, name, &all), source.ReadOptional(settings, name, &file))
	if err != nil {
		return err
	}
	s.MaxTokens, s.lowers = int(file.MaxTokens), file.Lowers
	s.strips = s.strips && file.Modalities == nil
	err = cmp.Or(file.checkKeys(all), file.checkOutput(), s.checkTask(file.Task), s.readInputForm(file))
	if err != nil {
		return fmt.Errorf("%s: %w", settings.Path(name), err)
	}
	return nil
}

func (f transformerFile) checkKeys(all keys) error {
	if f.OtherTokenizer != "" {
		return errors.New("tokenizer_name_or_path is not supported: remove it, and copy that tokenizer's files here")
	}
	unknown := all.firstOutside(slices.Concat(followedKeys, harmlessKeys, argumentKeys))
	if unknown != "" {
		return fmt.Errorf("the key %.40q is not supported: remove it, if the model's results can do without", unknown)
	}
	harmless := harmlessArguments
	if f.MaxTokens != 0 {
		harmless = slices.Concat(harmless, []string{"model_max_length"})
	}
	for _, group := range argumentKeys {
		var arguments keys
		_ = json.Unmarshal(all[group], &arguments) // what is no object has no arguments
		unknown = arguments.firstOutside(harmless)
		if unknown != "" {
			return fmt.Errorf("%.40q in %s is not supported: move it to config.json or tokenizer_config.json", unknown, group)
		}
	}
	return nil
}

// textModality is the one that texts take: with "message" listed, they are made messages.
func (f transformerFile) textModality() string {
	_, chats := f.Modalities["message"]
	if chats {
		return "message"
	}
	return "text"
}

func (f transformerFile) checkOutput() error {
	names, known := outputNames[f.Task]
	if !known {
		return fmt.Errorf("the transformer_task %.40q is not supported: %q are", f.Task, slices.Sorted(maps.Keys(outputNames)))
	}
	if f.Modalities == nil {
		return nil
	}
	used, takesText := f.Modalities[f.textModality()]
	switch {
	case !takesText:
		return errors.New(`modality_config has neither "text" nor "message", and only text is supported`)
	case used.Method != "forward" || !slices.Equal(pathOf(used.Output), []string{names.taken}):
		return fmt.Errorf(`modality_config's %q is supported only with the method "forward" and the method_output_name %q`, f.textModality(), names.taken)
	case f.OutputName != names.given:
		return fmt.Errorf("module_output_name is %.40q, and only %q is supported", f.OutputName, names.given)
	}
	return nil
}

// pathOf reads one name, or a list of them. An index among them reads as "".
func pathOf(value json.RawMessage) (names []string) {
	if len(value) > 0 && value[0] == '"' {
		value = fmt.Appendf(nil, "[%s]", value)
	}
	_ = json.Unmarshal(value, &names) // the caller refuses all but one name
	return names
}

// checkTask holds the first module's output to what the next one reads.
func (s *Sentence) checkTask(task string) error {
	givesLogits := outputNames[task].given == causalLogitsName
	if givesLogits != (s.verdict != nil) || task == classifies && s.modes != nil {
		return fmt.Errorf("the transformer_task %q does not fit modules.json: Pooling follows %s, LogitScore follows %s, and nothing follows %s",
			task, extractsFeatures, generatesText, classifies)
	}
	return nil
}
