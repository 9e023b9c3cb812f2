"""Train a tokenizer of each decoder family's kind, at any size."""

import json
from collections.abc import Iterable, Sequence

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

SPACE = "▁"
PHI_MARKS = ["<|assistant|>", "<|system|>", "<|end|>", "<|user|>"]
GRANITE_MARKS = ["<|end_of_text|>", "<|start_of_role|>", "<|end_of_role|>", "<|endoftext|>"]


def sentencepiece(corpus: Iterable[str], size: int, specials: Sequence[str] = ("<unk>", "<s>", "</s>")) -> Tokenizer:
    """Return BPE with byte fallback, laid out as Llama 2's: special tokens, 256 bytes, then pieces."""
    normalizer = normalizers.Sequence([normalizers.Prepend(SPACE), normalizers.Replace(" ", SPACE)])

    # SentencePiece splits words only while it trains.
    learner = Tokenizer(models.BPE())
    learner.normalizer = normalizer
    learner.pre_tokenizer = pre_tokenizers.Split(Regex(r"▁+(?=▁)|▁?\p{L}+|\d|▁?[^▁\p{L}\d]+"), "isolated")
    reserved = [*specials, *(f"<0x{byte:02X}>" for byte in range(256))]
    learner.train_from_iterator(
        corpus, trainers.BpeTrainer(vocab_size=size, special_tokens=reserved, show_progress=False)
    )
    learned = json.loads(learner.to_str())["model"]

    merges = [tuple(pair) for pair in learned["merges"]]
    tokenizer = Tokenizer(models.BPE(learned["vocab"], merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.add_special_tokens(list(specials))
    tokenizer.normalizer = normalizer
    tokenizer.post_processor = leading_token(tokenizer, "<s>" if "<s>" in specials else "<bos>")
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


def phi3(corpus: Iterable[str], size: int) -> Tokenizer:
    """Return sentencepiece() with no leading token, and marks of turns that swallow the space after them."""
    tokenizer = sentencepiece(corpus, size - len(PHI_MARKS))
    tokenizer.add_special_tokens([AddedToken(mark, rstrip=True) for mark in PHI_MARKS])
    tokenizer.post_processor = processors.TemplateProcessing(single="$A", pair="$A $B:1")
    return tokenizer


def gemma(corpus: Iterable[str], size: int) -> Tokenizer:
    """Return sentencepiece() with no space put before a text."""
    specials = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "<start_of_turn>", "<end_of_turn>"]
    tokenizer = sentencepiece(corpus, size, specials)
    tokenizer.normalizer = normalizers.Replace(" ", SPACE)
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.decoder = decoders.Sequence([decoders.Replace(SPACE, " "), decoders.ByteFallback(), decoders.Fuse()])
    return tokenizer


def gpt2(corpus: Iterable[str], size: int) -> Tokenizer:
    tokenizer = byte_level(corpus, size - 1, [pre_tokenizers.ByteLevel(add_prefix_space=False)], [])
    tokenizer.add_special_tokens(["<|endoftext|>"])
    return tokenizer


def phi4(corpus: Iterable[str], size: int) -> Tokenizer:
    """Return BPE with GPT-4o's split, which also cuts words where their case changes."""
    lead, ending = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    upper, lower = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
    words = f"{lead}{upper}*{lower}+{ending}|{lead}{upper}+{lower}*{ending}"
    pattern = words + r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    steps = [
        pre_tokenizers.Split(Regex(pattern), "removed", invert=True),
        pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
    ]
    tokenizer = byte_level(corpus, size - len(PHI_MARKS), steps, ["<|endoftext|>"])
    tokenizer.add_special_tokens([AddedToken(mark, rstrip=True) for mark in PHI_MARKS])
    return tokenizer


def granite(corpus: Iterable[str], size: int) -> Tokenizer:
    steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    return byte_level(corpus, size, steps, GRANITE_MARKS)


def granite4(corpus: Iterable[str], size: int) -> Tokenizer:
    return byte_level(corpus, size, split_words(number=r"\p{N}{1,3}"), GRANITE_MARKS)


def smollm3(corpus: Iterable[str], size: int) -> Tokenizer:
    tokenizer = byte_level(corpus, size - 2, split_words(number=r"\p{N}{1,3}"), [])
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer.model.ignore_merges = True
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
