"""Write a tiny random checkpoint for each encoder family and head, with what Python answers, to testdata/encoders/."""

import json
import shutil
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import torch
import transformers
from encoder_reference import record
from encoder_texts import SHORT_SAMPLES
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer, models

ROOT = Path(__file__).resolve().parent.parent
TOKENIZERS = ROOT / "internal" / "tokenizer" / "testdata" / "small"
HIDDEN, CONTEXT = 24, 136  # the context spans two blocks of attention
ENTITIES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
MOODS = ["glad", "sad", "calm"]

Setting = str | int | float | bool | dict[str, str]


@dataclass(frozen=True)
class Fixture:
    architecture: str
    tokenizer: str
    tasks: list[str]
    labels: list[str] = field(default_factory=list)
    settings: dict[str, Setting] = field(default_factory=dict)
    dtype: torch.dtype = torch.float16


FIXTURES = {
    "bert-masks": Fixture("BertForMaskedLM", "vocab_uncased", ["fill-mask", "embed"], dtype=torch.float32),
    "bert-labels": Fixture("BertForSequenceClassification", "bert", ["classify"], MOODS, {"hidden_act": "gelu_new"}),
    "bert-tags": Fixture("BertForTokenClassification", "vocab_cased", ["tag"], ENTITIES, {"layer_norm_eps": 0.01}),
    "bert-ranks": Fixture("BertForSequenceClassification", "bert", ["rerank", "classify"], ["relevant"]),
    "distilbert-masks": Fixture("DistilBertForMaskedLM", "bert", ["fill-mask"], settings={"activation": "relu"}),
    "distilbert-labels": Fixture(
        "DistilBertForSequenceClassification",
        "bert",
        ["classify", "embed"],
        MOODS,
        {"problem_type": "multi_label_classification"},
    ),
    "distilbert-tags": Fixture(
        "DistilBertForTokenClassification", "bert", ["tag"], ["O", "NOUN", "VERB"], {"sinusoidal_pos_embds": True}
    ),
    "roberta-masks": Fixture(
        "RobertaForMaskedLM", "roberta", ["fill-mask"], settings={"hidden_act": "relu", "tie_word_embeddings": False}
    ),
    "roberta-labels": Fixture(
        "RobertaForSequenceClassification", "roberta", ["classify"], MOODS, {"problem_type": "regression"}
    ),
    "roberta-tags": Fixture("RobertaForTokenClassification", "roberta", ["tag"], [*ENTITIES, "E-PER", "S-WORK-OF-ART"]),
    "xlm-roberta-masks": Fixture("XLMRobertaForMaskedLM", "xlm_roberta", ["fill-mask", "embed"], dtype=torch.bfloat16),
    "xlm-roberta-ranks": Fixture(
        "XLMRobertaForSequenceClassification",
        "xlm_roberta",
        ["rerank", "classify"],
        ["relevant"],
        {"sentence_transformers": {"activation_fn": "torch.nn.modules.linear.Identity"}},
    ),
    "xlm-roberta-tags": Fixture("XLMRobertaForTokenClassification", "xlm_roberta", ["tag"], ENTITIES),
    "sentence-mean": Fixture("BertModel", "xlm_roberta", ["embed"], dtype=torch.float32),
    "sentence-dense": Fixture("DistilBertModel", "bert", ["embed"], dtype=torch.float32),
    "sentence-modes": Fixture("RobertaModel", "roberta", ["embed"], dtype=torch.float32),
}


