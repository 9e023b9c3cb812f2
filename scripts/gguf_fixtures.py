"""Convert tiny checkpoints with llama.cpp's own tools into testdata/gguf, with what transformers computes from them.

It builds llama.cpp as peers.py does, in the same cache. Give names to write only those.
"""

import json
import random
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import torch
from decoder_fixtures import AWKWARD, CORPUS, FIXTURES, GENERATED, QUESTION, TOKENS, write_checkpoint
from decoder_reference import Prompt, Reference, shortest, write_compact
from decoderlib.families import QWEN_TEXT, shape, small
from peerlib.cache import Cache, run
from peerlib.llama_convert import load_dequantised
from peerlib.llamacpp import LlamaBuilds
from safetensors.torch import load_file, save_file

TESTDATA = FIXTURES.parent
POSITIONS = [0, 17, 149]
SPACED_TEXTS = [" ", " Hello  there\n\n", "a<s> b</s>c<|im_end|> d<|end|> e<think>"]
TEXTS = ["", AWKWARD, "cafe\u0301 1234567 theRest I'LL", *SPACED_TEXTS]
PUNCTUATED = "It's the user's (own) a+b=$c, 2024 or 12024\tin\n the\nend's"


@dataclass(frozen=True)
class Twin:
    folder: str
    weights: str = "bf16"
    # The converter tells a pre-tokenizer by a text's ids, which a tiny vocabulary cannot give. "" is SentencePiece.
    split: str = ""
    # These take out of config.json what GGUF cannot say, or put in what a real one has and the converter needs.
    config: dict[str, object] = field(default_factory=dict)
    other_files: dict[str, dict[str, object]] = field(default_factory=dict)
    # GGUF lacks its setting for spaces at the start and after special tokens, so llama.cpp's ids hold there.
    loses_spacing: bool = False
    flags: list[str] = field(default_factory=list)


NO_WINDOW: dict[str, object] = {"use_sliding_window": False, "sliding_window": None}
UNUSED_MAMBA: dict[str, object] = {f"mamba_{key}": 1 for key in ["n_groups", "d_conv", "d_state"]} | {
    "mamba_expand": 4,
    "mamba_d_head": 48,
}
DECODERS = {
    "tinyllama": Twin("decoders/tinyllama", loses_spacing=True),
    "smollm2": Twin("decoders/smollm2", split="smollm"),
    "llama3": Twin("decoders/llama3", "f32", "llama-bpe", flags=["--split-max-tensors", "12"]),
    "llama-linear": Twin("decoders/llama-linear", "f32"),
    "mistral": Twin("decoders/mistral", "f16"),
    "qwen2-yarn": Twin("decoders/qwen2-window", split="qwen2", config=NO_WINDOW),
    "qwen3": Twin("decoders/qwen3", split="qwen2"),
    "phi3": Twin(
        "decoders/phi3", config={"rms_norm_eps": 1e-5}, other_files={"tokenizer_config.json": {"add_bos_token": False}}
    ),
    "phi4-mini": Twin("decoders/phi4-mini", split="gpt-4o", loses_spacing=True),
    "smollm3": Twin("decoders/smollm3", split="smaug-bpe", config=NO_WINDOW),
    "granite": Twin("decoders/granite", split="refact"),
    "granite4": Twin(
        "decoders/granite4",
        split="dbrx",
        config=UNUSED_MAMBA | {"rms_norm_eps": 1e-6},
        # With no list of end tokens, <|endoftext|> ends a text too, as in llama.cpp.
        other_files={"generation_config.json": {"eos_token_id": [0, 3]}},
    ),
    "seed-oss": Twin("decoders/seed-oss", split="qwen2"),
    "gemma": Twin("decoders/gemma"),
    "gemma3": Twin("decoders/gemma3", config={"query_pre_attn_scalar": 16, "sliding_window_pattern": 6}),
    "gemma3-multimodal": Twin("decoders/gemma3-multimodal", config={"text_config": {"query_pre_attn_scalar": 16}}),
    "gpt2": Twin("decoders/gpt2", split="gpt-2", config={"n_ctx": 320}),
}
NOMICS_OWN: dict[str, object] = {
    **{
        key: False
        for key in ["causal", "qkv_proj_bias", "mlp_fc1_bias", "mlp_fc2_bias", "prenorm", "rotary_emb_interleaved"]
    },
    "architectures": ["NomicBertModel"],
    "activation_function": "swiglu",
    "n_positions": 8192,
    "rotary_emb_fraction": 1.0,
    "rotary_emb_scale_base": None,
}
# The Go tests hold these to their twins, which are held to Python.
EMBEDDERS = {
    "bert": Twin("encoders/bert-masks", "f32", "bert-bge"),
    "nomic-bert": Twin(
        "encoders/nomic-masks", "f16", "bert-bge", NOMICS_OWN, {"tokenizer.json": {"model": {"type": "WordPiece"}}}
    ),
    "qwen3-last": Twin("sentences/qwen3-last", "f32", "qwen2"),
}
EVERY_TYPE = {
    "blk.0.attn_q": "q4_k",
    "blk.0.attn_k": "q5_k",
    "blk.0.attn_v": "q6_k",
    "blk.0.attn_output": "q2_k",
    "blk.0.ffn_(gate|up)": "q3_k",
    "blk.0.ffn_down": "iq4_xs",
    "blk.1.attn_q": "q4_0",
    "blk.1.attn_k": "q4_1",
    "blk.1.attn_v": "q5_0",
    "blk.1.attn_output": "q5_1",
    "blk.1.ffn_gate": "q2_k",
    "blk.1.ffn_up": "q3_k",
    "blk.1.ffn_down": "iq4_nl",
}


