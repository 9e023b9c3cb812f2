"""Write tiny embedding models of each kind and layout, with sentence-transformers' vectors, to testdata/sentences/."""

import json
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

import torch
import transformers
from encoder_reference import flat
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer, models
from tokenizers import Tokenizer, processors

ROOT = Path(__file__).resolve().parent.parent
TOKENIZERS = ROOT / "internal" / "text" / "tokenizer" / "testdata" / "small"
HIDDEN, CONTEXT = 24, 136  # the context spans two blocks of attention
SHAPE = {
    "hidden_size": HIDDEN,
    "intermediate_size": 40,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": CONTEXT,
}
DECODER_SHAPE = SHAPE | {"num_key_value_heads": 2, "head_dim": 8}
PROMPTS = {"query": "Instruct: find the answer\nQuery:", "title": "Title | "}
END = "<|endoftext|>"
TEXT = "Which city is the capital?"
TEXTS = [TEXT, "  Spaces, CAPITALS and a snowman ☃ \n", "The quick brown fox jumps over the lazy dog. " * 30]


class Request(TypedDict, total=False):
    text: str
    prefix: str
    prompt_name: str
    dimensions: int


def write_json(path: Path, document: Mapping[str, object] | list[dict[str, object]]) -> None:
    path.write_text(json.dumps(document, indent=2) + "\n")


def amend_json(path: Path, changes: Mapping[str, object]) -> None:
    write_json(path, json.loads(path.read_text()) | dict(changes))


def randomize(network: torch.nn.Module) -> None:
    """Make every weight matter: torch starts with tiny matrices, zero biases and plain norms."""
    for name, parameter in network.named_parameters():
        is_gain = parameter.dim() == 1 and name.endswith("weight")
        parameter.data.normal_(mean=float(is_gain), std=0.25)


def small_tokenizer(name: str) -> Tokenizer:
    return Tokenizer.from_file(str(TOKENIZERS / name / "tokenizer.json"))


def qwen_tokenizer(*, closes_texts: bool) -> Tokenizer:
    tokenizer = small_tokenizer("qwen")
    tokenizer.add_special_tokens([END])
    if closes_texts:
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"$A {END}", pair=f"$A $B {END}", special_tokens=[(END, tokenizer.token_to_id(END))]
        )
    return tokenizer


def write_body(
    folder: Path, architecture: str, settings: Mapping[str, object], tokenizer: Tokenizer, padding: str
) -> None:
    network_class = getattr(transformers, architecture)
    network = network_class(network_class.config_class(vocab_size=tokenizer.get_vocab_size(), **settings))
    randomize(network)
    network.to(torch.bfloat16).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": padding})


def write_modules(
    folder: Path, first: tuple[str, str], modules: list[models.Module], default_prompt: str | None = None
) -> None:
    """List the first module, given as its class and path, then the others, which save themselves."""
    listed = [first]
    for index, module in enumerate(modules, start=1):
        kind = type(module).__name__
        listed.append((kind, f"{index}_{kind}"))
        if kind != "Normalize":  # Git keeps no empty folder
            (folder / listed[-1][1]).mkdir()
            randomize(module)
            module.save(str(folder / listed[-1][1]))
    write_json(
        folder / "modules.json",
        [
            {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for index, (kind, path) in enumerate(listed)
        ],
    )
    write_json(
        folder / "config_sentence_transformers.json", {"prompts": PROMPTS, "default_prompt_name": default_prompt}
    )


def write_qwen3(folder: Path, tokenizer: Tokenizer, *, tied: bool) -> None:
    write_body(folder, "Qwen3Model", DECODER_SHAPE | {"tie_word_embeddings": tied}, tokenizer, END)


def qwen3_last(folder: Path) -> None:
    """As the small Qwen3-Embedding: bare, tied weights under the name of a whole model."""
    write_qwen3(folder, qwen_tokenizer(closes_texts=True), tied=True)
    amend_json(folder / "config.json", {"architectures": ["Qwen3ForCausalLM"]})
    write_modules(folder, ("Transformer", ""), [models.Pooling(HIDDEN, "lasttoken"), models.Normalize()])


def qwen3_headless(folder: Path) -> None:
    """As the large Qwen3-Embedding, whose config promises a head that it lacks. Its pooling leaves out the prompt."""
    write_qwen3(folder, qwen_tokenizer(closes_texts=False), tied=False)
    amend_json(folder / "config.json", {"architectures": ["Qwen3ForCausalLM"]})
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 60})
    write_modules(folder, ("Transformer", ""), [models.Pooling(HIDDEN, "weightedmean", include_prompt=False)])


def qwen3_bare(folder: Path) -> None:
    write_qwen3(folder, qwen_tokenizer(closes_texts=False), tied=False)


