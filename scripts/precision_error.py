"""Measure what each precision costs in accuracy, beside llama.cpp's formats, and print Markdown tables.

Every decoder row has the same token ids, windows and positions: the start of Newton's Opticks, which comes with Go.
KL and top-1 agreement are against float32: infer's `exact` for our rows, and transformers for llama.cpp's. The first
two rows show how close those are. llama.cpp gets llama-quantize's defaults, a float32 cache and no flash attention.
Weight bytes are those of the matrices that a token is multiplied by, which leaves out an untied embedding table.
Ours are what `infer bench` counts for one token, so they include that token's own keys and values.

It needs what peers.py needs, shares its cache, and exits with 1 if a target is missed.

Examples:
    python3 scripts/precision_error.py > error.md
    python3 scripts/precision_error.py --model TinyLlama/TinyLlama-1.1B-Chat-v1.0 --tokens 2048
"""

import argparse
import hashlib
import json
import math
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fixtures.encoder_texts import TEXTS, unmasked
from peers import models
from peers.cache import SCRIPTS, Cache, PeerError, run, say
from peers.compare import positive
from peers.contestants import Infer
from peers.llamacpp import VERSION, LlamaBuilds

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 512
PRECISIONS = ["bf16", "q8", "q4"]
STORED_FORMATS = ["Q8_0", "Q4_K_M", "Q4_0"]
GGUF_FORMATS = ["F16", *STORED_FORMATS]
TEXTS_OF_A_KIND = 150


@dataclass(frozen=True)
class Row:
    tokens: int
    perplexity: float
    kl: float
    top1: float
    weight_bytes: int | None = None


@dataclass(frozen=True)
class Meter:
    """Takes the measurements of infer."""

    infer: Infer
    scratch: Path

    def ask(self, *arguments: str | Path) -> str:
        return run(self.infer.binary.absolute(), *arguments, "--json").stdout

    def engine(self, precision: str) -> list[str]:
        return ["--precision", precision, "--threads", str(self.infer.threads)]

    def each_text(self, texts: list[str], *arguments: str | Path) -> list[dict[str, list[float]]]:
        lines = self.scratch / "texts.jsonl"
        lines.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        output = self.ask(*arguments, "--input", lines, "--input-format", "jsonl")
        return [json.loads(line) for line in output.rstrip("\n").split("\n")]

    def row(self, model: Path, book: Path, tokens: int, precision: str, original: Path) -> Row | None:
        """Return None where this CPU cannot run the precision."""
        say(f"scoring {precision}")
        text = ["--input", str(book), "--max-tokens", str(tokens), "--context", str(CONTEXT)]
        flags = ["--model", str(model), *self.engine(precision)]
        result = json.loads(self.ask("perplexity", *flags, *text, "--against-model", original))
        if result.pop("precision") != precision:
            return None
        report = json.loads(self.ask("bench", "throughput", *flags, "-p", "0", "-n", "1", "--repetitions", "1"))
        step = report["benchmarks"][0]
        return Row(**result, weight_bytes=round(1e9 * step["gbytes_per_second"] / step["tokens_per_second"]))

    def embeddings(self, model: Path, texts: list[str], precision: str) -> list[list[float]]:
        say(f"embedding at {precision}")
        return [line["embedding"] for line in self.each_text(texts, "embed", "--model", model, *self.engine(precision))]


def decoder_folder(cache: Cache, name: str) -> Path:
    if Path(name).is_dir():
        return Path(name).resolve()
    if name == SMOLLM2:
        return models.smollm2(cache)
    return models.exported(cache, name.replace("/", "--"), "download", name)


def logits_program(cache: Cache, builds: LlamaBuilds) -> Path:
    source, libraries = SCRIPTS / "peers" / "llama_logits.cpp", builds.programs
    headers = [f"-I{builds.source / folder}" for folder in ("include", "ggml/include")]
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lllama"]
    name = f"llama.cpp-{VERSION}/logits-{hashlib.sha256(source.read_bytes()).hexdigest()[:8]}"
    return cache.entry(name, lambda path: run("c++", "-std=c++17", source, *headers, *linking, "-o", path))


def decoder_rows(meter: Meter, cache: Cache, model: Path, book: Path, tokens: int) -> dict[str, Row]:
    builds, ids = LlamaBuilds(cache, "auto"), meter.scratch / "ids.json"
    programs = [logits_program(cache, builds), *(models.gguf(cache, builds, model, name) for name in GGUF_FORMATS)]
    (encoded,) = meter.each_text([book.read_text(encoding="utf-8").strip("\n")], "tokenize", "--model", model)
    ids.write_text(json.dumps(encoded["ids"][:tokens]))

    say("scoring transformers and llama.cpp")
    output = cache.run_python("-m", "peers.llama_error", ids, str(CONTEXT), str(meter.infer.threads), model, *programs)
    reference, *theirs = (Row(**json.loads(line)) for line in output.splitlines())
    rows = {"transformers float32": reference}
    for precision in ["exact", *PRECISIONS]:
        if row := meter.row(model, book, tokens, precision, model):
            rows[precision] = row
    for name in STORED_FORMATS:
        if row := meter.row(models.gguf(cache, builds, model, name), book, tokens, "stored", model):
            rows[f"stored {name}"] = row
    rows |= {f"llama.cpp {name}": row for name, row in zip(GGUF_FORMATS, theirs, strict=True)}
    if any(row.tokens != reference.tokens for row in rows.values()):
        raise PeerError(f"the rows scored different numbers of tokens: {rows}")
    return rows


