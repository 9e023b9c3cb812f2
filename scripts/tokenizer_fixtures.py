"""Writes the tokenizer's character table, test tokenizers and expected values, from tokenizers and transformers.

Usage: python scripts/tokenizer_fixtures.py [classes] [small] [real]

Training breaks ties at random, so a small tokenizer is trained only if its folder is missing.
"""

import io
import json
import shutil
import string
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sentencepiece
from huggingface_hub import snapshot_download
from reference_tokenizer import open_tokenizer
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import BertTokenizer, GPT2Tokenizer, TokenizersBackend

PACKAGE = Path(__file__).resolve().parent.parent / "internal" / "text" / "tokenizer"
TESTDATA = PACKAGE / "testdata"

REAL_MODELS = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "dslim/bert-base-NER",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM3-3B",
    "ibm-granite/granite-4.0-350m",
    "sentence-transformers/all-mpnet-base-v2",
    "answerdotai/ModernBERT-base",
    "cross-encoder/nli-deberta-v3-xsmall",
]

TEXTS = [
    "",
    " ",
    "Hello, world! What is RISC-V?",
    "  leading,   repeated and trailing  ",
    "tabs\tand\r\nCRLF \r\n\r\n  end.\n\n\t",
    "It's I'M we'll they'Re 'tis n't 'ſ ''d do not",
    "1234567 3.14 x²½ ٣٤٥ Ⅻ 12ab",
    "<s> a</s>\nb </s> <mask>  c<mask><|im_start|> d<|im_end|>\n<|im_",
    "[CLS] the [MASK]. [mask] [SEP][UNK] <pad>",
    "a NewWord,  newword_ solo solos <tool>  b <tool><tool",
    "café cafe\u0301 Ångström \u212b İstanbul ΟΔΟΣ ß ǅ",
    "q\u0307\u0323 a\u0315\u0300 \u0301 z" + "\u0316\u0301" * 16,
    "你好，世界。日本語 한국어 \u1112\u1161\u11ab",
    "สวัสดีครับ น้ำ नमस्ते क्षि",
    "مَرْحَبًا بالعالم ﷺ שלום Привет",
    "👩‍👩‍👧 👍🏽 🇯🇵 ❤️ 1️⃣🫠",
    "\x01\x00a\x04\x1b[0m\x1c\x7f\x85b\u200b\u00ad\ufeff\ufffd\ue000c",
    "no\u00a0break\u2003em\u3000wide\u2028line ▁mark▁▁ Ġ",
    "ﬁne Ｆｕｌｌ ｶﾞ ㍿ ™ … “quotes” — $5+<=>^`|~",
    "\u1c89\u2e4f\u0d3b\u32ff\U00011f50\U0001fbf1\U0002b820\U000e0001",
    "def f(x):\n    return x**2  # ok!?\n\n",
    "x" * 101 + " unbelievable",
]

SHORT, LONG = "the quick fox", "Hello, world! What is the quick brown fox to the lazy dog?"
INPUTS: list[dict[str, Any]] = [
    *({"text": text} for text in TEXTS),
    {"text": SHORT, "pair": " café 你好"},
    {"text": "", "pair": ""},
    {"text": LONG, "maxTokens": 7},
    {"text": SHORT, "maxTokens": 99},
    {"text": "a", "pair": LONG, "maxTokens": 12},
    {"text": LONG, "pair": "a", "maxTokens": 12},
    {"text": LONG, "pair": LONG, "maxTokens": 12},
    {"text": LONG, "pair": LONG, "maxTokens": 13},
    {"text": LONG + LONG, "pair": LONG, "maxTokens": 12},
    {"text": LONG + LONG, "pair": LONG, "maxTokens": 13},
]

# Training sees only some of the texts, so that the others have unknown characters.
CORPUS = [*TEXTS[:7], TEXTS[10], TEXTS[12], TEXTS[20], SHORT, LONG, "aaaaaaaa abab 你好", "unbelievable"] * 2

LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN_PATTERN = LLAMA3_PATTERN.replace("{1,3}", "")
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
TEKKEN_PATTERN = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
ENDING = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
O200K_PATTERN = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+{ENDING}|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*{ENDING}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def edited(tokenizer: Tokenizer, edit: Callable[[dict[str, Any]], object]) -> Tokenizer:
    spec = json.loads(tokenizer.to_str())
    edit(spec)
    return Tokenizer.from_str(json.dumps(spec))


