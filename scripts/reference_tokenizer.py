"""Open the tokenizer that expected ids come from."""

import json
from pathlib import Path

from tokenizers import Tokenizer
from transformers import AutoTokenizer, TokenizersBackend

SPACE_MARK = "▁"


def step_types(tokenizer: Tokenizer) -> set[str]:
    """Return the types of the steps before the model, without the normalizers that Metaspace stands in for."""
    spec = json.loads(tokenizer.to_str())
    pending, types = [spec["normalizer"], spec["pre_tokenizer"]], set()
    for step in filter(None, pending):
        pending += step.get("normalizers", []) + step.get("pretokenizers", [])
        if SPACE_MARK not in (step.get("prepend"), step.get("content")):
            types.add(step["type"])
    return types - {"Sequence"}


def open_tokenizer(folder: Path) -> TokenizersBackend:
    """Return AutoTokenizer's, unless its class drops a step of tokenizer.json, such as SmolLM2's Digits."""
    tokenizer: TokenizersBackend = AutoTokenizer.from_pretrained(folder)
    file = folder / "tokenizer.json"
    if file.exists() and not step_types(Tokenizer.from_file(str(file))) <= step_types(tokenizer.backend_tokenizer):
        tokenizer = TokenizersBackend.from_pretrained(folder)
    return tokenizer
