"""The settings of each tiny decoder."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import torch
from tokenizers import Tokenizer

from decoderlib import templates, vocabularies


@dataclass(frozen=True)
class Family:
    name: str
    config: dict[str, object]
    dtypes: list[torch.dtype]  # Dealt out to the tensors in turn.
    tokenizer: Callable[[Iterable[str], int], Tokenizer]
    tokenizer_size: int
    bos: str | None
    ends: list[str]
    template: str | None
    settings: dict[str, object] = field(default_factory=dict)  # More of tokenizer_config.json.
    template_in_own_file: bool = False
    sharded: bool = False


def shape(architecture: str, hidden: int, heads: int, kv_heads: int, ffn: int, vocabulary: int) -> dict[str, object]:
    return {
        "architectures": [f"{architecture}ForCausalLM"],
        "model_type": architecture.lower(),
        "hidden_act": "silu",
        "hidden_size": hidden,
        "intermediate_size": ffn,
        "max_position_embeddings": 512,
        "num_attention_heads": heads,
        "num_hidden_layers": 2,
        "num_key_value_heads": kv_heads,
        "vocab_size": vocabulary,
    }


@dataclass(frozen=True)
class Text:
    """What a family's checkpoints read and write."""

    tokenizer: Callable[[Iterable[str], int], Tokenizer]
    bos: str | None
    ends: list[str]
    template: str | None
    tokenizer_class: str = "PreTrainedTokenizerFast"


def small(name: str, config: dict[str, object], text: Text) -> Family:
    """Return a checkpoint in bfloat16, whose tokenizer fills its vocabulary."""
    text_config = config.get("text_config", config)
    assert isinstance(text_config, dict)
    return Family(
        name=name,
        config=config,
        dtypes=[torch.bfloat16],
        tokenizer=text.tokenizer,
        tokenizer_size=text_config["vocab_size"],
        bos=text.bos,
        ends=text.ends,
        template=text.template,
        settings={"tokenizer_class": text.tokenizer_class},
    )


def long_rope(pairs: int) -> dict[str, object]:
    return {
        "type": "longrope",
        "short_factor": [1 + pair / 4 for pair in range(pairs)],
        "long_factor": [1.5 + 2 * pair for pair in range(pairs)],
    }


FULL, SLIDING = "full_attention", "sliding_attention"
MISTRAL_TEXT = Text(vocabularies.mistral, "<s>", ["</s>"], templates.MISTRAL)
QWEN_TEXT = Text(vocabularies.qwen, None, ["<|im_end|>"], templates.QWEN)
GEMMA_TEXT = Text(vocabularies.gemma, "<bos>", ["<end_of_turn>"], templates.GEMMA, "GemmaTokenizer")
GPT2_TEXT = Text(vocabularies.gpt2, "<|endoftext|>", ["<|endoftext|>"], None, "GPT2Tokenizer")
GRANITE_MULTIPLIERS: dict[str, object] = {
    "attention_multiplier": 0.2,
    "embedding_multiplier": 3.0,
    "logits_scaling": 1.5,
    "residual_multiplier": 0.22,
}
GPT2_SHAPE: dict[str, object] = {
    "architectures": ["GPT2LMHeadModel"],
    "model_type": "gpt2",
    "n_embd": 40,
    "n_head": 4,
    "n_layer": 2,
    "n_positions": 320,
    "vocab_size": 300,
}