def gemma_bidirectional(folder: Path) -> None:
    """As EmbeddingGemma, with a window far shorter than the texts."""
    settings = DECODER_SHAPE | {
        "layer_types": ["sliding_attention", "full_attention"],
        "query_pre_attn_scalar": 12,
        "use_bidirectional_attention": True,
    }
    write_body(folder, "Gemma3TextModel", settings, small_tokenizer("tinyllama"), "<unk>")
    amend_json(folder / "config.json", {"sliding_window": 10})
    dense = [models.Dense(*sizes, bias=False, activation_function=None) for sizes in [(HIDDEN, 40), (40, HIDDEN)]]
    write_modules(folder, ("Transformer", ""), [models.Pooling(HIDDEN), *dense, models.Normalize()])


def bert_nested(folder: Path) -> None:
    """The layout of the first sentence-transformers models, with every module that can follow the pooling."""
    write_body(folder / "0_BERT", "BertModel", SHAPE, small_tokenizer("bert"), "[PAD]")
    amend_json(folder / "0_BERT" / "tokenizer_config.json", {"sep_token": "[SEP]"})
    write_json(folder / "0_BERT" / "sentence_roberta_config.json", {"max_seq_length": 50})
    write_json(folder / "config.json", {"__version__": "0.3.0"})
    pooling = models.Pooling(HIDDEN, include_prompt=False)
    modules = [pooling, models.Normalize(), models.Dense(HIDDEN, 20), models.LayerNorm(20), models.Dropout()]
    write_modules(folder, ("Transformer", "0_BERT"), modules, default_prompt="title")


def static_nested(folder: Path) -> None:
    """What sentence-transformers saves, which has no config.json and no limit on length."""
    table = folder / "0_StaticEmbedding"
    table.mkdir()
    tokenizer = small_tokenizer("roberta")
    models.StaticEmbedding(tokenizer, embedding_dim=HIDDEN).save(str(table))
    tokenizer.save(str(table / "tokenizer.json"), pretty=False)
    write_modules(folder, ("StaticEmbedding", table.name), [models.Dense(HIDDEN, 20)])


def model2vec(folder: Path) -> None:
    """What model2vec saves. Its hidden_dim stays as it was when the table is narrowed."""
    tokenizer = small_tokenizer("bert")
    tokenizer.enable_truncation(100)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    save_file({"embeddings": torch.randn(tokenizer.get_vocab_size(), HIDDEN).half()}, folder / "model.safetensors")
    config = {"model_type": "model2vec", "architectures": ["StaticModel"], "hidden_dim": 256, "normalize": True}
    write_json(folder / "config.json", config)
    write_modules(folder, ("StaticEmbedding", "."), [models.Normalize()])
    (folder / "config_sentence_transformers.json").unlink()


FIXTURES: list[Callable[[Path], None]] = [
    qwen3_last,
    qwen3_headless,
    qwen3_bare,
    gemma_bidirectional,
    bert_nested,
    static_nested,
    model2vec,
]


def requests(model: SentenceTransformer, *, heeds_roles: bool = False) -> Iterator[Request]:
    yield from (Request(text=text) for text in TEXTS)
    has_roles = heeds_roles or bool(model.prompts["query"])
    yield from (Request(text=TEXT, prompt_name=name) for name, prompt in model.prompts.items() if prompt or has_roles)
    yield Request(text=TEXT, prefix="My own: ")
    yield Request(text=TEXT, prompt_name="query", dimensions=7) if has_roles else Request(text=TEXT, dimensions=7)
    if isinstance(model[0], models.StaticEmbedding):
        yield from (Request(text=text) for text in ["", TEXTS[-1] * 3])


def record(folder: Path) -> None:
    """Write the reference with a case on each line."""
    model: Any = SentenceTransformer(str(folder), device="cpu", model_kwargs={"dtype": torch.float32}).float()
    counts: list[int] = []
    model[0].register_forward_pre_hook(lambda _, inputs: counts.append(inputs[0]["input_ids"].numel()))
    cases = []
    for request in requests(model):
        vector = model.encode(
            request["text"],
            prompt=request.get("prefix"),
            prompt_name=request.get("prompt_name"),
            truncate_dim=request.get("dimensions"),
            normalize_embeddings="dimensions" in request and isinstance(model[-1], models.Normalize),
            convert_to_tensor=True,
        )
        cases.append(json.dumps({**request, "tokens": counts[-1], "vector": flat(vector)}, ensure_ascii=False))
    versions = {package: version(package) for package in ("torch", "transformers", "sentence-transformers")}
    text = '{"versions": ' + json.dumps(versions) + ', "cases": [\n' + ",\n".join(cases) + "\n]}\n"
    (folder / "expected.json").write_text(text, encoding="utf-8")


def main() -> None:
    for write in FIXTURES:
        folder = ROOT / "testdata" / "sentences" / write.__name__.replace("_", "-")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        torch.manual_seed(zlib.crc32(folder.name.encode()))
        write(folder)
        record(folder)


if __name__ == "__main__":
    main()
