"""Record what transformers' pipelines give for questions, zero-shot labels and tagging in windows.

Transformers 5 has no question-answering pipeline, so that task alone needs 4.57, and the others refuse it:

    pip install --target old transformers==4.57.6
    PYTHONPATH=old python scripts/task_fixtures.py answer
    python scripts/task_fixtures.py classify tag

It writes tiny checkpoints to testdata/tasks/, and real models' references to testdata/reference/.
"""

import argparse
import json
import shutil
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import torch
import transformers
from encoder_texts import ledger
from huggingface_hub import snapshot_download

ROOT = Path(__file__).resolve().parent.parent
TOKENIZERS = ROOT / "internal" / "text" / "tokenizer" / "testdata" / "small"
VERSIONS = {"answer": "4.57.", "classify": "5.3.", "tag": "5.3."}
PIPELINES = {"answer": "question-answering", "classify": "zero-shot-classification", "tag": "token-classification"}
ENTITIES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]

Pipeline = Any  # its declared types are not what it returns


class Found(TypedDict, total=False):
    label: str
    answer: str
    start: int
    end: int
    score: float


class Case(TypedDict, total=False):
    """The keys before `found` are the fields of the library's Input."""

    Text: str
    Question: str
    AllowNoAnswer: bool
    Labels: list[str]
    Hypothesis: str
    MultiLabel: bool
    Aggregation: str
    Stride: int
    TopK: int
    found: list[Found]


@dataclass(frozen=True)
class Fixture:
    task: str
    architecture: str
    tokenizer: str
    labels: list[str] = field(default_factory=list)
    truncation_side: str = "right"
    prefix_space: bool = False
    context: int = 64


FIXTURES = {
    "bert-answers": Fixture("answer", "BertForQuestionAnswering", "bert"),
    "roberta-answers": Fixture("answer", "RobertaForQuestionAnswering", "roberta", context=400),
    "xlm-roberta-answers": Fixture("answer", "XLMRobertaForQuestionAnswering", "xlm_roberta", truncation_side="left"),
    "bert-entails": Fixture(
        "classify", "BertForSequenceClassification", "bert", ["contradiction", "entailment", "neutral"]
    ),
    "roberta-entails": Fixture(
        "classify", "RobertaForSequenceClassification", "roberta", ["ENTAILS", "NEUTRAL", "CONTRADICTS"], "left"
    ),
    "bert-windows": Fixture("tag", "BertForTokenClassification", "bert", ENTITIES),
    "roberta-windows": Fixture("tag", "RobertaForTokenClassification", "roberta", ENTITIES, prefix_space=True),
}
MODELS = {
    "distilbert/distilbert-base-cased-distilled-squad": "answer",
    "cross-encoder/nli-deberta-v3-xsmall": "classify",
    "dslim/bert-base-NER": "tag",
}

ADA = "Ada Lovelace, born in London in 1815, wrote the first program for Charles Babbage's Analytical Engine."
SCRIPTS = "Café 北京 ΟΔΟΣ and οδος 👍🏽  there, [SEP] or </s> too"
TOPICS = ["travel", "cooking", "the sea"]


def questions(long: str, tiny: bool) -> Iterator[Case]:
    asked = "Who?" if tiny else "Who sailed on day 31?"
    yield Case(Text=ADA, Question="Where?" if tiny else "Where was Ada born?")
    yield Case(Text=long, Question=asked, TopK=5)
    yield Case(Text=long, Question=asked, Stride=0, TopK=3)
    yield Case(Text=long, Question=asked, TopK=20, AllowNoAnswer=True)
    yield Case(Text=SCRIPTS, Question="Which city?", TopK=10)
    yield Case(Text="The cat, the CAT and THE Cat", Question="Who?", TopK=4)
    yield Case(Text="a b", Question="What?", TopK=9, AllowNoAnswer=True)
    # A long question is not cut, and leaves less room than the usual overlap.
    wordy = "Who" + "." * (40 if tiny else 300)
    yield Case(Text="Ada did.", Question=wordy)
    yield Case(Text=ADA * 4, Question=wordy, Stride=4, TopK=2)
    if not tiny:
        yield Case(Text=ADA, Question="What did she write?", TopK=5)
        yield Case(Text=ADA, Question="How tall is Everest?", AllowNoAnswer=True, TopK=3)
        yield Case(Text=ledger(25) + " " + ADA + " " + ledger(25), Question="When was Ada Lovelace born?")
        yield Case(Text="Wolfgang Schäuble lives near Offenburg.", Question="Who lives near Offenburg?")


def labellings(long: str, _: bool) -> Iterator[Case]:
    yield Case(Text="One day I will see the world.", Labels=TOPICS)
    yield Case(Text="Fry the onions, then add the fish.", Labels=TOPICS, MultiLabel=True)
    yield Case(Text="Fry the onions.", Labels=["cooking"])
    yield Case(Text=SCRIPTS, Labels=["北京", "a, b"], Hypothesis="It is about {}!")
    yield Case(Text=long, Labels=TOPICS)
    # The hypothesis takes over half of a tiny context, and is not cut.
    yield Case(Text=long, Labels=["ships", "cats"], Hypothesis="{}" + "." * 36, MultiLabel=True)


def taggings(long: str, tiny: bool) -> Iterator[Case]:
    for aggregation, stride in {"simple": 16, "first": 16, "average": 1, "max": 0}.items():
        yield Case(Text=long, Aggregation=aggregation, Stride=stride)
    yield Case(Text=long, Aggregation="first", Stride=55 if tiny else 256)
    yield Case(Text=SCRIPTS * 3, Aggregation="simple", Stride=8)
    yield Case(Text="Ada in London", Aggregation="first", Stride=8)


