"""Convert tiny checkpoints with ollama's own converter into testdata/gguf, with what transformers computes from them.

It needs Go, which fetches the converter. Give names to write only those.
"""

import importlib
import json
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch
from decoder_fixtures import write_checkpoint
from decoder_reference import Reference
from decoderlib import vocabularies
from decoderlib.checkpoint import write_json
from decoderlib.families import FAMILIES, GEMMA_TEXT, Family, shape, small
from gguf_fixtures import TESTDATA, Twin, Writer, amend
from peerlib.cache import run
from tokenizers import Tokenizer

# The first is of the time of the Gemma 3 files that ollama publishes.
OLDER, NEWER = "v0.6.2", "v0.13.5"
PROGRAM = """package main

import (
	"log"
	"os"

	"github.com/ollama/ollama/convert"
)

func main() {
	output, err := os.Create(os.Args[2])
	if err == nil {
		err = convert.ConvertModel(os.DirFS(os.Args[1]), output)
	}
	if err != nil {
		log.Fatal(err)
	}
}
"""
VOCABULARY = 320
WHOLE_PIECES = ["<think>", "\n\n"]


def gemma_vocabulary(corpus: Iterable[str], size: int) -> Tokenizer:
    """Return Gemma's, with pieces that no merge makes."""
    tokenizer = vocabularies.gemma(corpus, size - len(WHOLE_PIECES))
    tokenizer.add_tokens(WHOLE_PIECES)
    return tokenizer


def gemma3(name: str, config: dict[str, object]) -> Family:
    # The converter writes matrices as float16.
    return replace(small(name, config, replace(GEMMA_TEXT, tokenizer=gemma_vocabulary)), dtypes=[torch.float16])


TEXT_ONLY = shape("Gemma3", hidden=32, heads=2, kv_heads=1, ffn=32, vocabulary=VOCABULARY) | {
    "model_type": "gemma3_text",
    "head_dim": 16,
    "query_pre_attn_scalar": 16,
    "rms_norm_eps": 1e-6,
    "rope_local_base_freq": 300.0,
    "sliding_window": 22,
}
# The converter knows the 4B model by its layers, and assumes its heads.
LIKE_4B: dict[str, object] = {
    "architectures": ["Gemma3ForConditionalGeneration"],
    "model_type": "gemma3",
    "mm_tokens_per_image": 1,
    "text_config": {
        "model_type": "gemma3_text",
        "head_dim": 8,
        "hidden_size": 16,
        "intermediate_size": 8,
        "num_hidden_layers": 34,
        "query_pre_attn_scalar": 8,
        "rope_scaling": {"rope_type": "linear", "factor": 8.0},
        "sliding_window": 18,
        "vocab_size": VOCABULARY,
    },
    "vision_config": {
        "hidden_size": 8,
        "image_size": 4,
        "intermediate_size": 8,
        "num_attention_heads": 1,
        "num_hidden_layers": 1,
        "patch_size": 2,
        "vision_use_head": False,
    },
}
LLAMA3 = next(family for family in FAMILIES if family.name == "llama3")
# The older converter assumes the real model's original context.
NARROW = shape("Llama", hidden=32, heads=2, kv_heads=1, ffn=32, vocabulary=307) | {
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 8192,
    }
}
LIKE_LLAMA3 = replace(LLAMA3, config=LLAMA3.config | NARROW, dtypes=[torch.float16], sharded=False)
# The older converter misplaces a tensor that is no multiple of 32 bytes, as none of a real model's is.
CHECKPOINTS = [
    (gemma3("ollama-gemma3-1b", TEXT_ONLY | {"num_hidden_layers": 6}), OLDER),
    (replace(gemma3("ollama-gemma3-4b", LIKE_4B), template_in_own_file=True), OLDER),
    (gemma3("ollama-gemma3-newer", TEXT_ONLY | {"rope_theta": 5e4, "sliding_window_pattern": 2}), NEWER),
    (replace(LIKE_LLAMA3, name="ollama-llama3", ends=["<|eot_id|>"]), OLDER),
]


def write_gemmas_files(folder: Path) -> None:
    """Write the tokenizer.model and the settings that Gemma 3 has."""
    proto = importlib.import_module("sentencepiece.sentencepiece_model_pb2").ModelProto()
    kinds, tokenizer = proto.SentencePiece, Tokenizer.from_file(str(folder / "tokenizer.json"))
    for token_id in range(tokenizer.get_vocab_size()):
        token = tokenizer.id_to_token(token_id)
        kind = {"<unk>": kinds.UNKNOWN, "<pad>": kinds.CONTROL, "<eos>": kinds.CONTROL, "<bos>": kinds.CONTROL}.get(
            token, kinds.USER_DEFINED if token_id in tokenizer.get_added_tokens_decoder() else kinds.NORMAL
        )
        score = -token_id if kind == kinds.NORMAL else 0
        proto.pieces.add(piece=token, score=score, type=kinds.BYTE if token.startswith("<0x") else kind)
    (folder / "tokenizer.model").write_bytes(proto.SerializeToString())
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    amend(settings, {"add_bos_token": True, "pad_token": "<pad>", "unk_token": "<unk>"})
    write_json(folder / "tokenizer_config.json", settings)


def convert(version: str, folder: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        module = Path(scratch)
        (module / "main.go").write_text(PROGRAM)
        run("go", "mod", "init", "converter", cwd=module)
        run("go", "get", f"github.com/ollama/ollama/convert@{version}", cwd=module)
        run("go", "run", ".", folder, output, cwd=module)


def write(family: Family, version: str, folder: Path) -> None:
    output = TESTDATA / "gguf" / f"{family.name}.gguf"
    write_checkpoint(folder, family, seed=0)
    Writer().write_expected(Reference(folder), Twin(""), output)
    if "gemma" in family.name:
        write_gemmas_files(folder)
    if version == NEWER:  # The mark for a picture has no row, which the older one refuses.
        write_json(folder / "added_tokens.json", {"<image_soft_token>": VOCABULARY})
    convert(version, folder, output)


def main() -> None:
    torch.set_num_threads(1)
    for family, version in CHECKPOINTS:
        if family.name in (sys.argv[1:] or [family.name]):
            with tempfile.TemporaryDirectory() as scratch:
                write(family, version, Path(scratch))


if __name__ == "__main__":
    main()
