"""The weights and texts that all contestants share, in each one's format."""

import json
import random
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics

from peers.cache import Cache, run
from peers.llamacpp import LlamaBuilds

TEXTS = 2000
FIXED_TOKENS = 128
# Of the texts, the first calibrate a quantiser, and the last measure its error.
CALIBRATION_TEXTS = 300
TRIAL_TEXTS = 100


def tinyllama(cache: Cache) -> Path:
    return cache.entry("models/tinyllama-shape", lambda folder: cache.run_python("full_shape.py", folder))


def smollm2(cache: Cache) -> Path:
    return exported(cache, "smollm2", "download", "HuggingFaceTB/SmolLM2-135M-Instruct")


def minilm(cache: Cache) -> Path:
    return exported(cache, "minilm", "download", "sentence-transformers/all-MiniLM-L6-v2")


def bert(cache: Cache) -> Path:
    return exported(cache, "bert", "classifier", "google-bert/bert-base-uncased")


def mpnet(cache: Cache) -> Path:
    return exported(cache, "mpnet", "download", "sentence-transformers/all-mpnet-base-v2")


def modernbert(cache: Cache) -> Path:
    return exported(cache, "modernbert", "download", "answerdotai/ModernBERT-base")


def modernbert_all_global(cache: Cache) -> Path:
    """Return ModernBERT's weights under a config in which every layer sees the whole text."""
    model = modernbert(cache)

    def write(folder: Path) -> None:
        folder.mkdir()
        config = json.loads((model / "config.json").read_bytes()) | {
            "global_attn_every_n_layers": 1,
            "layer_types": None,
        }
        (folder / "config.json").write_text(json.dumps(config))
        for file in model.iterdir():
            if file.name != "config.json":
                (folder / file.name).symlink_to(file)

    return cache.entry("models/modernbert-all-global", write)


def fixed_onnx_graphs(cache: Cache, model: Path) -> list[Path]:
    """Return the encoder's graphs for one text of FIXED_TOKENS."""
    return sorted(exported(cache, f"{model.name}-onnx", "fixed-onnx", model).glob("*.onnx"))


def onnx_graphs(cache: Cache, model: Path) -> list[Path]:
    """Return the encoder as PyTorch exports it, and as ONNX Runtime's transformer optimiser rewrites that."""
    return sorted(exported(cache, f"{model.name}-onnx", "onnx", model).glob("*.onnx"))


def int8_onnx_graphs(cache: Cache, model: Path) -> list[Path]:
    unquantised = onnx_graphs(cache, model)[0].parent
    return sorted(exported(cache, f"{model.name}-onnx-int8", "int8", unquantised).glob("*.onnx"))


def openvino_graphs(cache: Cache, model: Path) -> list[Path]:
    """Return the classifier in float32, with plain and with fused attention."""
    convert = partial(cache.run_python, "-m", "peers.export_openvino", "f32", model)
    return sorted(cache.entry(f"models/{model.name}-openvino", convert).glob("*.xml"))


def int8_openvino_graphs(cache: Cache, model: Path) -> list[Path]:
    unquantised = openvino_graphs(cache, model)[0].parent
    calibration = some_texts(cache, "calibration", slice(CALIBRATION_TEXTS))

    def quantise(folder: Path) -> None:
        cache.run_python("-m", "peers.export_openvino", "int8", model, folder, unquantised, calibration)

    return sorted(cache.entry(f"models/{model.name}-openvino-int8", quantise).glob("*.xml"))


def exported(cache: Cache, name: str, action: str, source: str | Path) -> Path:
    return cache.entry(f"models/{name}", lambda path: cache.run_python("-m", "peers.export", action, source, path))


def gguf(cache: Cache, builds: LlamaBuilds, model: Path, weights: str) -> Path:
    """Return the decoder as llama.cpp's own tools convert it to F16, BF16 or a quantised type."""
    name = f"models/{model.name}-{weights}.gguf"
    if weights in ("F16", "BF16"):
        convert = [builds.source / "convert_hf_to_gguf.py", model]
        return cache.entry(
            name, lambda path: cache.run_python(*convert, "--outtype", weights.lower(), "--outfile", path)
        )
    quantize, whole = builds.programs / "llama-quantize", gguf(cache, builds, model, "BF16")
    return cache.entry(name, lambda path: run(quantize, whole, path, weights))


def ik_gguf(cache: Cache, builds: LlamaBuilds, programs: Path, model: Path, weights: str) -> Path:
    """Return the decoder in one of ik_llama.cpp's formats, some of which only its own tool writes."""
    if weights in ("F16", "Q8_0", "Q4_0", "Q4_K_M"):
        return gguf(cache, builds, model, weights)
    quantize, whole = programs / "llama-quantize", gguf(cache, builds, model, "BF16")
    return cache.entry(f"models/{model.name}-ik-{weights}.gguf", lambda path: run(quantize, whole, path, weights))


def texts(cache: Cache) -> Path:
    return cache.entry("models/texts.txt", write_texts)


def trial_texts(cache: Cache) -> Path:
    return some_texts(cache, "trial", slice(-TRIAL_TEXTS, None))


def some_texts(cache: Cache, name: str, part: slice) -> Path:
    lines = texts(cache).read_bytes().splitlines(keepends=True)
    return cache.entry(f"models/{name}-texts.txt", lambda path: path.write_bytes(b"".join(lines[part])))


def write_texts(path: Path) -> None:
    """Write passages of Python's manual, one a line: most of a sentence or two, a few of 200 words."""
    words = [word for topic in sorted(topics) for word in topics[topic].split() if word.rstrip(".,").isalpha()]
    rng = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for _ in range(TEXTS):
            length = min(2 + int(rng.lognormvariate(3, 0.9)), 200)
            start = rng.randrange(len(words) - length)
            print(*words[start : start + length], file=file)