def byte_level(pre_tokenizer: pre_tokenizers.PreTokenizer, special: list[str], missing: str = "") -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizer, decoders.ByteLevel()
    alphabet = [letter for letter in pre_tokenizers.ByteLevel.alphabet() if letter not in missing]
    trainer = trainers.BpeTrainer(vocab_size=400, initial_alphabet=alphabet, special_tokens=special)
    tokenizer.train_from_iterator(CORPUS, trainer)
    return tokenizer


def split_then_bytes(pattern: str) -> pre_tokenizers.PreTokenizer:
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(pattern), "isolated"), to_bytes])


def bos_template(tokenizer: Tokenizer) -> processors.PostProcessor:
    special = [("<s>", tokenizer.token_to_id("<s>"))]
    return processors.TemplateProcessing(single="<s> $A", pair="<s> $A <s>:1 $B:1", special_tokens=special)


def smollm2() -> Tokenizer:
    steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    return byte_level(pre_tokenizers.Sequence(steps), ["<|im_start|>", "<|im_end|>"], missing="ĄĜ")  # 0x04, 0x1C


def llama3() -> Tokenizer:
    def add_unmergeable_word(spec: dict[str, Any]) -> None:
        spec["model"]["ignore_merges"] = True
        spec["model"]["vocab"]["Ġsolos"] = len(spec["model"]["vocab"])

    tokenizer = edited(byte_level(split_then_bytes(LLAMA3_PATTERN), []), add_unmergeable_word)
    tokenizer.add_special_tokens(["<s>", "</s>"])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), bos_template(tokenizer)])
    return tokenizer


def qwen() -> Tokenizer:
    tokenizer = byte_level(split_then_bytes(QWEN_PATTERN), [])
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer.add_tokens([AddedToken("<tool>", normalized=False)])
    return tokenizer


def tekken() -> Tokenizer:
    return byte_level(split_then_bytes(TEKKEN_PATTERN), ["<s>", "</s>"])


def o200k() -> Tokenizer:
    """Keeps the matches by removing what lies between them, as Phi-4-mini and Granite 4 do."""
    split = pre_tokenizers.Split(Regex(O200K_PATTERN), "removed", invert=True)
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return byte_level(pre_tokenizers.Sequence([split, to_bytes]), ["<|endoftext|>"])


def roberta() -> Tokenizer:
    tokenizer = byte_level(pre_tokenizers.ByteLevel(add_prefix_space=False), ["<s>", "<pad>", "</s>"])
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True, normalized=True)])
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    return tokenizer


def prefix_space() -> Tokenizer:
    tokenizer = byte_level(pre_tokenizers.ByteLevel(add_prefix_space=True), ["<s>"])
    tokenizer.normalizer, tokenizer.post_processor = normalizers.NFKC(), processors.ByteLevel(trim_offsets=True)
    return tokenizer


def byte_fallback() -> Tokenizer:
    def add_byte_tokens(spec: dict[str, Any]) -> None:
        vocabulary = spec["model"]["vocab"]
        vocabulary.update({f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)})

    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(split=False)
    tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=220, special_tokens=["<unk>", "<s>", "</s>"]))
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    tokenizer.post_processor = bos_template(tokenizer)
    return edited(tokenizer, add_byte_tokens)


def tinyllama() -> Tokenizer:
    tokenizer = byte_fallback()
    tokenizer.pre_tokenizer = None
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    return tokenizer


def mistral() -> Tokenizer:
    tokenizer = byte_fallback()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    return tokenizer


def gemma() -> Tokenizer:
    """Starts no text with a space, has added tokens for runs of white space, and ends a text as EmbeddingGemma does."""
    tokenizer = byte_fallback()
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    runs = [character * count for character in "\n\t▁" for count in (2, 3)]
    tokenizer.add_tokens([AddedToken(content, normalized=False) for content in ("<mask>", "\n", *runs)])
    tokenizer.add_special_tokens(["<pad>", "<eos>", "<bos>"])
    special = [(name, tokenizer.token_to_id(name)) for name in ("<bos>", "<eos>")]
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<bos> $A <eos>", pair="<bos> $A <eos> <bos>:1 $B:1 <eos>:1", special_tokens=special
    )
    return tokenizer


def bert() -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece())
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokenizer.train_from_iterator([*CORPUS, "x xx Hello"], trainers.WordPieceTrainer(special_tokens=special))
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.enable_truncation(5)
    tokenizer.enable_padding(length=64)
    return tokenizer


