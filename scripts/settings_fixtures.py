"""Record what AutoTokenizer makes of each setting beside the small test tokenizers.

Run it after tokenizer_fixtures.py. Each lesson is a small tokenizer, a model family and some settings files.
"""

import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenizer_fixtures import TESTDATA, write_lines
from transformers import AutoTokenizer, PreTrainedTokenizerBase, TokenizersBackend

TEXTS = [
    "Hello, café 你好 , it 's",
    " the fox</s>\nthe <s> fox",
    "<|im_start|> a <|im_end|> <tool> b <|endoftext|>",
    "[CLS] <x> a <y>b <X> ａ<z> <mask> [MASK] NewWord newwords",
]
PAIR = ("the", "fox")
CUT = "the quick brown fox jumps over the lazy dog"

Json = dict[str, Any]


@dataclass(frozen=True)
class Lesson:
    name: str
    tokenizer: str  # a folder of testdata/small
    family: str
    config: Json
    other_files: Mapping[str, Json] = field(default_factory=dict)
    # AutoTokenizer would throw away a part of tokenizer.json, so the reference is the class that keeps it.
    keeps_file: bool = False


def token(content: str, **flags: bool) -> Json:
    return {"content": content, **flags}


def listing(*tokens: Json) -> Json:
    """List tokens under ids whose order as strings is not their order as numbers."""
    return {"added_tokens_decoder": {str(999 + place): each for place, each in enumerate(tokens)}}


LLAMA: Json = {"tokenizer_class": "LlamaTokenizer"}
GENERIC: Json = {"tokenizer_class": "PreTrainedTokenizerFast"}
QWEN: Json = {"tokenizer_class": "Qwen2Tokenizer"}
QWEN_TOKENS = [
    token("<|im_start|>", special=True),
    token("<|im_end|>", special=True),
    token("<tool>", normalized=False),
]
MAP, ADDED = "special_tokens_map.json", "added_tokens.json"