def amend(config: dict[str, object], changes: dict[str, object]) -> None:
    for key, value in changes.items():
        inner = config.get(key)
        if isinstance(value, dict) and isinstance(inner, dict):
            amend(inner, value)
        else:
            config[key] = value


def copy_twin(twin: Twin, folder: Path) -> None:
    shutil.copytree(TESTDATA / twin.folder, folder)
    for name, changes in {"config.json": twin.config, **twin.other_files}.items():
        settings = json.loads((folder / name).read_bytes())
        amend(settings, changes)
        (folder / name).write_text(json.dumps(settings))
    if twin.config is NOMICS_OWN:  # Nomic's own checkpoints are bare bodies.
        tensors = load_file(folder / "model.safetensors")
        body = {name.removeprefix("nomic_bert."): t for name, t in tensors.items() if not name.startswith("cls.")}
        save_file(body, folder / "model.safetensors")


class Writer:
    def __init__(self) -> None:
        self.cache = Cache(Path.home() / ".cache" / "infer-peers", Path(sys.executable))
        self.builds = LlamaBuilds(self.cache, "auto")

    def convert(self, twin: Twin, folder: Path, output: Path) -> None:
        flags = ["--outtype", twin.weights, "--outfile", str(output), "--model-name", output.stem, *twin.flags]
        self.cache.run_python("-m", "peerlib.llama_convert", self.builds.source, twin.split, folder, *flags)

    def llama_ids(self, gguf: Path, text: str, adds_start: bool = True) -> list[int]:
        flags = ["--ids", "--no-escape", "--log-disable", *([] if adds_start else ["--no-bos"])]
        ids: list[int] = json.loads(run(self.builds.programs / "llama-tokenize", "-m", gguf, "-p", text, *flags).stdout)
        return ids

    def write_expected(self, reference: Reference, twin: Twin, gguf: Path) -> None:
        tokenizer = reference.tokenizer
        ids = {text: tokenizer.encode(text) for text in TEXTS}
        prompts = {prompt: reference.encode(prompt) for prompt in (QUESTION, Prompt(AWKWARD))}
        if twin.loses_spacing:
            ids |= {text: self.llama_ids(gguf, text) for text in SPACED_TEXTS}
            for prompt in prompts:
                turns = [{"role": "user", "content": prompt.text}]
                rendered = str(tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False))
                prompts[prompt] = self.llama_ids(gguf, rendered, adds_start=False)
        tokens = random.Random(gguf.stem).choices(range(reference.model.config.get_text_config().vocab_size), k=TOKENS)
        logits = reference.logits(tokens)
        expected = {
            "ids": ids,
            "tokens": tokens,
            "logits": {str(position): shortest(logits[position]) for position in POSITIONS},
            "cases": [reference.case(prompt, GENERATED // 2, encoded) for prompt, encoded in prompts.items()],
        }
        write_compact(gguf.with_suffix(".json"), expected)

    def write_every_type(self, folder: Path, output: Path) -> None:
        """Write a checkpoint whose rows are wide enough for the K types, and what its dequantised weights give."""
        config = shape("Llama", hidden=256, heads=4, kv_heads=1, ffn=256, vocabulary=299)
        twin, whole = Twin("", split="qwen2"), folder.with_suffix(".gguf")
        folder.mkdir()
        write_checkpoint(folder, small(output.stem, config, QWEN_TEXT), seed=0)
        self.convert(twin, folder, whole)
        flags = [word for name, kind in EVERY_TYPE.items() for word in ("--tensor-type", f"{name}={kind}")]
        flags += ["--token-embedding-type", "q4_k", "--output-tensor-type", "q8_0"]
        run(self.builds.programs / "llama-quantize", *flags, whole, output, "Q4_K_M")
        reference = Reference(folder)
        load_dequantised(reference.model, output)
        self.write_expected(reference, twin, output)

    def write_unnamed_split(self, folder: Path, output: Path) -> None:
        """Write the ids that llama.cpp gives for smollm2.gguf once it names no pre-tokenizer."""
        unnamed = folder.with_suffix(".gguf")
        editor = ["-m", "gguf.scripts.gguf_new_metadata", "--force", "--remove-metadata", "tokenizer.ggml.pre"]
        self.cache.run_python(*editor, output.with_stem("smollm2"), unnamed)
        ids = {text: self.llama_ids(unnamed, text) for text in [*TEXTS, *CORPUS, PUNCTUATED]}
        write_compact(output.with_suffix(".json"), {"ids": ids})

    def write(self, name: str, folder: Path) -> None:
        output = TESTDATA / "gguf" / f"{name}.gguf"
        if name == "every-type":
            self.write_every_type(folder, output)
            return
        if name == "unnamed-split":
            self.write_unnamed_split(folder, output)
            return
        twin = (DECODERS | EMBEDDERS)[name]
        copy_twin(twin, folder)
        reference = Reference(folder) if name in DECODERS else None
        self.convert(twin, folder, output)
        if reference:
            self.write_expected(reference, twin, output)


def main() -> None:
    torch.set_num_threads(1)
    writer = Writer()
    (TESTDATA / "gguf").mkdir(exist_ok=True)
    for name in sys.argv[1:] or [*DECODERS, *EMBEDDERS, "every-type", "unnamed-split"]:
        with tempfile.TemporaryDirectory() as scratch:
            writer.write(name, Path(scratch) / name)


if __name__ == "__main__":
    main()