def answer(run: Pipeline, case: Case) -> list[Found]:
    found = run(
        question=case["Question"],
        context=case["Text"],
        top_k=case.get("TopK"),
        doc_stride=case.get("Stride"),
        handle_impossible_answer=case.get("AllowNoAnswer"),
    )
    spans: list[Found] = found if isinstance(found, list) else [found]
    # A text with too few spans is padded out with impossible ones, whose score is 0.
    return [span for span in spans if span["score"] > 0]


def classify(run: Pipeline, case: Case) -> list[Found]:
    options = {"hypothesis_template": case["Hypothesis"]} if "Hypothesis" in case else {}
    found = run(case["Text"], case["Labels"], multi_label=case.get("MultiLabel", False), **options)
    return [Found(label=label, score=score) for label, score in zip(found["labels"], found["scores"], strict=True)]


def tag(run: Pipeline, case: Case) -> list[Found]:
    found = run(case["Text"], aggregation_strategy=case["Aggregation"], stride=case["Stride"])
    return [Found(label=e["entity_group"], start=e["start"], end=e["end"], score=e["score"]) for e in found]


CASES: dict[str, Callable[[str, bool], Iterator[Case]]] = {"answer": questions, "classify": labellings, "tag": taggings}
TASKS: dict[str, Callable[[Pipeline, Case], list[Found]]] = {"answer": answer, "classify": classify, "tag": tag}


def write_tokenizer(fixture: Fixture, folder: Path) -> transformers.PreTrainedTokenizerBase:
    spec = json.loads((TOKENIZERS / fixture.tokenizer / "tokenizer.json").read_text(encoding="utf-8"))
    settings: dict[str, str | int | list[str]] = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": fixture.context,
        "truncation_side": fixture.truncation_side,
    }
    if fixture.tokenizer == "bert":
        settings |= {"cls_token": "[CLS]", "pad_token": "[PAD]", "unk_token": "[UNK]"}
        settings["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    else:
        settings |= {"cls_token": "<s>", "pad_token": "<pad>", "model_input_names": ["input_ids", "attention_mask"]}
    if fixture.prefix_space:
        settings["add_prefix_space"] = True
        spec["pre_tokenizer"]["add_prefix_space"] = spec["post_processor"]["add_prefix_space"] = True
    (folder / "tokenizer.json").write_text(json.dumps(spec, ensure_ascii=False) + "\n", encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps(settings) + "\n")
    return transformers.AutoTokenizer.from_pretrained(folder)


def write_network(fixture: Fixture, folder: Path) -> None:
    tokenizer = write_tokenizer(fixture, folder)
    architecture = getattr(transformers, fixture.architecture)
    config = architecture.config_class(
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        max_position_embeddings=fixture.context + 2,
        type_vocab_size=2 if fixture.tokenizer == "bert" else 1,
        hidden_size=16,
        intermediate_size=24,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    if fixture.labels:
        config.id2label = dict(enumerate(fixture.labels))
        config.label2id = {label: index for index, label in config.id2label.items()}
    network = architecture(config)
    for name, parameter in network.named_parameters():
        is_gain = parameter.dim() == 1 and name.endswith("weight")
        parameter.data.normal_(mean=float(is_gain), std=0.4)
    network.half().save_pretrained(folder)


def record(folder: Path, name: str, task: str, output: Path) -> None:
    """Write the reference with a case on each line."""
    tiny, lines = name in FIXTURES, []
    run = transformers.pipeline(PIPELINES[task], str(folder), dtype=torch.float32)  # type: ignore[call-overload]
    days = FIXTURES[name].context // 32 + 1 if tiny else 40  # enough for several windows
    for case in CASES[task](ledger(days), tiny):
        case["found"] = TASKS[task](run, case)
        for found in case["found"]:
            found["score"] = float(f"{found['score']:.7g}")
        lines.append(json.dumps(case, ensure_ascii=False, separators=(",", ":")))
    head = json.dumps({"model": name, "task": task, "transformers": transformers.__version__}).removesuffix("}")
    output.write_text(head + ', "cases": [\n' + ",\n".join(lines) + "\n]}\n", encoding="utf-8")
    print("wrote", output, flush=True)


def write_fixtures(task: str) -> None:
    for name in (name for name, fixture in FIXTURES.items() if fixture.task == task):
        folder = ROOT / "testdata" / "tasks" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        torch.manual_seed(zlib.crc32(name.encode()))
        write_network(FIXTURES[name], folder)
        record(folder, name, task, folder / "expected.json")


def record_models(task: str) -> None:
    for name in (name for name in MODELS if MODELS[name] == task):
        folder = Path(snapshot_download(name, allow_patterns=["*.json", "vocab.txt", "model.safetensors"]))
        record(folder, f"{name}@{folder.name}", task, ROOT / "testdata" / "reference" / f"task-{task}.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--tiny", action="store_true", help="leave out the real models")
    args = parser.parse_args()
    for task in args.tasks:
        if not transformers.__version__.startswith(VERSIONS[task]):
            parser.error(f"{task} needs transformers {VERSIONS[task]}x, not {transformers.__version__}: see --help")
    warnings.filterwarnings("ignore", "Tokenizer does not support real words")
    for task in args.tasks:
        write_fixtures(task)
        if not args.tiny:
            record_models(task)


if __name__ == "__main__":
    main()
