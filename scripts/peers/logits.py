"""Print a classifier's logits for each line of a file, as JSON.

It runs in the peers' Python: python -m peers.logits GRAPH MODEL TEXTS THREADS.
"""

import json
import sys
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from peers import runtimes


def token_ids(model: Path, texts: Path) -> list[runtimes.Ids]:
    """Return each line as a batch of one."""
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    return [np.array([tokenizer.encode(text).ids], np.int64) for text in texts.read_text("utf-8").splitlines()]


if __name__ == "__main__":
    graph, model, texts, threads = sys.argv[1:]
    load = runtimes.in_onnx_runtime if graph.endswith(".onnx") else runtimes.in_openvino
    encoder = load(graph, int(threads))
    print(json.dumps([encoder(ids)[0].tolist() for ids in token_ids(Path(model), Path(texts))]))
