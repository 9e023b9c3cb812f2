package translate

import (
	"maps"
	"slices"
	"strings"

	"github.com/infer/infer/tensor"
	"github.com/infer/infer/weights/gguf"
)

// Standardise restates what ollama's converter wrote, or left for ollama to assume, as llama.cpp's converter has it.
func Standardise(m *gguf.Model) {
	switch m.Metadata.Text("general.architecture") {
	case "gemma3":
		if isOllamasGemma3(m) {
			standardiseGemma3(m)
		}
	case "llama":
		// It takes RoPE's size from the hidden state's, even where heads have a size of their own.
		share := m.Metadata.Number("llama.embedding_length", 0) / m.Metadata.Number("llama.attention.head_count", 1)
		if m.Metadata.Number("llama.rope.dimension_count", 0) == share {
			delete(m.Metadata, "llama.rope.dimension_count")
		}
	}
	dropTokensWithoutRows(m)
}

func has(metadata gguf.Metadata, key string) bool {
	_, found := metadata[key]
	return found
}

func isForPictures(name string) bool {
	return strings.HasPrefix(name, "v.") || strings.HasPrefix(name, "mm.")
}

func isOllamasGemma3(m *gguf.Model) bool {
	ownKeys := []string{
		"gemma3.rope.global.freq_base", "gemma3.rope.local.freq_base", "gemma3.mm.tokens_per_image",
		"tokenizer.ggml.add_padding_token", "tokenizer.ggml.add_unknown_token",
	}
	return slices.ContainsFunc(ownKeys, func(key string) bool { return has(m.Metadata, key) }) ||
		!has(m.Metadata, "gemma3.attention.layer_norm_rms_epsilon") ||
		slices.ContainsFunc(slices.Collect(maps.Keys(m.Tensors)), isForPictures)
}

// gemma3Template stands in for the one that ollama keeps outside the file.
const gemma3Template = `{{ bos_token }}
{%- set system = messages[0].content ~ '\n\n' if messages[0].role == 'system' else '' %}
{%- for turn in messages[(1 if system else 0):] %}
	{%- if turn.role not in ['user', 'assistant'] %}{{ raise_exception('only the user and the assistant take turns') }}{% endif %}
	{{- '<start_of_turn>' ~ ('user' if turn.role == 'user' else 'model') ~ '\n' }}
	{{- (system if loop.first else '') ~ turn.content | trim ~ '<end_of_turn>\n' }}
{%- endfor %}
{{- '<start_of_turn>model\n' if add_generation_prompt else '' }}`

func standardiseGemma3(m *gguf.Model) {
	const layersOf1B, scaledContext = 26, 131072
	keys, layersOf4BAndUp := m.Metadata, []float64{34, 48, 62}
	assume := func(key string, number float64) {
		keys[key] = gguf.Value{Numbers: []float64{keys.Number(key, number)}}
	}
	layers := keys.Number("gemma3.block_count", 0)

	// Until it wrote rope.freq_base, the converter gave Gemma 2's cap to a model that has none.
	isOlder := has(keys, "gemma3.rope.global.freq_base") || !has(keys, "gemma3.rope.freq_base") || layers == layersOf1B
	if isOlder && keys.Number("gemma3.final_logit_softcapping", 0) == 30 {
		delete(keys, "gemma3.final_logit_softcapping")
	}
	assume("gemma3.attention.layer_norm_rms_epsilon", 1e-6)
	assume("gemma3.rope.freq_base", keys.Number("gemma3.rope.global.freq_base", 1e6))
	assume("gemma3.rope.freq_base_swa", keys.Number("gemma3.rope.local.freq_base", 1e4))
	isScaled := slices.Contains(layersOf4BAndUp, layers) || keys.Number("gemma3.context_length", 0) >= scaledContext
	if isScaled && !has(keys, "gemma3.rope.scaling.type") {
		assume("gemma3.rope.scaling.factor", 8)
	}
	if has(keys, "gemma3.rope.scaling.beta_fast") {
		assume("gemma3.rope.scaling.yarn_beta_fast", keys.Number("gemma3.rope.scaling.beta_fast", 0))
		assume("gemma3.rope.scaling.yarn_beta_slow", keys.Number("gemma3.rope.scaling.beta_slow", 0))
	}
	if !has(keys, "tokenizer.chat_template") {
		keys["tokenizer.chat_template"] = gguf.Value{Strings: []string{gemma3Template}}
	}
	maps.DeleteFunc(m.Tensors, func(name string, _ tensor.Tensor) bool { return isForPictures(name) })
}

// dropTokensWithoutRows drops such as Gemma 3's mark for a picture, which its smaller models cannot read.
func dropTokensWithoutRows(m *gguf.Model) {
	const key = "tokenizer.ggml.tokens"
	tokens, shape := m.Metadata[key].Strings, m.Tensors["token_embd.weight"].Shape
	if len(shape) == 2 && len(tokens) > shape[0] {
		m.Metadata[key] = gguf.Value{Strings: tokens[:shape[0]]}
	}
}
