"""Save tiny models with the libraries of requirements-newest.txt, and record what those answer.

Alone, it writes to testdata/sentences/ the embedders and cross-encoders that only these libraries can save. With a
folder, it saves there again every tiny checkpoint of testdata/, for this test:

    INFER_TEST_RESAVED=FOLDER go test -tags models -run TestResavedModels .
"""

import json
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import torch
import transformers
from encoder_reference import flat
from sentence_fixtures import (
    DECODER_SHAPE,
    END,
    HIDDEN,
    PROMPTS,
    ROOT,
    SHAPE,
    TEXT,
    TEXTS,
    qwen_tokenizer,
    randomize,
    requests,
    small_tokenizer,
    write_body,
)
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.base.modules import Dense, Normalize, Transformer
from sentence_transformers.cross_encoder.modules import LogitScore
from sentence_transformers.sentence_transformer.modules import LayerNorm, Pooling
from tokenizers import Tokenizer

Model: TypeAlias = CrossEncoder | SentenceTransformer

TESTDATA = ROOT / "testdata"
FLAT_TEMPLATE = """
{%- for message in messages %}{{ message.role + ': ' + message.content + pad_token }}{% endfor %}
{%- if add_generation_prompt %}{{ reply | default('none') }}:{% endif %}"""
PARTS_TEMPLATE = """
{{- task | default('any') }}
{%- for message in messages %} {{ message.role + ': ' + message.content[0].text + pad_token }}{% endfor %}
{%- if add_generation_prompt %}reply:{% endif %}"""


def decoder(
    scratch: Path, architecture: str, settings: Mapping[str, object], tokenizer: Tokenizer, template: str | None
) -> str:
    write_body(scratch, architecture, DECODER_SHAPE | dict(settings), tokenizer, END)
    if template:
        (scratch / "chat_template.jinja").write_text(template)
    return str(scratch)


def bert(scratch: Path, architecture: str) -> str:
    write_body(scratch, architecture, SHAPE | {"num_labels": 1}, small_tokenizer("bert"), "[PAD]")
    settings = {"tokenizer_class": "BertTokenizer", "do_lower_case": True}
    (scratch / "tokenizer_config.json").write_text(json.dumps(settings))
    return str(scratch)


def chat_flat(scratch: Path) -> Model:
    """Texts go through the template, whose end outlasts a cut."""
    body = decoder(scratch, "Qwen3Model", {}, qwen_tokenizer(closes_texts=True), FLAT_TEMPLATE)
    arguments = {"chat_template": {"add_generation_prompt": True, "reply": "vector"}}
    first = Transformer(body, max_seq_length=90, processing_kwargs=arguments)
    return SentenceTransformer(modules=[first, Pooling(HIDDEN, "lasttoken"), Normalize()], prompts=PROMPTS)


def chat_parts(scratch: Path) -> Model:
    """The template takes content in parts, and is told whether a text is a query or a document."""
    body = decoder(scratch, "LlamaModel", {}, qwen_tokenizer(closes_texts=False), PARTS_TEMPLATE)
    arguments = {"common": {"max_length": 20}, "text": {"max_length": 70}, "chat_template": {"restore_suffix": False}}
    modules = [Transformer(body, processing_kwargs=arguments), Pooling(HIDDEN, include_prompt=False)]
    return SentenceTransformer(modules=modules, prompts={"title": PROMPTS["title"]}, default_prompt_name="title")


def first_after_prompt(scratch: Path) -> Model:
    arguments = {"text": {"max_length": 20, "padding": "longest"}, "common": {"max_length": 60}}
    first = Transformer(bert(scratch, "BertModel"), processing_kwargs=arguments, unpad_inputs=False)
    return SentenceTransformer(modules=[first, Pooling(HIDDEN, ["mean", "cls"], include_prompt=False)], prompts=PROMPTS)


def ranks_classifier(scratch: Path) -> Model:
    body = bert(scratch, "BertForSequenceClassification")
    return CrossEncoder(body, prompts=PROMPTS, default_prompt_name="title", activation_fn=torch.nn.Tanh())


def ranks_pooled(scratch: Path) -> Model:
    """The head is made of modules."""
    head = [
        Dense(HIDDEN, 20, activation_function=torch.nn.GELU()),
        LayerNorm(20),
        Dense(20, 1, activation_function=None, module_output_name="scores"),
    ]
    for module in head:
        randomize(module)
    modules = [Transformer(bert(scratch, "BertModel")), Pooling(HIDDEN, "cls"), *head]
    return CrossEncoder(modules=modules, activation_fn=torch.nn.Identity())


def ranks_verdict(scratch: Path) -> Model:
    """As Qwen3-Reranker, in a family that scales its logits."""
    settings = {"logits_scaling": 3.0}
    body = decoder(scratch, "GraniteForCausalLM", settings, qwen_tokenizer(closes_texts=False), FLAT_TEMPLATE)
    arguments = {"chat_template": {"add_generation_prompt": True}}
    first = Transformer(body, transformer_task="text-generation", max_seq_length=100, processing_kwargs=arguments)
    return CrossEncoder(modules=[first, LogitScore(7, 11)], prompts=PROMPTS, default_prompt_name="title")


