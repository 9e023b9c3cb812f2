"""Score transformers in float32, then each GGUF file against it: a line of JSON for each.

It runs in the peers' Python: python -m peers.llama_error TOKENS.json CONTEXT THREADS MODEL LLAMA_LOGITS GGUF...
"""

import json
import subprocess
import sys
from pathlib import Path

import torch
from fixtures.decoder_reference import Reference
from gguf import GGUFReader

from peers.scoring import Score, windows


def multiplied_bytes(gguf: str) -> int:
    """Count the matrices that a token is multiplied by. An untied embedding table is only looked up in."""
    sizes = {tensor.name: int(tensor.n_bytes) for tensor in GGUFReader(gguf).tensors if len(tensor.shape) == 2}
    return sum(sizes.values()) - (sizes["token_embd.weight"] if "output.weight" in sizes else 0)


def llama_logits(command: list[str], window: list[int]) -> torch.Tensor:
    done = subprocess.run(command, input=" ".join(map(str, window)).encode(), stdout=subprocess.PIPE, check=True)
    return torch.frombuffer(bytearray(done.stdout), dtype=torch.float32).view(len(window), -1)


def main() -> None:
    tokens, context, threads, model, program, *ggufs = sys.argv[1:]
    torch.set_num_threads(int(threads))
    reference = Reference(Path(model))
    own, scores = Score(), {gguf: Score() for gguf in ggufs}
    for window in windows(json.loads(Path(tokens).read_text()), int(context)):
        exact = reference.logits(window)
        own.add(window, exact, exact)
        for gguf, score in scores.items():
            score.add(window, llama_logits([program, gguf, threads], window), exact)
    print(json.dumps(own.result()))
    for gguf, score in scores.items():
        print(json.dumps(score.result() | {"weight_bytes": multiplied_bytes(gguf)}))


if __name__ == "__main__":
    main()
