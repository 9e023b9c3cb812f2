"""Write testdata/perplexity: a text, and how well transformers predicts it in float32, for the Go tests to match.

The text is the start of Newton's Opticks, which is in the public domain and comes with Go.
"""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from decoder_reference import Reference, model_folder
from decoderlib.checkpoint import write_json
from peerlib.scoring import Score, windows

TESTDATA = Path(__file__).resolve().parent.parent / "testdata"
OUTPUT = TESTDATA / "perplexity"
CHARACTERS = 4500


def start_of_opticks() -> str:
    goroot = subprocess.run(["go", "env", "GOROOT"], capture_output=True, text=True, check=True).stdout.strip()
    book = Path(goroot, "src", "testdata", "Isaac.Newton-Opticks.txt").read_text(encoding="utf-8")
    return book[: book.index("\n", CHARACTERS)].strip("\n")


def scored(model: Reference, against: Reference, text: str, max_tokens: int, context: int) -> dict[str, object]:
    tokens, score = model.tokenizer.encode(text)[:max_tokens], Score()
    assert len(tokens) == max_tokens
    for window in windows(tokens, context):
        logits = model.logits(window)
        score.add(window, logits, logits if against is model else against.logits(window))
    versions = {package: version(package) for package in ("torch", "transformers", "tokenizers")}
    return {"versions": versions, "max_tokens": max_tokens, "context": context, "want": score.result()}


def with_config_keys(folder: Path, keys: Mapping[str, object], scratch: Path) -> Reference:
    config = shutil.copytree(folder, scratch / folder.name) / "config.json"
    write_json(config, json.loads(config.read_text(encoding="utf-8")) | keys)
    return Reference(config.parent)


def main() -> None:
    text = start_of_opticks()
    OUTPUT.mkdir(exist_ok=True)
    (OUTPUT / "opticks.txt").write_text(text + "\n", encoding="utf-8")

    # The windows are longer than infer predicts at once, and the last is short. The rival is the same checkpoint with
    # another RoPE: near enough to agree on some tokens.
    tiny, rival_keys = TESTDATA / "decoders" / "tinyllama", {"rope_theta": 3000}
    with tempfile.TemporaryDirectory() as scratch:
        rival = with_config_keys(tiny, rival_keys, Path(scratch))
        write_json(OUTPUT / "tiny.json", scored(Reference(tiny), rival, text, 320, 150) | {"rival_keys": rival_keys})

    real = Reference(model_folder("HuggingFaceTB/SmolLM2-135M-Instruct"))
    write_json(OUTPUT / "smollm2.json", scored(real, real, text, 1024, 512))


if __name__ == "__main__":
    main()