LESSONS = [
    Lesson("legacy false", "tinyllama", "llama", LLAMA | {"legacy": False}),
    Lesson("legacy true", "tinyllama", "llama", LLAMA | {"legacy": True}),
    Lesson("legacy unstated", "tinyllama", "llama", {"tokenizer_class": "LlamaTokenizerFast"}),
    Lesson("legacy true over Metaspace", "mistral", "llama", LLAMA | {"legacy": True}),
    Lesson("legacy with the generic class", "tinyllama", "llama", GENERIC | {"legacy": False}),
    Lesson("legacy with another family's class", "tinyllama", "mistral", LLAMA | {"legacy": False}),
    Lesson("legacy in CodeLlama", "tinyllama", "llama", {"tokenizer_class": "CodeLlamaTokenizer", "legacy": True}),
    Lesson("no class named", "tinyllama", "llama", {"legacy": True}),
    Lesson("an ordinary token named", "qwen", "llama", GENERIC | {"eos_token": "<tool>"}),
    Lesson("class in config.json", "tinyllama", "mistral", {}, {"config.json": {"model_type": "mistral"} | LLAMA}),
    Lesson("byte level named Llama", "llama3", "llama", LLAMA | {"legacy": True}, keeps_file=True),
    Lesson("no prefix space in Llama", "tinyllama", "llama", LLAMA | {"add_prefix_space": False}),
    Lesson("no prefix space in XLM-R", "xlm_roberta", "xlm-roberta", {"add_prefix_space": False}),
    Lesson("no prefix space in GPT-2", "roberta", "llama", {"tokenizer_class": "GPT2Tokenizer"}),
    Lesson(
        "prefix space in NeoX", "roberta", "llama", {"tokenizer_class": "GPTNeoXTokenizer", "add_prefix_space": True}
    ),
    Lesson("prefix space in RoBERTa", "roberta", "roberta", {"add_prefix_space": True}),
    Lesson("prefix space in Qwen", "qwen", "qwen2", QWEN | {"add_prefix_space": True}),
    Lesson("prefix space with the generic class", "llama3", "llama", GENERIC | {"add_prefix_space": True}),
    Lesson("untrimmed offsets", "roberta", "roberta", {"trim_offsets": False}),
    Lesson("start and end flags", "tinyllama", "llama", LLAMA | {"add_bos_token": False, "add_eos_token": True}),
    Lesson("start flag with no template", "smollm2", "llama", GENERIC | {"add_bos_token": True, "bos_token": "<x>"}),
    Lesson(
        "listed only",
        "tinyllama",
        "llama",
        LLAMA
        | {"eos_token": "<|im_end|>"}
        | listing(
            token("</s>", special=True),
            token("<|im_start|>", special=True),
            token("<|im_end|>"),
            token("<tool>", lstrip=True, rstrip=True),
        ),
    ),
    Lesson(
        "listed flags",
        "bert",
        "bert",
        listing(token("<x>", normalized=False), token("NewWord", single_word=True), token("[MASK]", lstrip=True)),
    ),
    Lesson(
        "listed again with the generic class",
        "other_steps",
        "llama",
        GENERIC | listing(token("NewWord", normalized=False), token("<tool>", lstrip=True, special=True)),
    ),
    Lesson("listed again as normalized", "tinyllama", "mistral", LLAMA | listing(token("</s>", normalized=True))),
    Lesson(
        "in tokenizer.json only",
        "qwen",
        "qwen3",
        QWEN | dict.fromkeys(("eos_token", "unk_token", "pad_token"), "<|im_end|>") | listing(*QWEN_TOKENS[:2]),
        keeps_file=True,
    ),
    Lesson(
        "Qwen resets its special tokens",
        "qwen",
        "qwen2",
        QWEN | {"eos_token": "<x>", "unk_token": None} | listing(*QWEN_TOKENS, token("<x>", special=True, rstrip=True)),
    ),
    Lesson(
        "named only",
        "llama3",
        "llama",
        GENERIC
        | {"additional_special_tokens": ["<tool>"], "video_token": "<z>", "image_token": "<y>", "eos_token": "<X>"}
        | {"pad_token": {"__type": "AddedToken", **token("<x>", lstrip=True)}, "bos_token": "<mask>"},
    ),
    Lesson(
        "named twice",
        "llama3",
        "llama",
        GENERIC | {"bos_token": "<x>"},
        {MAP: {"pad_token": token("<x>", lstrip=True)}},
    ),
    Lesson("extra tokens by role", "llama3", "llama", GENERIC | {"extra_special_tokens": {"b": "<y>", "a": "<x>"}}),
    Lesson(
        "extra tokens over additional ones",
        "llama3",
        "llama",
        GENERIC | {"extra_special_tokens": ["<y>"], "additional_special_tokens": ["<x>"]},
    ),
    Lesson(
        "older files",
        "bert",
        "bert",
        {"eos_token": "<tool>"},
        {
            MAP: {"eos_token": token("<y>", lstrip=True), "additional_special_tokens": ["<x>", "<z>"]},
            ADDED: {"<x>": 1000, "NewWord": 999},
        },
    ),
    Lesson("older files beside a list", "bert", "bert", listing(), {MAP: {"eos_token": "<y>"}, ADDED: {"<x>": 999}}),
    Lesson("split special tokens", "qwen", "qwen2", QWEN | {"split_special_tokens": True}),
    Lesson("cased", "bert", "bert", {"do_lower_case": False}),
    Lesson("cased with the generic class", "bert", "bert", GENERIC | {"do_lower_case": False}),
    Lesson("accents kept", "bert", "distilbert", {"strip_accents": False}),
    Lesson("Chinese words", "bert", "bert", {"tokenize_chinese_chars": False}),
    Lesson("no basic tokenizer", "bert", "bert", {"do_basic_tokenize": False, "never_split": ["Hello,"]}),
    Lesson("other frame in BERT", "bert", "bert", {"cls_token": "<x>", "sep_token": "[PAD]", "unk_token": "[MASK]"}),
    Lesson("other frame in RoBERTa", "roberta", "roberta", {"cls_token": "<x>"}),
    Lesson("other frame in XLM-R", "xlm_roberta", "xlm-roberta", {"bos_token": "<x>", "cls_token": "<y>"}),
    Lesson("vocab.txt", "vocab_uncased", "bert", {"strip_accents": False, "eos_token": "<y>"} | listing(token("<x>"))),
    Lesson("vocab.json in GPT-2", "vocab_merges", "gpt2", {"add_prefix_space": True, "pad_token": "<x>"}),
    Lesson("vocab.json in RoBERTa", "vocab_merges", "roberta", {}),
    Lesson("vocab.txt in MPNet", "vocab_uncased", "mpnet", {"cls_token": "[CLS]", "sep_token": "[SEP]"}),
    Lesson("MPNet", "bert", "mpnet", {"tokenizer_class": "MPNetTokenizer", "do_lower_case": False}),
    Lesson("Gemma", "gemma", "gemma3_text", {"tokenizer_class": "GemmaTokenizer", "add_bos_token": False}),
    Lesson(
        "Phi-3 keeps the older steps",
        "tinyllama",
        "phi3",
        LLAMA | {"legacy": False} | listing(token("<|im_end|>", special=True, rstrip=True)),
    ),
    Lesson("Phi-4 keeps its pattern", "o200k", "phi3", {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True}),
    Lesson("Granite", "roberta", "granite", {"add_prefix_space": True}),
    Lesson("DeBERTa", "deberta", "deberta-v2", {}),
    Lesson("DeBERTa's words", "deberta", "deberta-v2", {"do_lower_case": True, "split_by_punct": True}),
    Lesson("no prefix space in DeBERTa", "deberta", "deberta-v2", {"add_prefix_space": False}),
    Lesson("CamemBERT", "deberta", "camembert", {"unk_token": "[UNK]", "additional_special_tokens": []}),
    Lesson("ELECTRA's own class", "bert", "electra", {"tokenizer_class": "ElectraTokenizer", "do_lower_case": False}),
    Lesson("ELECTRA with no class", "bert", "electra", {"do_lower_case": False}),
    Lesson("a family with no class", "bert", "nomic_bert", {"tokenizer_class": "BertTokenizer", "cls_token": "<x>"}),
    Lesson("spaces cleaned up", "llama3", "llama", GENERIC | {"clean_up_tokenization_spaces": True}),
    Lesson("cut on the left", "llama3", "llama", GENERIC | {"truncation_side": "left"}),
    Lesson("Mistral's fix on a small file", "llama3", "mistral", GENERIC | {"fix_mistral_regex": True}),
]


