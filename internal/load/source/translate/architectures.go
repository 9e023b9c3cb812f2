package translate

import "maps"

// architecture is how one of llama.cpp's maps to a model_type.
type architecture struct {
	modelType string
	adapt     func(*reader)
	names
	// interleavesPairs says that the converter put the halves of each head of Q and K in turns.
	interleavesPairs bool
	// raisesNorms says that it added to each norm's weights the 1 that the model adds.
	raisesNorms bool
}

var architectures = map[string]architecture{
	"llama":    {modelType: "llama", adapt: llama, names: llamaNames, interleavesPairs: true},
	"qwen2":    {modelType: "qwen2", adapt: llama, names: llamaNames},
	"qwen3":    {modelType: "qwen3", adapt: llama, names: llamaNames.with(headNorms)},
	"smollm3":  {modelType: "smollm3", adapt: smolLM3, names: llamaNames, interleavesPairs: true},
	"granite":  {modelType: "granite", adapt: granite, names: llamaNames, interleavesPairs: true},
	"seed_oss": {modelType: "seed_oss", adapt: llama, names: llamaNames.with(layerNames{"post_attention_norm": "post_attention_layernorm"})},
	"phi3":     {modelType: "phi3", adapt: phi3, names: llamaNames.with(layerNames{"attn_qkv": "self_attn.qkv_proj", "ffn_up": "mlp.gate_up_proj"})},
	"gemma":    {modelType: "gemma", adapt: llama, names: llamaNames, raisesNorms: true},
	"gemma3":   {modelType: "gemma3_text", adapt: gemma3, names: llamaNames.with(headNorms).with(gemma3Norms), raisesNorms: true},
	"gpt2":     {modelType: "gpt2", adapt: gpt2, names: gpt2Names},

	"bert":       {modelType: "bert", adapt: bert, names: bertNames},
	"nomic-bert": {modelType: "nomic_bert", adapt: nomicBERT, names: nomicNames},
}

func llama(r *reader) {
	r.require("rms_norm_eps", "attention.layer_norm_rms_epsilon")
	r.rope()
}

func smolLM3(r *reader) {
	llama(r)
	pattern := r.numbers("attention.rope_pattern")
	if len(pattern) > 0 {
		set(r, "no_rope_layers", pattern)
	}
}

func granite(r *reader) {
	llama(r)
	r.require("embedding_multiplier", "embedding_scale")
	r.require("attention_multiplier", "attention.scale")
	r.require("residual_multiplier", "residual_scale")
	r.require("logits_scaling", "logit_scale")
	if r.number("rope.scaling.finetuned", 1) == 0 {
		r.fail("granite.rope.scaling.finetuned is false, and Granite without RoPE is supported only as safetensors")
	}
}

func phi3(r *reader) {
	llama(r)
	r.allow("sliding_window", "attention.sliding_window")
}

func gemma3(r *reader) {
	const layersOf27B = 62 // the one size that scales its scores differently, which no key says
	llama(r)
	delete(r.config, "rope_theta") // Llama's default
	r.allow("rope_theta", "rope.freq_base")
	r.allow("rope_local_base_freq", "rope.freq_base_swa")
	window := r.allow("sliding_window", "attention.sliding_window")
	switch slides := r.numbers("attention.sliding_window_pattern"); {
	case window == 0:
		set(r, "sliding_window_pattern", 1)
	case len(slides) > 1: // a flag for each layer
		var types []string
		for _, flag := range slides {
			types = append(types, map[bool]string{true: "sliding_attention", false: "full_attention"}[flag != 0])
		}
		set(r, "layer_types", types)
	default:
		r.allow("sliding_window_pattern", "attention.sliding_window_pattern")
	}
	set(r, "query_pre_attn_scalar", r.headDim)
	if r.number("block_count", 0) == layersOf27B {
		set(r, "query_pre_attn_scalar", r.number("embedding_length", 0)/r.number("attention.head_count", 0))
	}
}

