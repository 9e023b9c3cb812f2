"""The comparisons: each row's work, its peers and its target."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from peerlib import models, startup
from peerlib.cache import Cache, say
from peerlib.contestants import Infer, Throughput, Worker, llama_bench
from peerlib.llamacpp import BF16_DOT, LlamaBench, LlamaBuilds
from peerlib.race import Limit, Measure, Peer, Row

PP512 = Throughput(prompt=512)
TG128 = Throughput(generated=128)
BATCH_SIZES = [8, 32]


@dataclass(frozen=True)
class Lineup:
    """Makes rows, and fills the cache with what they need."""

    cache: Cache
    infer: Infer
    worker: Worker
    builds: LlamaBuilds
    extra_benches: list[LlamaBench]

    def tinyllama_suite(self) -> Row:
        model = models.tinyllama(self.cache)
        ours = partial(self.infer.suite, "tinyllama", "--model", model)
        peer = self._pytorch("torch_decoder", model, 40)
        return Row("TinyLlama, 40 tokens", ours, [peer], 2.0, "FMA peak", share_target=0.8)

    def tinyllama_prefill(self) -> Row:
        build = self.builds.without_bf16_dot
        target = 1.4 if "AVX512" in build.features else 2.0
        row = self._throughput("TinyLlama", models.tinyllama(self.cache), PP512, build, ["F16", "BF16"], target)
        return replace(row, share_target=0.8)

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
        return replace(row, share_target=0.9)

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
        return self._throughput("TinyLlama", model, test, self.builds.best, [weights], target, precision)

    def smollm2(self, test: Throughput, target: float) -> Row:
        model = models.smollm2(self.cache)
        return self._throughput("SmolLM2-135M", model, test, self.builds.best, ["F16", "BF16"], target)

    def product(self, suite: str, left: list[int], right: list[int], target: float) -> Row:
        peer = self._pytorch("torch_matmul", left, right)
        return Row(f"`{suite}` suite", partial(self.infer.suite, suite), [peer], target, "FMA peak")

    def bert(self, tokens: int, target: float, limit: Limit) -> Row:
        model = models.bert(self.cache)
        graphs = models.onnx_graphs(self.cache, model)
        peers = [self._onnx(graphs, tokens), self._pytorch("torch_classifier", model, tokens)]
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

    def _encode(self, model: Path, tokens: int) -> Measure:
        return partial(self.infer.suite, "bert", "--model", model, "--tokens", str(tokens))

    def _onnx(self, graphs: list[Path], tokens: int) -> Peer:
        measure = partial(self.worker.measure, "onnx_encoder")
        return Peer("ONNX Runtime", {f"{graph.stem} graph": partial(measure, graph, tokens) for graph in graphs})

    def _pytorch(self, job: str, *arguments: Path | int | list[int]) -> Peer:
        return Peer("PyTorch", {"f32": partial(self.worker.measure, job, *arguments)})

    def _llama(self, bench: LlamaBench, model: Path, weights: str, test: Throughput) -> Peer:
        gguf = models.gguf(self.cache, self.builds, model, weights)
        measure = partial(llama_bench, bench, gguf, test, self.infer.threads)
        settings = {"flash attention": partial(measure, True), "plain attention": partial(measure, False)}
        return Peer(f"{bench.name} {weights}", settings, identity=" ".join(bench.command))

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
        # The FMA peak is float32's, and does not bound narrower arithmetic.
        return replace(row, limit="FMA peak") if precision == "exact" else row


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
    "batchmatmul": lambda lineup: lineup.product("batchmatmul", [128, 256, 256], [128, 256, 256], target=1.2),
    "matmul": lambda lineup: lineup.product("matmul", [40, 4096], [4096, 4096], target=1.4),
    "bert-8": lambda lineup: lineup.bert(8, target=1.8, limit="read bandwidth"),
    "bert-128": lambda lineup: lineup.bert(128, target=1.15, limit="FMA peak"),
    "mpnet-128": lambda lineup: lineup.encoder("all-mpnet-base-v2", models.mpnet(lineup.cache)),
    "modernbert-128": lambda lineup: lineup.encoder("ModernBERT-base", models.modernbert(lineup.cache)),
    "modernbert-4096": Lineup.modernbert_long,
    "minilm": Lineup.minilm,
}
QUANTISED: dict[str, Callable[[Lineup], Row | None]] = {
    f"tinyllama-{test}-{precision}": partial(Lineup.tinyllama_quantised, test=test, precision=precision, target=target)
    for precision, test, target in [("q8", PP512, 2.0), ("q8", TG128, 1.5), ("q4", PP512, 1.7), ("q4", TG128, 1.5)]
}
ROWS = FULL_PRECISION | QUANTISED
DEFAULT_ROWS = list(FULL_PRECISION)