def write_tokenizer(fixture: Fixture, folder: Path) -> transformers.PreTrainedTokenizerBase:
    shutil.copytree(TOKENIZERS / fixture.tokenizer, folder, ignore=shutil.ignore_patterns("expected.json"))
    path = folder / "tokenizer_config.json"
    settings = json.loads(path.read_text()) if path.exists() else {}
    if "roberta" in fixture.tokenizer:
        settings |= {"mask_token": "<mask>", "pad_token": "<pad>", "sep_token": "</s>"}
    else:
        settings |= {"mask_token": "[MASK]", "pad_token": "[PAD]", "sep_token": "[SEP]"}
    if fixture.architecture.startswith("Bert"):
        settings["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    settings["tokenizer_class"] = "BertTokenizer" if (folder / "vocab.txt").exists() else "PreTrainedTokenizerFast"
    path.write_text(json.dumps(settings | {"model_max_length": CONTEXT}) + "\n")
    return transformers.AutoTokenizer.from_pretrained(folder)


def randomize(network: torch.nn.Module) -> None:
    """Make every weight matter: transformers starts with tiny matrices, zero biases and plain norms."""
    for name, parameter in network.named_parameters():
        is_gain = parameter.dim() == 1 and name.endswith("weight")
        parameter.data.normal_(mean=float(is_gain), std=0.25)


def write_network(fixture: Fixture, folder: Path) -> None:
    tokenizer = write_tokenizer(fixture, folder)
    architecture = getattr(transformers, fixture.architecture)
    settings = {"hidden_size": HIDDEN, "num_hidden_layers": 2, "num_attention_heads": 2, **fixture.settings}
    settings["hidden_dim" if fixture.architecture.startswith("Distil") else "intermediate_size"] = 40
    positions = CONTEXT
    if "Roberta" in fixture.architecture:
        settings["type_vocab_size"], positions = 1, CONTEXT + tokenizer.pad_token_id + 1
    config = architecture.config_class(
        vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, max_position_embeddings=positions, **settings
    )
    if fixture.labels:
        config.id2label = dict(enumerate(fixture.labels))
        config.label2id = {label: index for index, label in config.id2label.items()}
    network = architecture(config)
    randomize(network)
    network.to(fixture.dtype).save_pretrained(folder)


def use_older_names(folder: Path) -> None:
    """Store the norms as gamma and beta, beside an integer tensor, as the first BERT checkpoints do."""
    path = folder / "model.safetensors"
    tensors = {
        name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta"): tensor
        for name, tensor in load_file(path).items()
    }
    save_file(tensors | {"bert.embeddings.position_ids": torch.arange(CONTEXT)[None]}, path, {"format": "pt"})


def add_sentence_modules(name: str, folder: Path) -> None:
    transformer, prompt = models.Transformer(str(folder)), "Find this: "
    if name == "sentence-mean":
        transformer.max_seq_length, transformer.do_lower_case, prompt = 20, True, ""
        modules = [models.Pooling(HIDDEN), models.Normalize()]
    elif name == "sentence-dense":
        narrowing = models.Dense(40, 10, bias=False, activation_function=None)
        modules = [models.Pooling(HIDDEN, "cls"), models.Dense(HIDDEN, 40), models.Normalize(), narrowing]
    else:
        pooling = models.Pooling(
            HIDDEN,
            pooling_mode_max_tokens=True,
            pooling_mode_mean_sqrt_len_tokens=True,
            pooling_mode_weightedmean_tokens=True,
            pooling_mode_lasttoken=True,
            include_prompt=False,
        )
        modules = [pooling]
    model = SentenceTransformer(
        modules=[transformer, *modules], prompts={"search": prompt}, default_prompt_name="search" if prompt else None
    )
    tokenizer_files = {path: path.read_bytes() for path in folder.glob("tokenizer*.json")}
    model.save(str(folder), create_model_card=False)
    for path, content in tokenizer_files.items():
        path.write_bytes(content)


def main() -> None:
    for name, fixture in FIXTURES.items():
        folder = ROOT / "testdata" / "encoders" / name
        shutil.rmtree(folder, ignore_errors=True)
        torch.manual_seed(zlib.crc32(name.encode()))
        write_network(fixture, folder)
        if name == "bert-masks":
            use_older_names(folder)
        if name.startswith("sentence"):
            add_sentence_modules(name, folder)
        record(folder, name, fixture.tasks, SHORT_SAMPLES, folder / "expected.json")


if __name__ == "__main__":
    main()
