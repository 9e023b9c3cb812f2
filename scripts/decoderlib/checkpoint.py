"""Write a decoder checkpoint with seeded random weights."""

import json
import math
from collections.abc import Mapping
from pathlib import Path

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel

# Small enough that the first norm's epsilon shows in the logits.
EMBEDDING_SCALE = 0.05
LOGIT_SCALE = 2.5


def write_json(path: Path, document: Mapping[str, object]) -> None:
    path.write_text(json.dumps(document, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


def write_tokenizer(folder: Path, tokenizer: Tokenizer, settings: Mapping[str, object]) -> None:
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    write_json(folder / "tokenizer_config.json", settings)


def random_model(folder: Path, config: Mapping[str, object], dtype: torch.dtype, seed: int) -> PreTrainedModel:
    """Write config.json, and return the model that transformers builds from it, with random weights."""
    write_json(folder / "config.json", config)
    parsed = AutoConfig.from_pretrained(folder)
    with torch.device("meta"):
        model: PreTrainedModel = AutoModelForCausalLM.from_config(parsed, dtype=dtype)  # type: ignore[no-untyped-call]
    model.to_empty(device="cpu")
    model.tie_weights()
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        values = scaled(name, torch.randn(parameter.shape, generator=generator))
        if parsed.model_type.startswith("gemma") and name.endswith("norm.weight"):
            values -= 1  # Gemma adds it back.
        parameter.data.copy_(values)
    return model


def scaled(name: str, noise: torch.Tensor) -> torch.Tensor:
    """Scale noise so that activations stay near 1, and every weight, norm and bias sways the logits."""
    transposed = ".c_" in name  # GPT-2's layers
    width = noise.shape[0 if transposed else -1]
    if name.endswith(("embed_tokens.weight", "lm_head.weight", "wte.weight", "wpe.weight")):
        return noise * EMBEDDING_SCALE
    if name.endswith(("model.norm.weight", "ln_f.weight", "embedding_norm.weight")):
        return (1 + 0.3 * noise) * LOGIT_SCALE / (EMBEDDING_SCALE * math.sqrt(width))
    if name.endswith(("norm.weight", "ln_1.weight", "ln_2.weight")):
        return 1 + 0.3 * noise
    if name.endswith(".bias"):
        return 0.3 * noise
    return noise / math.sqrt(width)


def save_weights(folder: Path, model: PreTrainedModel, max_shard_size: str = "50GB") -> None:
    """Save the model, keeping config.json as written: transformers would restate it in its newest form."""
    config = (folder / "config.json").read_bytes()
    model.save_pretrained(folder, max_shard_size=max_shard_size)
    (folder / "config.json").write_bytes(config)
