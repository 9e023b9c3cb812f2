"""Record what transformers and sentence-transformers answer, in float32, for the Go tests to match.

Examples:
    python scripts/encoder_reference.py    # every model in MODELS, into testdata/reference/
    python scripts/encoder_reference.py --model owner/name --task classify --output name.json
"""

import argparse
import json
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

import torch
from encoder_texts import LONG_SAMPLE, SAMPLES, Sample, masked, unmasked
from huggingface_hub import snapshot_download
from reference_tokenizer import open_tokenizer
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import PreTrainedModel, TokenClassificationPipeline, pipeline

MODELS = {
    "google-bert/bert-base-uncased": "fill-mask",
    "google-bert/bert-base-multilingual-cased": "fill-mask",
    "FacebookAI/roberta-base": "fill-mask",
    "FacebookAI/xlm-roberta-base": "fill-mask",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": "classify",
    "dslim/bert-base-NER": "tag",
    "sentence-transformers/all-MiniLM-L6-v2": "embed",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "embed",
    "intfloat/e5-small-v2": "embed",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "rerank",
    "sentence-transformers/all-mpnet-base-v2": "embed",
    "answerdotai/ModernBERT-base": "fill-mask",
    "cross-encoder/nli-deberta-v3-xsmall": "classify",
}
EXTRA_SAMPLES = {"ModernBERT-base": [LONG_SAMPLE]}
QUERY = "Which city is the capital?"
TOP = 5


class Label(TypedDict):
    label: str
    score: float


class Entity(Label):
    text: str
    start: int
    end: int


class Guess(TypedDict):
    id: int
    token: str
    score: float
    logit: float


class Case(TypedDict, total=False):
    task: str
    text: str
    pair: str | None
    prefix: str | None
    tokens: list[int]
    vector: list[float]
    logits: list[float]
    labels: list[Label]
    entities: list[Entity]
    aggregated: dict[str, list[Entity]]
    masks: list[list[Guess]]
    score: float


class Tap:
    """Keeps the ids that a network last read and the logits that it gave, which pipelines do not return."""

    def __init__(self, network: PreTrainedModel) -> None:
        self.tokens: list[int] = []
        self.logits = torch.empty(0)
        network.get_input_embeddings().register_forward_hook(self._read)
        network.register_forward_hook(self._answered)

    def _read(self, _: torch.nn.Module, inputs: tuple[torch.Tensor], __: torch.Tensor) -> None:
        self.tokens = inputs[0][0].tolist()

    def _answered(self, _: torch.nn.Module, __: tuple[torch.Tensor], output: dict[str, torch.Tensor]) -> None:
        if "logits" in output:
            self.logits = output["logits"][0]


def short(value: float) -> float:
    return round(float(value), 7)


def flat(values: torch.Tensor) -> list[float]:
    return [round(value, 6) for value in values.flatten().tolist()]


def open_pipeline(task: str, folder: Path) -> Any:  # noqa: ANN401 (its declared types are not what it returns)
    return pipeline(task, str(folder), tokenizer=open_tokenizer(folder), dtype=torch.float32)  # type: ignore[call-overload]


def plain(sample: Sample) -> tuple[str, str | None]:
    return unmasked(sample.text), sample.pair and unmasked(sample.pair)


def embed(folder: Path, samples: list[Sample]) -> Iterator[Case]:
    model: Any = SentenceTransformer(str(folder), device="cpu", model_kwargs={"dtype": torch.float32})
    model[0].tokenizer = open_tokenizer(folder)
    tap = Tap(model[0].auto_model)
    for sample in samples:
        text, pair = plain(sample)
        if pair and model.default_prompt_name:
            continue  # sentence-transformers cannot put a prompt before a pair
        vector = model.encode([(text, pair) if pair else text], prompt=sample.prefix, convert_to_tensor=True)
        yield Case(text=text, pair=pair, prefix=sample.prefix, tokens=tap.tokens, vector=flat(vector))


def classify(folder: Path, samples: list[Sample]) -> Iterator[Case]:
    run = open_pipeline("text-classification", folder)
    tap = Tap(run.model)
    for text, pair in map(plain, samples):
        [answer] = run([{"text": text, "text_pair": pair} if pair else text], top_k=None, truncation=True)
        labels = [Label(label=label["label"], score=short(label["score"])) for label in answer]
        yield Case(text=text, pair=pair, tokens=tap.tokens, logits=flat(tap.logits), labels=labels)