def observe(tokenizer: PreTrainedTokenizerBase) -> Json:
    encodings = [tokenizer(text, return_offsets_mapping=True) for text in TEXTS]
    return {
        "texts": [
            {
                "text": text,
                "ids": encoding.input_ids,
                "offsets": [bound for span in encoding.offset_mapping for bound in span],
                "plain": tokenizer.decode(encoding.input_ids, skip_special_tokens=True),
            }
            for text, encoding in zip(TEXTS, encodings, strict=True)
        ],
        "pair": tokenizer(*PAIR).input_ids,
        "endToken": tokenizer.eos_token_id,
        "cut": tokenizer(CUT, CUT, truncation=True, max_length=9).input_ids,
    }


def record(lesson: Lesson) -> Json:
    files = {"config.json": {"model_type": lesson.family}, "tokenizer_config.json": lesson.config, **lesson.other_files}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(TESTDATA / "small" / lesson.tokenizer, folder, dirs_exist_ok=True)
        for name, content in files.items():
            Path(folder, name).write_text(json.dumps(content), encoding="utf-8")
        tokenizer = (TokenizersBackend if lesson.keeps_file else AutoTokenizer).from_pretrained(folder)
    return {"name": lesson.name, "tokenizer": lesson.tokenizer, "files": files, **observe(tokenizer)}


if __name__ == "__main__":
    write_lines(TESTDATA / "settings.json", [record(lesson) for lesson in LESSONS])
