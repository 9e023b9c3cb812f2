"""Write a tiny checkpoint of each decoder family into testdata/decoders, with what transformers computes from it."""

import itertools
import random
import shutil
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from decoder_reference import Prompt, Reference, shortest, write_compact
from decoderlib import templates, vocabularies
from decoderlib.checkpoint import random_model, save_weights, write_json, write_tokenizer
from tokenizers import Tokenizer

FIXTURES = Path(__file__).resolve().parent.parent / "testdata" / "decoders"
TOKENS = 150
POSITIONS = [0, 1, 17, 127, 128, 149]
GENERATED = 16
CORPUS = [
    "What is the answer? The user asks and the assistant answers in the system's own words.",
    "There is rain in the north, then sun in the east, and the wind is still there in 2024.",
    "It's one thing to be brief,    and another to say hello to the rest of the world.",
]
QUESTION = Prompt("What is RISC-V?")
AWKWARD = "It's 2024:  café, 世界 🙂"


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
]


def write_text_files(folder: Path, family: Family, tokenizer: Tokenizer) -> None:
    generic = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": family.bos, "eos_token": family.ends[-1]}
    settings = generic | family.settings
    if family.template is not None and family.template_in_own_file:
        (folder / "chat_template.jinja").write_text(family.template, encoding="utf-8")
    elif family.template is not None:
        settings["chat_template"] = family.template
    write_tokenizer(folder, tokenizer, settings)


def write_checkpoint(folder: Path, family: Family, seed: int) -> None:
    tokenizer = family.tokenizer(CORPUS, family.tokenizer_size)
    write_text_files(folder, family, tokenizer)
    ends = [tokenizer.token_to_id(token) for token in family.ends]

    model = random_model(folder, family.config, torch.float32, seed)
    for parameter, dtype in zip(model.parameters(), itertools.cycle(family.dtypes)):
        parameter.data = parameter.data.to(dtype)

    def save() -> None:
        save_weights(folder, model, "100KB" if family.sharded else "1GB")
        write_json(folder / "generation_config.json", {"eos_token_id": ends if len(ends) > 1 else ends[0]})

    save()
    if len(ends) > 1:
        # Random weights seldom stop. Trade rows of the head, so that the last end token cuts one answer short.
        late_token = Reference(folder).case(QUESTION, GENERATED)["tokens"][GENERATED // 2]
        head = model.get_parameter("lm_head.weight").data
        head[[late_token, ends[-1]]] = head[[ends[-1], late_token]]
        save()


def write_expected(folder: Path, family: Family, seed: int) -> None:
    reference = Reference(folder)
    tokens = random.Random(seed).choices(range(reference.model.config.vocab_size), k=TOKENS)
    logits = reference.logits(tokens)
    prompts = [QUESTION, Prompt(AWKWARD, system="Be brief." if family.template else None)]
    expected = {
        "tokens": tokens,
        "logits": {str(position): shortest(logits[position]) for position in POSITIONS},
        "cases": [reference.case(prompt, GENERATED) for prompt in prompts],
    }
    write_compact(folder / "expected.json", expected)


def main() -> None:
    for family in FAMILIES:
        folder = FIXTURES / family.name
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        seed = zlib.crc32(family.name.encode())
        write_checkpoint(folder, family, seed)
        write_expected(folder, family, seed)


if __name__ == "__main__":
    main()
