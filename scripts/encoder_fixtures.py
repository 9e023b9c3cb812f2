"""Write a tiny random checkpoint for each encoder family and head, with what Python answers, to testdata/encoders/.

The transformers of requirements.txt lacks nomic-bert, whose checkpoints need 5.5.4:
    pip install --no-deps --target /tmp/newer transformers==5.5.4
    PYTHONPATH=/tmp/newer python scripts/encoder_fixtures.py 'nomic-*'
"""

import argparse
import fnmatch
import json
import shutil
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import torch
import transformers
from encoder_reference import record
from encoder_texts import FEW_SAMPLES, SHORT_SAMPLES, Sample
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer, models

ROOT = Path(__file__).resolve().parent.parent
TOKENIZERS = ROOT / "internal" / "text" / "tokenizer" / "testdata" / "small"
HIDDEN, CONTEXT = 24, 136  # the context spans two blocks of attention
ENTITIES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
MOODS = ["glad", "sad", "calm"]

Setting = str | int | float | bool | list[str] | dict[str, str]


@dataclass(frozen=True)
class Fixture:
    architecture: str
    tokenizer: str
    tasks: list[str]
    labels: list[str] = field(default_factory=list)
    settings: dict[str, Setting] = field(default_factory=dict)
    dtype: torch.dtype = torch.float16
    samples: list[Sample] = field(default_factory=lambda: SHORT_SAMPLES)


def brief(architecture: str, tokenizer: str, tasks: list[str], **settings: Setting) -> Fixture:
    labels = {"classify": MOODS, "rerank": ["relevant"], "tag": MOODS}.get(tasks[0], [])
    return Fixture(architecture, tokenizer, tasks, labels, settings, samples=FEW_SAMPLES)


