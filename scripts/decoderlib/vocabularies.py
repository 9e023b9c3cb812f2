"""Train a tokenizer of each decoder family's kind, at any size."""

import json
from collections.abc import Iterable

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

SPACE = "▁"


def sentencepiece(corpus: Iterable[str], size: int) -> Tokenizer:
    """Return BPE with byte fallback, laid out as Llama 2's: <unk>, <s>, </s>, 256 bytes, then pieces."""
    specials = ["<unk>", "<s>", "</s>"]
    normalizer = normalizers.Sequence([normalizers.Prepend(SPACE), normalizers.Replace(" ", SPACE)])

    # SentencePiece splits words only while it trains.
    learner = Tokenizer(models.BPE())
    learner.normalizer = normalizer
    learner.pre_tokenizer = pre_tokenizers.Split(Regex(r"▁+(?=▁)|▁?\p{L}+|\d|▁?[^▁\p{L}\d]+"), "isolated")
    reserved = specials + [f"<0x{byte:02X}>" for byte in range(256)]
    learner.train_from_iterator(
        corpus, trainers.BpeTrainer(vocab_size=size, special_tokens=reserved, show_progress=False)
    )
    learned = json.loads(learner.to_str())["model"]

    merges = [tuple(pair) for pair in learned["merges"]]
    tokenizer = Tokenizer(models.BPE(learned["vocab"], merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.add_special_tokens(specials)
    tokenizer.normalizer = normalizer
    tokenizer.post_processor = leading_token(tokenizer, "<s>")
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace(SPACE, " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    )
    return tokenizer


def mistral(corpus: Iterable[str], size: int) -> Tokenizer:
    """Return the Metaspace form of sentencepiece(), which adds no space after a special token."""
    tokenizer = sentencepiece(corpus, size)
    tokenizer.normalizer = None
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(SPACE, prepend_scheme="first", split=False)
    return tokenizer


def smollm2(corpus: Iterable[str], size: int) -> Tokenizer:
    steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    return byte_level(corpus, size, steps, ["<|endoftext|>", "<|im_start|>", "<|im_end|>"])


def llama3(corpus: Iterable[str], size: int) -> Tokenizer:
    specials = ["<|begin_of_text|>", "<|end_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"]
    tokenizer = byte_level(corpus, size - len(specials), split_words(number=r"\p{N}{1,3}"), [])
    tokenizer.add_special_tokens(specials)
    tokenizer.model.ignore_merges = True
    tokenizer.post_processor = processors.Sequence(
        [processors.ByteLevel(trim_offsets=False), leading_token(tokenizer, "<|begin_of_text|>")]
    )
    return tokenizer


def qwen(corpus: Iterable[str], size: int) -> Tokenizer:
    specials, ordinary = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"], ["<think>", "</think>"]
    tokenizer = byte_level(corpus, size - len(specials) - len(ordinary), split_words(number=r"\p{N}"), [])
    tokenizer.add_special_tokens(specials)
    tokenizer.add_tokens(ordinary)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
    return tokenizer


def byte_level(
    corpus: Iterable[str], size: int, steps: list[pre_tokenizers.PreTokenizer], first_tokens: list[str]
) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=first_tokens,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(corpus, trainer)
    return tokenizer


def split_words(number: str) -> list[pre_tokenizers.PreTokenizer]:
    """Return the split of Llama 3 and Qwen, which differ only in how they cut numbers."""
    pattern = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
        + number
        + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    return [
        pre_tokenizers.Split(Regex(pattern), "isolated"),
        pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
    ]


def leading_token(tokenizer: Tokenizer, token: str) -> processors.TemplateProcessing:
    return processors.TemplateProcessing(
        single=f"{token} $A", pair=f"{token} $A {token}:1 $B:1", special_tokens=[(token, tokenizer.token_to_id(token))]
    )