def tag(folder: Path, samples: list[Sample]) -> Iterator[Case]:
    run = open_pipeline("token-classification", folder)
    tap = Tap(run.model)
    for text in (unmasked(sample.text) for sample in samples if not sample.pair):
        entities = {strategy: find_entities(run, text, strategy) for strategy in ("simple", "first", "average", "max")}
        yield Case(
            text=text, tokens=tap.tokens, logits=flat(tap.logits), entities=entities.pop("simple"), aggregated=entities
        )


def find_entities(run: TokenClassificationPipeline, text: str, strategy: str) -> list[Entity]:
    [answer] = run([text], aggregation_strategy=strategy)
    return [
        Entity(
            label=found["entity_group"],
            text=text[int(found["start"]) : int(found["end"])],
            start=int(found["start"]),
            end=int(found["end"]),
            score=short(float(found["score"])),
        )
        for found in answer
    ]


def fill_mask(folder: Path, samples: list[Sample]) -> Iterator[Case]:
    run = open_pipeline("fill-mask", folder)
    tokenizer, tap = run.tokenizer, Tap(run.model)
    for sample in (sample for sample in samples if sample.text):
        text, pair = (
            masked(sample.text, tokenizer.mask_token),
            sample.pair and masked(sample.pair, tokenizer.mask_token),
        )
        answer = run(text, top_k=TOP, tokenizer_kwargs={"truncation": True, "text_pair": pair})
        rows = tap.logits[torch.tensor(tap.tokens) == tokenizer.mask_token_id]
        masks = [
            [
                Guess(id=g["token"], token=g["token_str"], score=short(g["score"]), logit=short(row[g["token"]]))
                for g in guesses
            ]
            for row, guesses in zip(rows, answer if len(rows) > 1 else [answer], strict=True)
        ]
        yield Case(text=text, pair=pair, tokens=tap.tokens, masks=masks)


def rerank(folder: Path, samples: list[Sample]) -> Iterator[Case]:
    model = CrossEncoder(str(folder), device="cpu", model_kwargs={"dtype": torch.float32})
    model.tokenizer = open_tokenizer(folder)
    tap = Tap(model.model)
    for text, pair in map(plain, samples):
        query, document = (text, pair) if pair else (QUERY, text)
        [score] = model.predict([(query, document)])
        yield Case(text=query, pair=document, tokens=tap.tokens, score=short(score))


TASKS: dict[str, Callable[[Path, list[Sample]], Iterator[Case]]] = {
    "embed": embed,
    "classify": classify,
    "tag": tag,
    "fill-mask": fill_mask,
    "rerank": rerank,
}


def record(folder: Path, name: str, tasks: list[str], samples: list[Sample], output: Path) -> None:
    """Write the reference with a case on each line."""
    cases = [
        json.dumps(
            {"task": task} | {key: value for key, value in case.items() if value is not None},
            ensure_ascii=False,
            separators=(",", ":"),
        )
        for task in tasks
        for case in TASKS[task](folder, samples)
    ]
    versions = {package: version(package) for package in ("torch", "transformers", "sentence-transformers")}
    head = f'"model": {json.dumps(name)}, "versions": {json.dumps(versions)}'
    output.write_text("{" + head + ', "cases": [\n' + ",\n".join(cases) + "\n]}\n", encoding="utf-8")


def record_model(name: str, task: str, output: Path) -> None:
    folder = Path(name)
    samples = SAMPLES + EXTRA_SAMPLES.get(folder.name, [])
    if not folder.is_dir():
        folder = Path(snapshot_download(name, allow_patterns=["*.json", "vocab.txt", "*model.safetensors"]))
        name += "@" + folder.name
    record(folder, name, [task], samples, output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", help="a folder or a hub name (default: every model in MODELS)")
    parser.add_argument("--task", choices=TASKS, help="needed for a model that is not in MODELS")
    parser.add_argument("--output", type=Path, help="the file for --model (default: in testdata/reference/)")
    args = parser.parse_args()
    if args.model and not args.task and args.model not in MODELS:
        parser.error("this model needs --task")
    references = Path(__file__).resolve().parent.parent / "testdata" / "reference"
    for name in [args.model] if args.model else MODELS:
        output = (args.model and args.output) or references / f"{Path(name).name}.json"
        record_model(name, (args.model and args.task) or MODELS[name], output)
        print("wrote", output, flush=True)


if __name__ == "__main__":
    main()