# The context is longer than the window, and than the farthest distance that has its own bucket.
MODERNBERT: dict[str, Setting] = {"num_hidden_layers": 4, "local_attention": 10}
DEBERTA_V3: dict[str, Setting] = {
    "relative_attention": True,
    "position_buckets": 24,
    "max_relative_positions": 100,
    "pos_att_type": ["p2c", "c2p"],
    "norm_rel_ebd": "layer_norm",
    "share_att_key": True,
    "position_biased_input": False,
}
DEBERTA_V2: dict[str, Setting] = DEBERTA_V3 | {"conv_kernel_size": 3, "conv_act": "gelu", "share_att_key": False}
# These number their positions from the padding id on.
AFTER_PADDING = ("Roberta", "XLMRoberta", "Camembert", "Data2Vec", "IBert", "MPNet")
WITH_SEGMENTS = ("BertFor", "BertModel", "Electra", "Ernie", "RemBert", "Splinter", "Deberta", "Nomic")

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
    "bert-generation": brief("BertGenerationEncoder", "roberta", ["embed"]),
    "camembert-masks": brief("CamembertForMaskedLM", "xlm_roberta", ["fill-mask"]),
    "data2vec-labels": brief("Data2VecTextForSequenceClassification", "roberta", ["classify"]),
    "electra-masks": brief("ElectraForMaskedLM", "bert", ["fill-mask", "embed"], embedding_size=10, hidden_act="relu"),
    "electra-labels": brief("ElectraForSequenceClassification", "bert", ["classify"], embedding_size=HIDDEN),
    "ernie-labels": brief("ErnieForSequenceClassification", "bert", ["classify"], use_task_id=True),
    "ibert-labels": brief("IBertForSequenceClassification", "roberta", ["classify"]),
    "rembert-masks": brief(
        "RemBertForMaskedLM", "bert", ["fill-mask"], input_embedding_size=10, output_embedding_size=14
    ),
    "rembert-labels": brief("RemBertForSequenceClassification", "bert", ["classify"], input_embedding_size=HIDDEN),
    "splinter": brief("SplinterModel", "bert", ["embed"]),
    "mpnet-masks": brief("MPNetForMaskedLM", "roberta", ["fill-mask", "embed"], hidden_act="relu"),
    "mpnet-ranks": brief("MPNetForSequenceClassification", "roberta", ["rerank", "classify"]),
    "mpnet-tags": brief("MPNetForTokenClassification", "roberta", ["tag"]),
    "modernbert-masks": brief("ModernBertForMaskedLM", "roberta", ["fill-mask", "embed"], **MODERNBERT),
    "modernbert-labels": brief(
        "ModernBertForSequenceClassification",
        "roberta",
        ["classify"],
        **MODERNBERT,
        **dict.fromkeys(["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"], True),
        global_attn_every_n_layers=2,
        global_rope_theta=500.0,
        local_rope_theta=20.0,
        classifier_pooling="mean",
        classifier_activation="silu",
    ),
    "modernbert-ranks": brief("ModernBertForSequenceClassification", "roberta", ["rerank", "classify"], **MODERNBERT),
    "modernbert-tags": brief("ModernBertForTokenClassification", "roberta", ["tag"], **MODERNBERT, norm_eps=0.01),
    "deberta-v3-masks": brief(  # transformers can load this head only untied, though it then reads the table of words
        "DebertaV2ForMaskedLM", "bert", ["fill-mask", "embed"], **DEBERTA_V3, legacy=False, tie_word_embeddings=False
    ),
    "deberta-v3-labels": brief("DebertaV2ForSequenceClassification", "bert", ["classify"], **DEBERTA_V3),
    "deberta-v2-masks": brief("DebertaV2ForMaskedLM", "bert", ["fill-mask", "embed"], **DEBERTA_V2),
    "deberta-v2-ranks": brief(
        "DebertaV2ForSequenceClassification",
        "bert",
        ["rerank", "classify"],
        num_hidden_layers=1,
        relative_attention=True,
        pos_att_type=["p2c"],
        conv_kernel_size=7,
        type_vocab_size=2,
        pooler_hidden_act="tanh",
    ),
    "deberta-v2-tags": brief(
        "DebertaV2ForTokenClassification",
        "bert",
        ["tag"],
        relative_attention=True,
        pos_att_type=["c2p"],
        max_relative_positions=20,
    ),
    "nomic-masks": brief("NomicBertForMaskedLM", "bert", ["fill-mask", "embed"]),
    "nomic-labels": brief("NomicBertForSequenceClassification", "bert", ["classify"], head_dim=8, rope_theta=50.0),
    "nomic-tags": brief("NomicBertForTokenClassification", "bert", ["tag"], hidden_act="gelu"),
}


def write_tokenizer(fixture: Fixture, folder: Path) -> transformers.PreTrainedTokenizerBase:
    shutil.copytree(TOKENIZERS / fixture.tokenizer, folder, ignore=shutil.ignore_patterns("expected.json"))
    path = folder / "tokenizer_config.json"
    settings = json.loads(path.read_text()) if path.exists() else {}
    if "roberta" in fixture.tokenizer:
        settings |= {"mask_token": "<mask>", "pad_token": "<pad>", "sep_token": "</s>"}
    else:
        settings |= {"mask_token": "[MASK]", "pad_token": "[PAD]", "sep_token": "[SEP]"}
    if fixture.architecture.startswith(WITH_SEGMENTS):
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
    if fixture.architecture.startswith(AFTER_PADDING):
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
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"], help="the checkpoints to write (default: all)")
    patterns = parser.parse_args().patterns
    for name in (name for pattern in patterns for name in fnmatch.filter(FIXTURES, pattern)):
        fixture = FIXTURES[name]
        if not hasattr(transformers, fixture.architecture):
            print(f"leaving {name} as it is: it needs a newer transformers (see --help)")
            continue
        folder = ROOT / "testdata" / "encoders" / name
        shutil.rmtree(folder, ignore_errors=True)
        torch.manual_seed(zlib.crc32(name.encode()))
        write_network(fixture, folder)
        if name == "bert-masks":
            use_older_names(folder)
        if name.startswith("sentence"):
            add_sentence_modules(name, folder)
        record(folder, name, fixture.tasks, fixture.samples, folder / "expected.json")


if __name__ == "__main__":
    main()