def varied_texts(cache: Cache, book: Path) -> list[str]:
    """Return short awkward texts in many scripts, passages of Python's manual, and paragraphs from all the book."""
    manual = models.texts(cache).read_text(encoding="utf-8").splitlines()
    paragraphs = [part for part in book.read_text(encoding="utf-8").split("\n\n") if part.strip()]
    spread = paragraphs[:: len(paragraphs) // TEXTS_OF_A_KIND]
    return [*map(unmasked, TEXTS), *manual[:TEXTS_OF_A_KIND], *spread[:TEXTS_OF_A_KIND]]


def cosine(a: list[float], b: list[float]) -> float:
    return math.fsum(x * y for x, y in zip(a, b, strict=True)) / (math.hypot(*a) * math.hypot(*b))


def encoder_cosines(meter: Meter, model: Path, texts: list[str], precisions: list[str]) -> dict[str, list[float]]:
    exact = meter.embeddings(model, texts, "exact")
    return {
        precision: [cosine(*pair) for pair in zip(meter.embeddings(model, texts, precision), exact, strict=True)]
        for precision in precisions
    }


def print_table(*rows: list[str]) -> None:
    for cells in [rows[0], ["---"] + ["--:"] * (len(rows[0]) - 1), *rows[1:]]:
        print("|", " | ".join(cells), "|")
    print(flush=True)


def decoder_cells(name: str, row: Row) -> list[str]:
    size = "" if row.weight_bytes is None else f"{row.weight_bytes / 1e6:.1f}"
    return [name, size, f"{row.perplexity:.4f}", f"{row.kl:.3g}", f"{row.top1:.2%}"]


def targets(rows: dict[str, Row], cosines: dict[str, list[float]]) -> list[tuple[str, float, float]]:
    """Return what is measured, its value and the most that it may be."""
    gap = abs(rows["exact"].perplexity / rows["transformers float32"].perplexity - 1)
    found = [("exact's perplexity, relative gap from transformers'", gap, 0.001)]
    for precision, name, most in [("q8", "Q8_0", 1.0), ("q4", "Q4_0", 0.85)]:
        ours, theirs = rows[precision], rows[f"llama.cpp {name}"]
        assert ours.weight_bytes and theirs.weight_bytes
        found.append((f"{precision}'s KL ÷ {name}'s", ours.kl / theirs.kl, most))
        found.append((f"{precision}'s bytes ÷ {name}'s", ours.weight_bytes / theirs.weight_bytes, 1.1))
    for name in STORED_FORMATS:
        found.append(
            (f"stored {name}'s KL ÷ llama.cpp's", rows[f"stored {name}"].kl / rows[f"llama.cpp {name}"].kl, 1.05)
        )
    return [*found, ("1 − q8's lowest cosine", 1 - min(cosines["q8"]), 0.001)]


def measure(args: argparse.Namespace, scratch: Path) -> bool:
    cache = Cache(args.cache, args.python)
    meter = Meter(Infer(args.infer or scratch / "infer", args.threads, "auto"), scratch)
    if args.infer is None:
        meter.infer.build()
    book = Path(run("go", "env", "GOROOT").stdout.strip()) / "src" / "testdata" / "Isaac.Newton-Opticks.txt"

    rows = decoder_rows(meter, cache, decoder_folder(cache, args.model), book, args.tokens)
    print(f"{args.model}, {rows['exact'].tokens:,} predictions in windows of {CONTEXT} tokens:\n")
    print_table(
        ["Precision", "Weights (MB)", "Perplexity", "KL from float32 (nats)", "Top-1 agreement"],
        *(decoder_cells(name, row) for name, row in rows.items()),
    )

    texts = varied_texts(cache, book)
    cosines = encoder_cosines(meter, models.minilm(cache), texts, [name for name in PRECISIONS if name in rows])
    print(f"all-MiniLM-L6-v2's embeddings of {len(texts)} texts, against exact:\n")
    print_table(
        ["Precision", "Lowest cosine", "Mean cosine"],
        *([name, f"{min(values):.6f}", f"{statistics.fmean(values):.6f}"] for name, values in cosines.items()),
    )

    found = targets(rows, cosines)
    print_table(
        ["Target", "Measured", "At most", "Met"],
        *([what, f"{value:.4g}", f"{most:g}", "yes" if value <= most else "NO"] for what, value, most in found),
    )
    return all(value <= most for _, value, most in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--model", default=SMOLLM2, help="a decoder: a folder, or the hub name of an unsharded one (%(default)s)")
    add("--tokens", type=positive, default=4096, help="how much of the text to use (%(default)s)")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="(%(default)s)")
    add("--infer", type=Path, help="the binary to measure (default: build this checkout)")
    add("--python", type=Path, help="a Python that has scripts/requirements.txt (default: install one in the cache)")
    add("--cache", type=Path, default=Path.home() / ".cache" / "infer-peers", help="(%(default)s)")
    args = parser.parse_args()
    if args.tokens < 2:
        parser.error("--tokens must be at least 2")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if not measure(args, Path(scratch)):
                raise PeerError("a target was missed")
    except PeerError as error:
        sys.exit(f"precision_error.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
