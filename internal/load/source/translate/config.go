package translate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/text/tokenizer"
	"github.com/infer/infer/weights/gguf"
)

// config has the keys of config.json for every architecture. A family ignores those that are not its own.
type config struct {
	ModelType    string   `json:"model_type"`
	Layers       float64  `json:"num_hidden_layers"`
	Hidden       float64  `json:"hidden_size"`
	FeedForward  int      `json:"intermediate_size"`
	Vocabulary   int      `json:"vocab_size"`
	Heads        float64  `json:"num_attention_heads"`
	KVHeads      float64  `json:"num_key_value_heads"`
	HeadDim      int      `json:"head_dim"`
	Positions    float64  `json:"max_position_embeddings"`
	RMSEpsilon   float64  `json:"rms_norm_eps,omitempty"`
	NormEpsilon  float64  `json:"layer_norm_eps,omitempty"`
	Tied         bool     `json:"tie_word_embeddings"`
	Causal       bool     `json:"is_causal"`
	EndTokens    []int    `json:"eos_token_id"`
	Segments     int      `json:"type_vocab_size,omitempty"`
	QKVBias      bool     `json:"attention_bias"`
	OutputBias   bool     `json:"attention_out_bias"`
	MLPBias      bool     `json:"mlp_bias"`
	Window       float64  `json:"sliding_window,omitempty"`
	FullInterval float64  `json:"sliding_window_pattern,omitempty"`
	LayerTypes   []string `json:"layer_types,omitempty"`
	ropeKeys

	GPT2FeedForward int     `json:"n_inner,omitempty"`
	GPT2Epsilon     float64 `json:"layer_norm_epsilon,omitempty"`

	RoPELayers   []float64 `json:"no_rope_layers,omitempty"`
	SlidingTheta float64   `json:"rope_local_base_freq,omitempty"`
	ScoreSquare  float64   `json:"query_pre_attn_scalar,omitempty"`

	EmbeddingMultiplier float64 `json:"embedding_multiplier,omitempty"`
	AttentionMultiplier float64 `json:"attention_multiplier,omitempty"`
	ResidualMultiplier  float64 `json:"residual_multiplier,omitempty"`
	LogitDivisor        float64 `json:"logits_scaling,omitempty"`
}

// reader reads the keys of a file's architecture, and keeps the first thing that is wrong with them.
type reader struct {
	*gguf.Model
	prefix string
	err    error
}

func (r *reader) fail(format string, args ...any) { r.err = cmp.Or(r.err, fmt.Errorf(format, args...)) }

func (r *reader) numbers(key string) []float64 { return r.Metadata[r.prefix+key].Numbers }

// number also takes a list with the same value for each layer.
func (r *reader) number(key string, fallback float64) float64 {
	if len(slices.Compact(slices.Clone(r.numbers(key)))) > 1 {
		r.fail("%s%s differs between layers, which is not supported", r.prefix, key)
	}
	return r.Metadata.Number(r.prefix+key, fallback)
}

func (r *reader) required(key string) float64 {
	value := r.number(key, 0)
	if !(value > 0) {
		r.fail("the key %s%s is missing, or not positive: convert the model again", r.prefix, key)
	}
	return value
}

func (r *reader) has(tensor string) bool {
	_, found := r.Tensors[tensor]
	return found
}

// side is the size of a tensor's first dimension, or with -1 of its last. Converters get the keys for some sizes wrong.
func (r *reader) side(tensor string, dimension int) int {
	shape := r.Tensors[tensor].Shape
	if shape == nil {
		r.fail("it has no tensor %q: name a file that has the model's weights", tensor)
		return 0
	}
	return shape[(dimension+len(shape))%len(shape)]
}

// lackedKeys change the maths, unless they are 0, in a way that no family has.
var lackedKeys = []string{
	"expert_count", "attn_logit_softcapping", "final_logit_softcapping", "attention.max_alibi_bias", "attention.clamp_kqv",
	"rope.dimension_sections", "rope.scaling.yarn_ext_factor", "rope.scaling.yarn_log_multiplier",
}

func (r *reader) commonConfig() *config {
	for _, key := range lackedKeys {
		value := r.Metadata.Number(r.prefix+key, 0)
		if value != 0 {
			r.fail("%s%s is %v, which is not supported: use a model without it", r.prefix, key, value)
		}
	}
	c := &config{
		Layers: r.required("block_count"), Hidden: r.required("embedding_length"), Positions: r.required("context_length"),
		Heads: r.required("attention.head_count"), Causal: r.number("attention.causal", 1) != 0,
		Vocabulary: r.side("token_embd.weight", 0), FeedForward: r.side("blk.0.ffn_down.weight", -1), Tied: !r.has("output.weight"),
		QKVBias: r.has("blk.0.attn_q.bias"), OutputBias: r.has("blk.0.attn_output.bias"), MLPBias: r.has("blk.0.ffn_down.bias"),
		EndTokens: tokenizer.GGUF(r.Metadata).EndTokens(),
	}
	c.KVHeads, c.HeadDim = r.number("attention.head_count_kv", c.Heads), int(r.number("attention.key_length", c.Hidden/c.Heads))
	return c
}

// sentenceFiles are those of an embedder. Its vectors are normalised, as llama.cpp's are, unless the file says not.
func (r *reader) sentenceFiles() map[string][]byte {
	modules := `{"type": "sentence_transformers.models.Transformer"}, {"type": "sentence_transformers.models.Pooling", "path": "pooling"}`
	if r.number("normalize_embeddings", 1) != 0 {
		modules += `, {"type": "sentence_transformers.models.Normalize"}`
	}
	kind := r.number("pooling_type", 0)
	mode, known := map[float64]string{1: "mean", 2: "cls", 3: "lasttoken"}[kind]
	if known {
		return map[string][]byte{"modules.json": []byte("[" + modules + "]"), "pooling/config.json": fmt.Appendf(nil, `{"pooling_mode": %q}`, mode)}
	}
	if kind != 0 {
		r.fail("%spooling_type is %v, and a GGUF reranker is not supported: use the safetensors model", r.prefix, kind)
	}
	return map[string][]byte{}
}
