"""The comparisons: each row's work, its peers and its target."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from peers import models, startup
from peers.accuracy import Accuracy
from peers.cache import Cache, say
from peers.contestants import Infer, Sample, Throughput, Worker, llama_bench
from peers.llamacpp import BF16_DOT, LlamaBench, LlamaBuilds
from peers.race import Limit, Measure, MeasureError, Peer, Row

PP512 = Throughput(prompt=512)
TG128 = Throughput(generated=128)
BATCH_SIZES = [8, 32]
# ik_llama.cpp's formats of about the size of each of ours, and the ratios to reach against the fastest.
IK_FORMATS = {"exact": ["F16"], "q8": ["Q8_0", "Q8_K_R8"], "q4": ["Q4_0", "Q4_K_S", "IQ4_XS"]}
IK_TARGETS = {PP512: {"exact": 1.8, "q8": 2.5, "q4": 2.5}, TG128: {"exact": 1.3, "q8": 1.3, "q4": 1.45}}


@dataclass(frozen=True)
class Lineup:
    """Makes rows, and fills the cache with what they need."""

    cache: Cache
    infer: Infer
    worker: Worker
    builds: LlamaBuilds
    extra_benches: list[LlamaBench]
    ik_programs: Path | None

    def tinyllama_suite(self) -> Row:
        model = models.tinyllama(self.cache)
        ours = partial(self.infer.suite, "tinyllama", "--model", model)
        peer = self._pytorch("torch_decoder", model, 40)
        return Row("TinyLlama, 40 tokens", ours, [peer], 2.0, "FMA peak", share_target=0.8)

    def tinyllama_prefill(self) -> Row:
        build = self.builds.without_bf16_dot
        target = 1.4 if "AVX512" in build.features else 2.0
        row = self._throughput("TinyLlama", models.tinyllama(self.cache), PP512, build, ["F16", "BF16"], target)
        return replace(self._with_ik(row, PP512, "exact"), share_target=0.8)

    def tinyllama_prefill_stock(self) -> Row | None:
        """Our default against llama.cpp as people build it, though it then rounds activations to bf16."""
        if BF16_DOT not in self.builds.best.features:
            say("leaving out tinyllama-pp512-stock: with no bf16 dot instruction, it is the same as tinyllama-pp512")
            return None
        return self._throughput("TinyLlama", models.tinyllama(self.cache), PP512, self.builds.best, ["BF16"], None)

    def tinyllama_prefill_bf16(self) -> Row | None:
        if BF16_DOT not in self.builds.best.features:
            say("leaving out pp512 at bf16: it needs the bf16 dot instruction")
            return None
        model = models.tinyllama(self.cache)
        return self._throughput("TinyLlama", model, PP512, self.builds.best, ["BF16"], 1.3, "bf16")

    def tinyllama_decode(self) -> Row:
        model = models.tinyllama(self.cache)
        row = self._throughput("TinyLlama", model, TG128, self.builds.best, ["F16", "BF16"], 1.4)
        return replace(self._with_ik(row, TG128, "exact"), share_target=0.9)

    def tinyllama_deep_decode(self) -> Row:
        decode = partial(self.infer.throughput, models.tinyllama(self.cache), TG128)
        ours, shallow = partial(decode, "--depth", "1900"), Peer("infer", {"depth 0": decode})
        return Row("TinyLlama tg128 at depth 1,900", ours, [shallow], 0.88, "read bandwidth", TG128.tokens)

    def tinyllama_start(self) -> Row:
        model = models.tinyllama(self.cache)
        ours = partial(startup.best_try, partial(startup.first_token_seconds, self.infer, model))
        copy = partial(startup.best_try, partial(startup.copy_seconds, model / "model.safetensors", self.infer.threads))
        peer = Peer("One copy of the file", {"into fresh memory": copy})
        return Row("TinyLlama, start to first token, less the prefill", ours, [peer], 0.67)

    def tinyllama_quantised(self, test: Throughput, precision: str, target: float) -> Row:
        model, weights = models.tinyllama(self.cache), f"{precision.upper()}_0"
        row = self._throughput("TinyLlama", model, test, self.builds.best, [weights], target, precision)
        return replace(self._with_ik(row, test, precision), share_target=0.9 if test.generated else 0.55)

    def tinyllama_gguf(self, test: Throughput, weights: str, target: float) -> Row:
        """All read the same file."""
        model = models.tinyllama(self.cache)
        peers = [self._llama(self.builds.best, model, weights, test), *self._ik(test, [weights])]
        ours = partial(self.infer.throughput, models.gguf(self.cache, self.builds, model, weights), test)
        limit: Limit = "read bandwidth" if test.generated else "integer peak"
        return Row(f"TinyLlama {test}, {weights} file", ours, peers, target, limit, test.tokens)

    def tinyllama_q8_on_avx2(self) -> Row:
        prefill = partial(replace(self.infer, isa="avx2").throughput, models.tinyllama(self.cache), PP512)
        ours, exact = partial(prefill, "--precision", "q8"), Peer("infer", {"`exact` on AVX2": prefill})
        return Row("TinyLlama pp512, `q8` on AVX2", ours, [exact], 1.7, tokens=PP512.tokens)

    def smollm2_f16_cache(self) -> Row:
        model = models.smollm2(self.cache)
        decode = partial(self.infer.throughput, model, TG128, "--precision", "q8", "--depth", "4000")
        ours, f32 = partial(decode, "--kv-cache", "f16"), Peer("infer", {"f32 cache": decode})
        return Row(
            "SmolLM2-135M tg128 at depth 4,000, `q8`, f16 cache", ours, [f32], 1.3, "read bandwidth", TG128.tokens
        )

    def smollm2(self, test: Throughput, target: float) -> Row:
        model = models.smollm2(self.cache)
        return self._throughput("SmolLM2-135M", model, test, self.builds.best, ["F16", "BF16"], target)

    def product(self, suite: str, left: list[int], right: list[int], target: float) -> Row:
        peer = self._pytorch("torch_matmul", left, right)
        return Row(f"`{suite}` suite", partial(self.infer.suite, suite), [peer], target, "FMA peak")

    def odd_product(self, m: int, n: int, k: int) -> Row:
        ours = partial(self.infer.suite, "matmul", "--shape", f"{m},{n},{k}", "--quick")  # It only shortens the probes.
        return Row(f"{m}x{k} by {k}x{n}", ours, [self._pytorch("torch_matmul", [m, k], [k, n])], 0.95)

    def bert_q8(self) -> Row:
        model, tokens = models.bert(self.cache), 128
        accuracy = Accuracy(self.cache, self.infer, model, models.trial_texts(self.cache))
        peers = [
            self._onnx(models.int8_onnx_graphs(self.cache, model), tokens, "ONNX Runtime int8", accuracy),
            self._openvino(models.int8_openvino_graphs(self.cache, model), tokens, "OpenVINO int8", accuracy),
        ]
        ours = partial(self._encode(model, tokens), "--precision", "q8")
        row = Row(f"BERT-base, {tokens} tokens, `q8`", ours, peers, 1.3, "integer peak")
        return replace(row, our_error=partial(accuracy.of_infer, "q8"))

    def bert(self, tokens: int, target: float, limit: Limit) -> Row:
        model = models.bert(self.cache)
        peers = [
            self._onnx(models.onnx_graphs(self.cache, model), tokens),
            self._openvino(models.openvino_graphs(self.cache, model), tokens, "OpenVINO f32"),
            self._pytorch("torch_classifier", model, tokens),
        ]
        return Row(f"BERT-base, {tokens} tokens", self._encode(model, tokens), peers, target, limit)

    def encoder(self, title: str, model: Path) -> Row:
        """We also pool the hidden states, at which the peers stop."""
        tokens, graphs = models.FIXED_TOKENS, models.fixed_onnx_graphs(self.cache, model)
        peers = [self._onnx(graphs, tokens), self._pytorch("torch_encoder", model, tokens)]
        return Row(f"{title}, {tokens} tokens", self._encode(model, tokens), peers, 1.15, "FMA peak")

    def modernbert_long(self) -> Row:
        """If local layers cost nothing for what they mask, making them global is 1.52 times the arithmetic."""
        tokens = 4096
        all_global = self._encode(models.modernbert_all_global(self.cache), tokens)
        ours, peer = (
            self._encode(models.modernbert(self.cache), tokens),
            Peer("infer", {"every layer global": all_global}),
        )
        return Row(f"ModernBERT-base, {tokens:,} tokens", ours, [peer], 1.3, "FMA peak")

    def minilm(self) -> Row:
        model, texts, measure = models.minilm(self.cache), models.texts(self.cache), self.worker.measure
        onnx = {
            f"{graph.stem} graph, batches of {size}": partial(measure, "onnx_embedder", graph, model, texts, size)
            for graph in models.onnx_graphs(self.cache, model)
            for size in BATCH_SIZES
        }
        torch = {f"batches of {size}": partial(measure, "torch_embedder", model, texts, size) for size in BATCH_SIZES}
        peers = [Peer("ONNX Runtime", onnx), Peer("sentence-transformers", torch)]
        return Row(f"all-MiniLM-L6-v2, {models.TEXTS:,} texts", partial(self.infer.embed, model, texts), peers, 1.3)

    def _encode(self, model: Path, tokens: int) -> partial[Sample]:
        return partial(self.infer.suite, "bert", "--model", model, "--tokens", str(tokens))

    def _onnx(
        self, graphs: list[Path], tokens: int, name: str = "ONNX Runtime", accuracy: Accuracy | None = None
    ) -> Peer:
        measure = partial(self.worker.measure, "onnx_encoder")
        named = {f"{graph.stem} graph": graph for graph in graphs}
        settings = {setting: partial(measure, graph, tokens) for setting, graph in named.items()}
        errors = {setting: partial(accuracy.of_graph, graph) for setting, graph in named.items() if accuracy}
        return Peer(name, settings, errors=errors)

    def _openvino(self, graphs: list[Path], tokens: int, name: str, accuracy: Accuracy | None = None) -> Peer:
        settings: dict[str, Measure] = {}
        errors: dict[str, MeasureError] = {}
        for graph, is_fixed in itertools.product(graphs, [True, False]):
            setting = f"{graph.stem} graph for {'one' if is_fixed else 'any'} length"
            settings[setting] = partial(self.worker.measure, "openvino_encoder", graph, tokens, is_fixed)
            if accuracy:
                errors[setting] = partial(accuracy.of_graph, graph)
        return Peer(name, settings, errors=errors)

    def _pytorch(self, job: str, *arguments: Path | int | list[int]) -> Peer:
        return Peer("PyTorch", {"f32": partial(self.worker.measure, job, *arguments)})

    def _llama(self, bench: LlamaBench, model: Path, weights: str, test: Throughput) -> Peer:
        gguf = models.gguf(self.cache, self.builds, model, weights)
        measure = partial(llama_bench, bench, gguf, test, self.infer.threads)
        settings = {"flash attention": partial(measure, "-fa", "1"), "plain attention": partial(measure, "-fa", "0")}
        return Peer(f"{bench.name} {weights}", settings, identity=" ".join(bench.command))

    def _ik(self, test: Throughput, formats: list[str]) -> list[Peer]:
        """Return ik_llama.cpp on TinyLlama, if it is given."""
        if self.ik_programs is None:
            return []
        bench = LlamaBench("ik_llama.cpp", [str(self.ik_programs / "llama-bench")])
        settings: dict[str, partial[Sample]] = {}
        for weights in formats:
            gguf = models.ik_gguf(self.cache, self.builds, self.ik_programs, models.tinyllama(self.cache), weights)
            measure = partial(llama_bench, bench, gguf, test, self.infer.threads, "-fa", "1", "-rtr")
            settings |= {weights: partial(measure, "0"), f"{weights} repacked": partial(measure, "1")}
        return [Peer(bench.name, settings, identity=bench.command[0])]

    def _with_ik(self, row: Row, test: Throughput, precision: str) -> Row:
        target = IK_TARGETS[test][precision]
        added = [replace(peer, judged=False, target=target) for peer in self._ik(test, IK_FORMATS[precision])]
        return replace(row, peers=[*row.peers, *added])

    def _throughput(
        self,
        title: str,
        model: Path,
        test: Throughput,
        build: LlamaBench,
        formats: list[str],
        target: float | None,
        precision: str = "exact",
    ) -> Row:
        peers = [
            replace(self._llama(bench, model, weights, test), judged=bench is build)
            for bench in [build, *self.extra_benches]
            for weights in formats
        ]
        ours = partial(self.infer.throughput, model, test, "--precision", precision)
        row = Row(f"{title} {test}, `{precision}`", ours, peers, target, tokens=test.tokens)
        if test.generated:
            return replace(row, limit="read bandwidth")
        if precision == "bf16":  # No probe measures its instruction.
            return row
        return replace(row, limit="FMA peak" if precision == "exact" else "integer peak")


def odd_shapes() -> list[tuple[int, int, int]]:
    """Return 20 seeded shapes, whose sides are spread evenly over the powers of two from 16 to 2,048."""
    rng = random.Random(0)

    def side() -> int:
        return round(2 ** rng.uniform(4, 11))

    return [(side(), side(), side()) for _ in range(20)]


FULL_PRECISION: dict[str, Callable[[Lineup], Row | None]] = {
    "tinyllama-40": Lineup.tinyllama_suite,
    "tinyllama-pp512-stock": Lineup.tinyllama_prefill_stock,
    "tinyllama-pp512": Lineup.tinyllama_prefill,
    "tinyllama-pp512-bf16": Lineup.tinyllama_prefill_bf16,
    "tinyllama-tg128": Lineup.tinyllama_decode,
    "tinyllama-tg128-deep": Lineup.tinyllama_deep_decode,
    "tinyllama-start": Lineup.tinyllama_start,
    "smollm2-pp512": lambda lineup: lineup.smollm2(PP512, target=1.5),
    "smollm2-tg128": lambda lineup: lineup.smollm2(TG128, target=1.3),
    "batchmatmul": lambda lineup: lineup.product("batchmatmul", [128, 256, 256], [128, 256, 256], target=1.25),
    "matmul": lambda lineup: lineup.product("matmul", [40, 4096], [4096, 4096], target=1.4),
    "bert-8": lambda lineup: lineup.bert(8, target=1.8, limit="read bandwidth"),
    "bert-128": lambda lineup: lineup.bert(128, target=1.3, limit="FMA peak"),
    "mpnet-128": lambda lineup: lineup.encoder("all-mpnet-base-v2", models.mpnet(lineup.cache)),
    "modernbert-128": lambda lineup: lineup.encoder("ModernBERT-base", models.modernbert(lineup.cache)),
    "modernbert-4096": Lineup.modernbert_long,
    "minilm": Lineup.minilm,
}
QUANTISED: dict[str, Callable[[Lineup], Row | None]] = {
    f"tinyllama-{test}-{precision}": partial(Lineup.tinyllama_quantised, test=test, precision=precision, target=target)
    for precision, test, target in [("q8", PP512, 2.0), ("q8", TG128, 1.5), ("q4", PP512, 1.7), ("q4", TG128, 1.5)]
}
QUANTISED |= {
    "tinyllama-pp512-q8-avx2": Lineup.tinyllama_q8_on_avx2,
    "smollm2-f16-cache": Lineup.smollm2_f16_cache,
    "bert-128-q8": Lineup.bert_q8,
}
GGUF_FILES: dict[str, Callable[[Lineup], Row | None]] = {
    f"gguf-{test}-{weights}": partial(Lineup.tinyllama_gguf, test=test, weights=weights, target=target)
    for weights in ["Q4_0", "Q4_K_M", "Q8_0"]
    for test, target in [(PP512, 1.5), (TG128, 1.15)]
}
ODD_SHAPES: dict[str, Callable[[Lineup], Row | None]] = {
    f"odd-{m}x{n}x{k}": partial(Lineup.odd_product, m=m, n=n, k=k) for m, n, k in odd_shapes()
}
ROWS = FULL_PRECISION | QUANTISED | GGUF_FILES | ODD_SHAPES
DEFAULT_ROWS = list(FULL_PRECISION)