func gpt2(r *reader) {
	r.require("layer_norm_epsilon", "attention.layer_norm_epsilon")
	r.config["n_inner"] = r.config["intermediate_size"]
	set(r, "max_position_embeddings", r.side("position_embd.weight", 0))
}

func bert(r *reader) {
	set(r, "is_causal", r.number("attention.causal", 0) != 0)
	r.require("layer_norm_eps", "attention.layer_norm_epsilon")
	segments := int(r.Metadata.Number("tokenizer.ggml.token_type_count", 0))
	if segments != 0 {
		set(r, "type_vocab_size", segments)
	}
}

func nomicBERT(r *reader) {
	bert(r)
	r.rope()
}

// names has Hugging Face's for llama.cpp's, without the ending .weight or .bias.
type names struct {
	top     map[string]string
	layers  string // what comes before a layer's number
	inLayer layerNames
	// turnsMatrices says that a checkpoint has each layer's as [inputs, outputs], and the file the usual way round.
	turnsMatrices bool
}

type layerNames map[string]string

func (n names) with(changes layerNames) names {
	n.inLayer = maps.Clone(n.inLayer)
	maps.Copy(n.inLayer, changes)
	return n
}

var (
	llamaNames = names{
		top:    map[string]string{"token_embd": "embed_tokens", "output_norm": "norm", "output": "lm_head"},
		layers: "layers",
		inLayer: layerNames{
			"attn_norm": "input_layernorm", "attn_q": "self_attn.q_proj", "attn_k": "self_attn.k_proj", "attn_v": "self_attn.v_proj",
			"attn_output": "self_attn.o_proj", "ffn_norm": "post_attention_layernorm",
			"ffn_gate": "mlp.gate_proj", "ffn_up": "mlp.up_proj", "ffn_down": "mlp.down_proj",
		},
	}
	headNorms   = layerNames{"attn_q_norm": "self_attn.q_norm", "attn_k_norm": "self_attn.k_norm"}
	gemma3Norms = layerNames{
		"post_attention_norm": "post_attention_layernorm", "ffn_norm": "pre_feedforward_layernorm", "post_ffw_norm": "post_feedforward_layernorm",
	}
	gpt2Names = names{
		top:    map[string]string{"token_embd": "wte", "position_embd": "wpe", "output_norm": "ln_f", "output": "lm_head"},
		layers: "h", turnsMatrices: true,
		inLayer: layerNames{
			"attn_norm": "ln_1", "attn_qkv": "attn.c_attn", "attn_output": "attn.c_proj",
			"ffn_norm": "ln_2", "ffn_up": "mlp.c_fc", "ffn_down": "mlp.c_proj",
		},
	}
	bertNames = names{
		top: map[string]string{
			"token_embd": "embeddings.word_embeddings", "token_types": "embeddings.token_type_embeddings",
			"position_embd": "embeddings.position_embeddings", "token_embd_norm": "embeddings.LayerNorm",
		},
		layers: "encoder.layer",
		inLayer: layerNames{
			"attn_q": "attention.self.query", "attn_k": "attention.self.key", "attn_v": "attention.self.value",
			"attn_output": "attention.output.dense", "attn_output_norm": "attention.output.LayerNorm",
			"ffn_up": "intermediate.dense", "ffn_down": "output.dense", "layer_output_norm": "output.LayerNorm",
		},
	}
	nomicNames = names{
		top:    map[string]string{"token_embd": "embeddings.word_embeddings", "token_types": "embeddings.token_type_embeddings", "token_embd_norm": "emb_ln"},
		layers: "encoder.layers",
		inLayer: layerNames{
			"attn_qkv": "attn.Wqkv", "attn_output": "attn.out_proj", "attn_output_norm": "norm1",
			"ffn_up": "mlp.fc11", "ffn_gate": "mlp.fc12", "ffn_down": "mlp.fc2", "layer_output_norm": "norm2",
		},
	}
)