FAMILIES = [
    Family(
        name="tinyllama",
        config=shape("Llama", hidden=64, heads=8, kv_heads=2, ffn=90, vocabulary=331)
        | {
            "attention_bias": False,
            "bos_token_id": 1,
            "eos_token_id": 2,
            "rms_norm_eps": 1e-5,
            "rope_scaling": None,
            "rope_theta": 10000.0,
            "tie_word_embeddings": False,
            "torch_dtype": "bfloat16",
        },
        dtypes=[torch.bfloat16],
        tokenizer=vocabularies.sentencepiece,
        tokenizer_size=331,
        bos="<s>",
        ends=["</s>"],
        template=templates.TINYLLAMA,
        settings={"tokenizer_class": "LlamaTokenizer", "legacy": False},
    ),
    Family(
        name="smollm2",
        config=shape("Llama", hidden=54, heads=9, kv_heads=3, ffn=72, vocabulary=301)
        | {
            "bos_token_id": 1,
            "eos_token_id": 2,
            "rms_norm_eps": 1e-5,
            "rope_theta": 100000,
            "tie_word_embeddings": True,
            "torch_dtype": "bfloat16",
        },
        dtypes=[torch.bfloat16],
        tokenizer=vocabularies.smollm2,
        tokenizer_size=301,
        bos="<|im_start|>",
        ends=["<|im_end|>"],
        template=templates.SMOLLM2,
    ),
    Family(
        name="llama3",
        config=shape("Llama", hidden=64, heads=4, kv_heads=2, ffn=72, vocabulary=307)
        | {
            "rms_norm_eps": 1e-5,
            # At a head size of 16, this keeps one frequency, blends one and divides the rest.
            "rope_scaling": {
                "rope_type": "llama3",
                "factor": 8.0,
                "low_freq_factor": 1.0,
                "high_freq_factor": 4.0,
                "original_max_position_embeddings": 64,
            },
            "rope_theta": 500000.0,
            "tie_word_embeddings": False,
            "torch_dtype": "float32",
        },
        dtypes=[torch.float32],
        tokenizer=vocabularies.llama3,
        tokenizer_size=307,
        bos="<|begin_of_text|>",
        ends=["<|end_of_text|>", "<|eot_id|>"],
        template=templates.LLAMA3,
        sharded=True,
    ),
    Family(
        name="llama-linear",
        # Theta, the norms' epsilon and tying are left to the family's defaults.
        config=shape("Llama", hidden=60, heads=3, kv_heads=3, ffn=75, vocabulary=323)
        | {
            "attention_bias": True,
            "eos_token_id": 2,
            "mlp_bias": True,
            "rope_scaling": {"type": "linear", "factor": 4.0},
            "torch_dtype": "float16",
        },
        dtypes=[torch.float16, torch.float32, torch.bfloat16],
        tokenizer=vocabularies.sentencepiece,
        tokenizer_size=323,
        bos="<s>",
        ends=["</s>"],
        template=None,
    ),
    Family(
        name="mistral",
        config=shape("Mistral", hidden=48, heads=4, kv_heads=2, ffn=90, vocabulary=325)
        | {
            "bos_token_id": 1,
            "eos_token_id": 2,
            "head_dim": 24,
            "rms_norm_eps": 1e-5,
            "rope_theta": 1000000.0,
            "sliding_window": 256,
            "tie_word_embeddings": False,
            "torch_dtype": "float16",
        },
        dtypes=[torch.float16],
        tokenizer=vocabularies.mistral,
        tokenizer_size=325,
        bos="<s>",
        ends=["</s>"],
        template=templates.MISTRAL,
        sharded=True,
    ),
    Family(
        name="qwen2",
        config=shape("Qwen2", hidden=60, heads=6, kv_heads=2, ffn=90, vocabulary=304)
        | {
            "eos_token_id": 296,
            "max_window_layers": 1,
            "rms_norm_eps": 1e-6,
            "rope_theta": 1000000.0,
            "sliding_window": 32,
            "tie_word_embeddings": True,
            "torch_dtype": "float32",
            "use_sliding_window": False,
        },
        dtypes=[torch.float32],
        tokenizer=vocabularies.qwen,
        tokenizer_size=299,  # Qwen pads its embeddings past its tokenizer.
        bos=None,
        ends=["<|im_end|>"],
        template=templates.QWEN,
    ),
    Family(
        name="qwen3",
        config=shape("Qwen3", hidden=48, heads=4, kv_heads=2, ffn=72, vocabulary=299)
        | {
            "attention_bias": False,
            "dtype": "bfloat16",
            "eos_token_id": 296,
            "head_dim": 64,
            "layer_types": ["full_attention", "full_attention"],
            "rms_norm_eps": 1e-6,
            "rope_parameters": {"rope_type": "default", "rope_theta": 1000000},
            "sliding_window": None,
            "tie_word_embeddings": False,
            "use_sliding_window": False,
        },
        dtypes=[torch.bfloat16],
        tokenizer=vocabularies.qwen,
        tokenizer_size=299,
        bos=None,
        ends=["<|im_end|>"],
        template=templates.QWEN,
        template_in_own_file=True,
    ),
    small(
        "mistral-window",
        shape("Mistral", hidden=48, heads=4, kv_heads=2, ffn=64, vocabulary=310) | {"sliding_window": 24},
        MISTRAL_TEXT,
    ),
    small(
        "ministral",
        shape("Ministral", hidden=48, heads=2, kv_heads=1, ffn=64, vocabulary=310)
        | {
            "head_dim": 32,
            "layer_types": [FULL, SLIDING],
            "rope_parameters": {
                "rope_type": "yarn",
                "rope_theta": 500.0,
                "factor": 4.0,
                "original_max_position_embeddings": 128,
                "beta_fast": 8.0,
                "beta_slow": 2.0,
                "mscale": 1.5,
                "mscale_all_dim": 0.5,
                "truncate": False,
            },
            "sliding_window": 17,
        },
        MISTRAL_TEXT,
    ),
    small(
        "qwen2-window",
        shape("Qwen2", hidden=48, heads=2, kv_heads=1, ffn=64, vocabulary=299)
        | {
            "max_position_embeddings": 256,
            "max_window_layers": 1,
            "rope_scaling": {"type": "yarn", "factor": 2.0, "original_max_position_embeddings": 256},
            "sliding_window": 20,
            "use_sliding_window": True,
        },
        QWEN_TEXT,
    ),
    small(
        "qwen3-window",
        shape("Qwen3", hidden=48, heads=4, kv_heads=2, ffn=64, vocabulary=299)
        | {
            "head_dim": 16,
            "layer_types": [SLIDING, FULL],
            "rope_parameters": {
                "rope_type": "yarn",
                "factor": None,
                "original_max_position_embeddings": 64,
                "attention_factor": 0.9,
            },
            "sliding_window": 130,
            "use_sliding_window": True,
        },
        QWEN_TEXT,
    ),
    small(
        "phi3",
        shape("Phi3", hidden=48, heads=4, kv_heads=4, ffn=64, vocabulary=320)
        | {
            "original_max_position_embeddings": 64,
            "pad_token_id": 0,
            "rope_scaling": long_rope(pairs=6),
            "sliding_window": 31,
        },
        Text(vocabularies.phi3, "<s>", ["<|end|>"], templates.PHI3, "LlamaTokenizer"),
    ),
    small(
        "phi4-mini",
        # As in the real one, the usual context is the original one, and so has the short factors.
        shape("Phi3", hidden=48, heads=3, kv_heads=1, ffn=64, vocabulary=300)
        | {
            "max_position_embeddings": 131072,
            "pad_token_id": 0,
            "partial_rotary_factor": 0.75,
            "rope_scaling": long_rope(pairs=6),
            "sliding_window": 262144,
            "tie_word_embeddings": True,
        },
        Text(vocabularies.phi4, "<|endoftext|>", ["<|end|>"], templates.PHI4, "GPT2Tokenizer"),
    ),
    small(
        "smollm3",
        shape("SmolLM3", hidden=40, heads=4, kv_heads=2, ffn=48, vocabulary=300)
        | {"num_hidden_layers": 5, "pad_token_id": 0, "sliding_window": 19, "use_sliding_window": True},
        Text(vocabularies.smollm3, None, ["<|im_end|>"], templates.SMOLLM2),
    ),
    small(
        "granite",
        shape("Granite", hidden=48, heads=4, kv_heads=2, ffn=64, vocabulary=300)
        | GRANITE_MULTIPLIERS
        | {"attention_bias": True, "mlp_bias": True, "rms_norm_eps": 1e-3, "tie_word_embeddings": True},
        Text(vocabularies.granite, None, ["<|end_of_text|>"], templates.GRANITE, "GPT2Tokenizer"),
    ),
    small(
        "granite4",
        shape("GraniteMoeHybrid", hidden=48, heads=4, kv_heads=2, ffn=8, vocabulary=300)
        | GRANITE_MULTIPLIERS
        | {
            "layer_types": ["attention", "attention"],
            "mamba_n_heads": 4,
            "num_experts_per_tok": 0,
            "num_local_experts": 0,
            "position_embedding_type": "rope",
            "shared_intermediate_size": 64,
        },
        Text(vocabularies.granite4, None, ["<|end_of_text|>"], templates.GRANITE, "GPT2Tokenizer"),
    ),
    small(
        "seed-oss",
        shape("SeedOss", hidden=48, heads=4, kv_heads=2, ffn=64, vocabulary=299)
        | {"head_dim": 16, "model_type": "seed_oss"},
        QWEN_TEXT,
    ),
    small(
        "cwm",
        shape("Cwm", hidden=48, heads=4, kv_heads=2, ffn=64, vocabulary=300) | {"head_dim": 16, "sliding_window": 21},
        Text(vocabularies.llama3, "<|begin_of_text|>", ["<|eot_id|>"], templates.LLAMA3),
    ),
    small(
        "gemma",
        shape("Gemma", hidden=48, heads=4, kv_heads=1, ffn=64, vocabulary=320)
        | {"head_dim": 16, "hidden_act": "gelu_pytorch_tanh"},
        GEMMA_TEXT,
    ),
    small(
        "gemma3",
        shape("Gemma3", hidden=48, heads=4, kv_heads=1, ffn=64, vocabulary=320)
        | {
            "head_dim": 16,
            "model_type": "gemma3_text",
            "num_hidden_layers": 3,
            "query_pre_attn_scalar": 24,
            "rope_local_base_freq": 300.0,
            "rope_scaling": {"rope_type": "linear", "factor": 8.0},
            "rope_theta": 50000.0,
            "sliding_window": 22,
            "sliding_window_pattern": 2,
        },
        GEMMA_TEXT,
    ),
    small(
        "gemma3-multimodal",
        {
            "architectures": ["Gemma3ForConditionalGeneration"],
            "mm_tokens_per_image": 1,
            "model_type": "gemma3",
            # The pattern of layers, the scale of scores and the sliding layers' theta are left to their defaults.
            "text_config": {
                "head_dim": 16,
                "hidden_size": 32,
                "intermediate_size": 48,
                "max_position_embeddings": 512,
                "model_type": "gemma3_text",
                "num_attention_heads": 2,
                "num_hidden_layers": 6,
                "num_key_value_heads": 1,
                "rope_parameters": {
                    FULL: {"rope_type": "linear", "factor": 2.0, "rope_theta": 900.0},
                    SLIDING: {"rope_type": "default"},
                },
                "sliding_window": 18,
                "vocab_size": 320,
            },
            "vision_config": {
                "hidden_size": 4,
                "image_size": 4,
                "intermediate_size": 4,
                "num_attention_heads": 1,
                "num_hidden_layers": 1,
                "patch_size": 2,
                "vision_use_head": False,
            },
        },
        GEMMA_TEXT,
    ),
    small("gpt2", GPT2_SHAPE, GPT2_TEXT),
    small(
        "gpt2-scaled",
        GPT2_SHAPE
        | {
            "activation_function": "relu",
            "n_head": 8,
            "n_inner": 70,
            "scale_attn_by_inverse_layer_idx": True,
            "scale_attn_weights": False,
            "tie_word_embeddings": False,
        },
        GPT2_TEXT,
    ),
    small(
        "lfm2",
        shape("Lfm2", hidden=48, heads=3, kv_heads=1, ffn=72, vocabulary=300)
        | {
            "block_auto_adjust_ff_dim": False,
            "conv_L_cache": 4,
            "conv_bias": True,
            "layer_types": ["conv", FULL, "conv", "conv"],
            "num_hidden_layers": 4,
            "rope_parameters": {"rope_type": "default", "rope_theta": 3000.0},
            "tie_word_embeddings": False,
        },
        QWEN_TEXT,
    ),
    small(
        "lfm2-original",
        shape("Lfm2", hidden=64, heads=4, kv_heads=2, ffn=1, vocabulary=300)
        | {
            "block_ff_dim": 100,
            "block_ffn_dim_multiplier": 0.9,
            "block_multiple_of": 16,
            "full_attn_idxs": [2],
            "num_hidden_layers": 3,
            "rope_theta": 800.0,
            "tie_embedding": True,
        },
        QWEN_TEXT,
    ),
]