def character_map() -> bytes:
    """Has SentencePiece compile a few rules, as XLM-R's 240 kB of them would swamp the fixture."""
    rules = {"\x01": "", "\x7f": "", "\t": " ", "\n": " ", "\r": " ", "\u00a0": " ", "\u200b": " ", "ﬁ": "fi"}
    rules |= {"…": "...", "e\u0301": "é", "Ｆ": "F", "ｶ": "カ", "ｶﾞ": "ガ", "\x1b": "", "™": "TM", "\u00ad": ""}
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "rules.tsv"
        rows = ["\t".join(" ".join(f"{ord(c):X}" for c in side) for side in rule) for rule in rules.items()]
        table.write_text("\n".join(rows) + "\n")
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([LONG]),
            model_writer=model,
            model_type="char",
            minloglevel=2,
            normalization_rule_tsv=str(table),
        )
    return bytes(ModelProto.FromString(model.getvalue()).normalizer_spec.precompiled_charsmap)


def xlm_roberta() -> Tokenizer:
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = normalizers.Precompiled(character_map())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    trainer = trainers.UnigramTrainer(vocab_size=200, special_tokens=special, unk_token="<unk>")
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True)])
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> </s> $B </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


def deberta() -> Tokenizer:
    """Has the steps that transformers 5 saves. Older files have Precompiled in place of NFC."""
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Replace(Regex(r"\s{2,}|[\n\r\t]"), " "), normalizers.NFC(), normalizers.Strip(left=False)]
    )
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    special = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]
    trainer = trainers.UnigramTrainer(vocab_size=200, special_tokens=special, unk_token="[UNK]")
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", pair="[CLS] $A [SEP] $B:1 [SEP]:1", special_tokens=[("[CLS]", 1), ("[SEP]", 2)]
    )
    return tokenizer


