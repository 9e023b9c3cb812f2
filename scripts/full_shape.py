"""Write a checkpoint of TinyLlama's full shape (2.2 GB) with seeded random weights and a tokenizer of its kind."""

import argparse
import json
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import torch
from decoderlib import templates, vocabularies
from decoderlib.checkpoint import random_model, save_weights, write_json, write_tokenizer

VOCABULARY = 32000
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "attention_bias": False,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "hidden_act": "silu",
    "hidden_size": 2048,
    "intermediate_size": 5632,
    "max_position_embeddings": 2048,
    "model_type": "llama",
    "num_attention_heads": 32,
    "num_hidden_layers": 22,
    "num_key_value_heads": 4,
    "rms_norm_eps": 1e-5,
    "rope_scaling": None,
    "rope_theta": 10000.0,
    "tie_word_embeddings": False,
    "torch_dtype": "bfloat16",
    "vocab_size": VOCABULARY,
}
TOKENIZER_SETTINGS = {
    "tokenizer_class": "LlamaTokenizer",
    "bos_token": "<s>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
    "pad_token": "</s>",
    "legacy": False,
    "clean_up_tokenization_spaces": False,
    "model_max_length": 2048,
    "chat_template": templates.TINYLLAMA,
}
TEXT_FILES = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
]


def corpus() -> Iterator[str]:
    """Yield the lines of Python's own library: enough prose and code for the vocabulary, with no download."""
    for source in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        yield from source.read_text(encoding="utf-8").splitlines()


def write_made_up(folder: Path) -> None:
    write_tokenizer(folder, vocabularies.sentencepiece(corpus(), VOCABULARY), TOKENIZER_SETTINGS)
    save_weights(folder, random_model(folder, CONFIG, torch.bfloat16, seed=0))
    write_json(folder / "generation_config.json", {"bos_token_id": 1, "eos_token_id": 2})


def write_like(source: Path, folder: Path) -> None:
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    save_weights(folder, random_model(folder, config, torch.bfloat16, seed=0))
    for name in TEXT_FILES:
        if (source / name).exists():
            shutil.copyfile(source / name, folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write it")
    parser.add_argument("--files", type=Path, help="take the config and tokenizer files from this folder")
    args = parser.parse_args()
    if args.files and args.files.resolve() == args.folder.resolve():
        parser.error("--files names the folder to write, whose weights would be lost: name another")
    args.folder.mkdir(parents=True, exist_ok=True)
    if args.files:
        write_like(args.files, args.folder)
    else:
        write_made_up(args.folder)


if __name__ == "__main__":
    main()