def ranks_decoder(scratch: Path) -> Model:
    """A decoder's classifier, whose texts end with the token for padding."""
    tokenizer = qwen_tokenizer(closes_texts=True)
    settings = {"num_labels": 1, "pad_token_id": tokenizer.token_to_id(END)}
    return CrossEncoder(decoder(scratch, "Qwen3ForSequenceClassification", settings, tokenizer, None))


FIXTURES: list[Callable[[Path], Model]] = [
    chat_flat,
    chat_parts,
    first_after_prompt,
    ranks_classifier,
    ranks_pooled,
    ranks_verdict,
    ranks_decoder,
]


def in_float32(kind: type[Model], folder: Path) -> Any:  # noqa: ANN401 (its declared types are too narrow)
    return kind(str(folder), device="cpu", model_kwargs={"dtype": torch.float32}).float()


def count_tokens(model: Model) -> list[int]:
    """Return a list that gains the length of each text that the model reads."""
    counts: list[int] = []
    model[0].register_forward_pre_hook(lambda _, inputs: counts.append(inputs[0]["input_ids"].numel()))
    return counts


def vectors(folder: Path) -> list[dict[str, object]]:
    model = in_float32(SentenceTransformer, folder)
    counts, cases = count_tokens(model), []
    for request in requests(model, heeds_roles="message" in model.modalities):
        name = request.get("prompt_name")
        encode = {"query": model.encode_query, "document": model.encode_document}.get(name or "", model.encode)
        vector = encode(
            request["text"],
            prompt=request.get("prefix"),
            prompt_name=name,
            truncate_dim=request.get("dimensions"),
            normalize_embeddings="dimensions" in request and isinstance(model[-1], Normalize),
            convert_to_tensor=True,
        )
        cases.append({**request, "tokens": counts[-1], "vector": flat(vector)})
    return cases


def scores(folder: Path) -> list[dict[str, object]]:
    model = in_float32(CrossEncoder, folder)
    counts, cases = count_tokens(model), []
    for document in TEXTS:
        score = model.predict([(TEXT, document)], convert_to_tensor=True)
        cases.append({"text": TEXT, "pair": document, "tokens": counts[-1], "score": flat(score)[0]})
    return cases


def record(folder: Path, cases: list[dict[str, object]]) -> None:
    versions = {package: version(package) for package in ("torch", "transformers", "sentence-transformers")}
    lines = ",\n".join(json.dumps(case, ensure_ascii=False) for case in cases)
    text = '{"versions": ' + json.dumps(versions) + ', "cases": [\n' + lines + "\n]}\n"
    (folder / "expected.json").write_text(text, encoding="utf-8")


def write_fixture(build: Callable[[Path], Model]) -> None:
    folder = TESTDATA / "sentences" / build.__name__.replace("_", "-")
    shutil.rmtree(folder, ignore_errors=True)
    torch.manual_seed(zlib.crc32(folder.name.encode()))
    with tempfile.TemporaryDirectory() as scratch:
        model = build(Path(scratch))
        model.save(str(folder), create_model_card=False)
    tokenizer = str(folder / "tokenizer.json")
    Tokenizer.from_file(tokenizer).save(tokenizer, pretty=False)
    record(folder, scores(folder) if isinstance(model, CrossEncoder) else vectors(folder))


def resave_checkpoint(original: Path, folder: Path) -> transformers.PreTrainedModel:
    """Its answers must stay those of the original."""
    [architecture] = transformers.AutoConfig.from_pretrained(original).architectures
    attention = "eager" if architecture.startswith("GPT2") else None
    network: transformers.PreTrainedModel = getattr(transformers, architecture).from_pretrained(
        original, dtype=torch.float32, attn_implementation=attention
    )
    network.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(original).save_pretrained(folder)
    shutil.copy(original / "expected.json", folder)
    return network


def resave_decoder(original: Path, folder: Path) -> None:
    network = resave_checkpoint(original, folder)
    expected = json.loads((folder / "expected.json").read_bytes())
    for position in expected["logits"]:  # Each ends a text of its own, whose length picks LongRoPE's factors.
        with torch.inference_mode():
            output = network(torch.tensor([expected["tokens"][: int(position) + 1]]), use_cache=False)
        expected["logits"][position] = flat(output.logits[0, -1])
    (folder / "expected.json").write_text(json.dumps(expected))


def resave_all(output: Path) -> None:
    for original in sorted(TESTDATA.glob("decoders/*")):
        resave_decoder(original, output / "decoders" / original.name)
    for original in sorted([*TESTDATA.glob("encoders/*"), *TESTDATA.glob("sentences/*")]):
        if "ranks" in original.name:
            folder = output / "rankers" / original.name
            in_float32(CrossEncoder, original).save(str(folder), create_model_card=False)
            record(folder, scores(folder))
        elif original.parent.name == "sentences" or (original / "modules.json").exists():
            folder = output / "embedders" / original.name
            in_float32(SentenceTransformer, original).save(str(folder), create_model_card=False)
            record(folder, vectors(folder))
        else:
            resave_checkpoint(original, output / "encoders" / original.name)


def main() -> None:
    transformers.logging.set_verbosity_error()
    if len(sys.argv) > 1:
        resave_all(Path(sys.argv[1]))
        return
    for build in FIXTURES:
        write_fixture(build)


if __name__ == "__main__":
    main()