def model2vec() -> Tokenizer:
    """Sets each punctuation mark apart in a step of its own, and takes a whole text for one word."""
    tokenizer = xlm_roberta()
    apart = [normalizers.Replace(mark, f" {mark} ") for mark in string.punctuation]
    tidy = [normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
    tokenizer.normalizer = normalizers.Sequence([tokenizer.normalizer, *apart, *tidy])
    tokenizer.pre_tokenizer, tokenizer.post_processor = pre_tokenizers.Metaspace(split=False), None
    return tokenizer


def other_steps() -> Tokenizer:
    """Has the steps and settings that none of the families uses."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    collapse_spaces = normalizers.Replace(Regex(" {2,}"), " ")
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Strip(), normalizers.NFKD(), normalizers.Lowercase(), collapse_spaces]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(r"[^\n]+"), "removed", invert=True),
            pre_tokenizers.Split(" ", "merged_with_next"),
            pre_tokenizers.Punctuation("merged_with_previous"),
            pre_tokenizers.Digits(),
        ]
    )
    tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=200, special_tokens=["<unk>"]))
    tokenizer.add_tokens(["NewWord", AddedToken("solo", single_word=True), AddedToken("<tool>", rstrip=True)])
    return tokenizer


def save(tokenizer: Tokenizer, folder: Path) -> None:
    spec = json.loads(tokenizer.to_str())
    if folder.name in ("tinyllama", "roberta"):  # the older way to write merges
        spec["model"]["merges"] = [" ".join(pair) for pair in spec["model"]["merges"]]
    if folder.name in ("bert", "roberta", "xlm_roberta"):  # as old as those models' own files
        del spec["model"]["type"]
    folder.mkdir(parents=True)
    (folder / "tokenizer.json").write_text(json.dumps(spec, ensure_ascii=False) + "\n", encoding="utf-8")


def save_vocab_txt(folder: Path, lowercase: bool) -> None:
    vocabulary = open_small(TESTDATA / "small" / "bert").get_vocab()
    tokens = [*sorted(vocabulary, key=vocabulary.__getitem__), "Hello", "café"]
    folder.mkdir()
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
    if not lowercase:
        (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}\n')
        (folder / "added_tokens.json").write_text(json.dumps({"NewWord": len(tokens)}) + "\n")


def save_vocab_and_merges(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    Tokenizer.from_file(str(TESTDATA / "small" / "roberta" / "tokenizer.json")).model.save(str(folder))


def open_small(folder: Path) -> TokenizersBackend:
    """Name the class, as these folders have no config.json for AutoTokenizer to tell it by."""
    kinds = {"tokenizer.json": TokenizersBackend, "vocab.txt": BertTokenizer, "vocab.json": GPT2Tokenizer}
    kind = next(kind for file, kind in kinds.items() if (folder / file).exists())
    tokenizer: TokenizersBackend = kind.from_pretrained(folder)
    return tokenizer


def expect(reference: TokenizersBackend, given: dict[str, Any]) -> dict[str, Any]:
    tokenizer = reference.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    whole = tokenizer.encode(given["text"], given.get("pair"))
    if "maxTokens" in given:
        tokenizer.enable_truncation(given["maxTokens"])
    encoding = tokenizer.encode(given["text"], given.get("pair"))
    dropped = []
    for sequence in (0, 1):
        ids = [id for id, s in zip(whole.ids, whole.sequence_ids, strict=True) if s == sequence]
        dropped += ids[encoding.sequence_ids.count(sequence) :]
    return {
        "ids": encoding.ids,
        "typeIds": "".join(map(str, encoding.type_ids)),
        "special": [at for at, special in enumerate(encoding.special_tokens_mask) if special],
        "offsets": [bound for span in encoding.offsets for bound in span],
        "dropped": dropped,
        "decoded": reference.decode(encoding.ids),
        "plain": reference.decode(encoding.ids, skip_special_tokens=True),
        # This breaks characters, and starts in mid-word.
        "backwards": reference.decode(encoding.ids[::-1][:12], skip_special_tokens=True),
    }


def write_lines(path: Path, rows: list[dict[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = ",\n".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows)
    path.write_text(f"[\n{lines}\n]\n", encoding="utf-8")


def write_expected(tokenizer: TokenizersBackend, path: Path) -> None:
    write_lines(path, [expect(tokenizer, given) for given in INPUTS])


def write_small() -> None:
    write_lines(TESTDATA / "inputs.json", INPUTS)
    small = TESTDATA / "small"
    kinds = (smollm2, llama3, qwen, tekken, roberta, prefix_space, tinyllama, mistral, bert, xlm_roberta, other_steps)
    for train in (*kinds, gemma, o200k, deberta, model2vec):
        if not (small / train.__name__).exists():
            save(train(), small / train.__name__)
    for name, lowercase in (("vocab_uncased", True), ("vocab_cased", False)):
        shutil.rmtree(small / name, ignore_errors=True)
        save_vocab_txt(small / name, lowercase)
    save_vocab_and_merges(small / "vocab_merges")
    for folder in small.iterdir():
        write_expected(open_small(folder), folder / "expected.json")


def write_real() -> None:
    files = ["config.json", "tokenizer*.json", "vocab.txt", "special_tokens_map.json", "added_tokens.json"]
    for name in REAL_MODELS:
        folder = Path(snapshot_download(name, allow_patterns=files))
        write_expected(open_tokenizer(folder), TESTDATA / "real" / f"{name}.json")


def write_class_table() -> None:
    """Asks the library how it treats each code point. The bits are in the order of the constants in class.go."""
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]

    def dropped_by(normalizer: normalizers.Normalizer) -> set[str]:
        return {c for c in characters if not normalizer.normalize_str(c)}

    def isolated_by(step: pre_tokenizers.PreTokenizer) -> set[str]:
        return {c for c in characters if len(step.pre_tokenize_str("a" + c)) == 2}

    nfkd = normalizers.NFKD()
    last_mark = "\u0345"  # every other combining mark sorts before it
    classes = [
        *(dropped_by(normalizers.Replace(Regex(pattern), "")) for pattern in (r"\p{L}", r"\p{N}", r"\s")),
        isolated_by(pre_tokenizers.Digits(individual_digits=True)),
        isolated_by(pre_tokenizers.Punctuation()),
        dropped_by(normalizers.BertNormalizer(clean_text=True, strip_accents=False)),
        dropped_by(normalizers.BertNormalizer(clean_text=False, strip_accents=True)),
        {c for c in characters if nfkd.normalize_str(last_mark + c) != last_mark + c} | {last_mark},
    ]
    entries, previous = [], -1
    for c in characters:
        bits = sum(1 << bit for bit, members in enumerate(classes) if c in members)
        if bits != previous:
            entries.append(f"0x{ord(c):05x}_{bits:02x},")
        previous = bits
    rows = "".join("\t" + " ".join(entries[i : i + 10]) + "\n" for i in range(0, len(entries), 10))
    (PACKAGE / "classtable.go").write_text(
        "// Code generated by scripts/tokenizer_fixtures.py. DO NOT EDIT.\n\npackage tokenizer\n\n"
        "// classTable has an entry wherever the class changes: the code point, then the class in the low byte.\n"
        f"var classTable = [...]uint32{{\n{rows}}}\n"
    )


if __name__ == "__main__":
    jobs = {"classes": write_class_table, "small": write_small, "real": write_real}
    for job in sys.argv[1:] or jobs:
        jobs[job]()
