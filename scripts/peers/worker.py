"""Keep the Python peers loaded, and time them on request. It runs in the peers' Python.

Each line of stdin is a JSON list of a job's name and its arguments, or an empty list to unload all jobs.
Each line of stdout answers with milliseconds.
"""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification

from peers import runtimes

MIN_SECONDS = 1.0
Job = Callable[[], object]


def token_ids(count: int) -> torch.Tensor:
    return torch.randint(1000, 30000, (1, count), generator=torch.Generator().manual_seed(0))


def torch_matmul(left_shape: list[int], right_shape: list[int]) -> Job:
    left, right = torch.randn(left_shape), torch.randn(right_shape)
    product = left @ right
    return lambda: torch.matmul(left, right, out=product)


def torch_decoder(folder: str, tokens: int) -> Job:
    model, ids = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32), token_ids(tokens)
    return lambda: model(ids, use_cache=False)


def torch_classifier(folder: str, tokens: int) -> Job:
    model, ids = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32), token_ids(tokens)
    return lambda: model(ids)


def torch_encoder(folder: str, tokens: int) -> Job:
    model, ids = AutoModel.from_pretrained(folder, dtype=torch.float32), token_ids(tokens)
    return lambda: model(ids)


def onnx_encoder(graph: str, tokens: int) -> Job:
    return partial(runtimes.in_onnx_runtime(graph, torch.get_num_threads()), token_ids(tokens).numpy())


def openvino_encoder(graph: str, tokens: int, is_fixed: bool) -> Job:
    encoder = runtimes.in_openvino(graph, torch.get_num_threads(), tokens if is_fixed else 0)
    return partial(encoder, token_ids(tokens).numpy())


def torch_embedder(folder: str, texts_file: str, batch_size: int) -> Job:
    model, texts = SentenceTransformer(folder, device="cpu"), Path(texts_file).read_text("utf-8").splitlines()
    return lambda: model.encode(texts, batch_size=batch_size)  # It sorts by length itself.


def onnx_embedder(graph: str, folder: str, texts_file: str, batch_size: int) -> Job:
    model, texts = runtimes.session(graph, torch.get_num_threads()), Path(texts_file).read_text("utf-8").splitlines()
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.enable_truncation(json.loads(Path(folder, "sentence_bert_config.json").read_bytes())["max_seq_length"])

    def embed_batch(batch: list[list[int]]) -> NDArray[np.float32]:
        lengths = np.array([len(text) for text in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(batch)
        states = model.run(None, {"input_ids": ids, "attention_mask": mask.astype(np.int64)})[0]
        sums = np.einsum("bt,bth->bh", mask.astype(np.float32), states)
        vectors: NDArray[np.float32] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return vectors

    def embed() -> NDArray[np.float32]:
        encoded = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
        order = np.argsort([-len(ids) for ids in encoded])
        batches = [[encoded[i] for i in order[at : at + batch_size]] for at in range(0, len(order), batch_size)]
        return np.concatenate([embed_batch(batch) for batch in batches])[np.argsort(order)]

    return embed


LOADERS: list[Callable[..., Job]] = [
    torch_matmul,
    torch_decoder,
    torch_classifier,
    torch_encoder,
    onnx_encoder,
    openvino_encoder,
    torch_embedder,
    onnx_embedder,
]


def median_milliseconds(job: Job) -> float:
    seconds: list[float] = []
    while sum(seconds) < MIN_SECONDS:
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def serve() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # What a library prints is no answer.
    loaders = {loader.__name__: loader for loader in LOADERS}
    jobs: dict[str, Job] = {}
    for line in sys.stdin:
        request = json.loads(line)
        if not request:
            jobs.clear()
            gc.collect()
            print(0, file=answers, flush=True)
            continue
        if line not in jobs:
            jobs[line] = loaders[request[0]](*request[1:])
            median_milliseconds(jobs[line])  # Warm up.
        print(median_milliseconds(jobs[line]), file=answers, flush=True)


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[1]))
    with torch.inference_mode():
        serve()
