"""Write a tiny checkpoint of each decoder family into testdata/decoders, with what transformers computes from it.

Give names to write only those.
"""

import itertools
import random
import shutil
import sys
import zlib
from pathlib import Path

import torch
from decoder_reference import Prompt, Reference, shortest, write_compact
from decoderlib.checkpoint import random_model, save_weights, write_json, write_tokenizer
from decoderlib.families import FAMILIES, Family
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
    tokens = random.Random(seed).choices(range(reference.model.config.get_text_config().vocab_size), k=TOKENS)
    logits = reference.logits(tokens)
    original_context = getattr(reference.model.config, "original_max_position_embeddings", TOKENS)
    positions = POSITIONS + ([original_context - 1, original_context] if original_context < TOKENS else [])
    prompts = [QUESTION, Prompt(AWKWARD, system="Be brief." if family.template else None)]
    expected = {
        "tokens": tokens,
        "logits": {str(position): shortest(logits[position]) for position in positions},
        "cases": [reference.case(prompt, GENERATED) for prompt in prompts],
    }
    write_compact(folder / "expected.json", expected)


def main() -> None:
    by_name = {family.name: family for family in FAMILIES}
    for family in [by_name[name] for name in sys.argv[1:]] or FAMILIES:
        folder = FIXTURES / family.name
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        seed = zlib.crc32(family.name.encode())
        write_checkpoint(folder, family, seed)
        write_expected(folder, family, seed)


if __name__ == "__main__":
    main()
