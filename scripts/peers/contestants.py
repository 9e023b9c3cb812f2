"""Take one measurement of infer, of a llama-bench or of a Python peer."""

import json
import math
import os
import re
import subprocess
import tempfile
import time
from dataclasses import astuple, dataclass
from operator import itemgetter
from pathlib import Path
from typing import Self

from peers.cache import SCRIPTS, Cache, PeerError, run
from peers.llamacpp import LlamaBench

# Long enough for a peer's idle threads to stop spinning before the next contestant starts.
SETTLE_SECONDS = 0.25


@dataclass(frozen=True)
class Sample:
    milliseconds: float
    gflops: float = 0
    gbytes_per_second: float = 0


@dataclass(frozen=True)
class Limits:
    gflops: float
    gbytes_per_second: float
    integer_gops: float

    def higher(self, other: "Limits") -> "Limits":
        return Limits(*map(max, astuple(self), astuple(other)))


@dataclass(frozen=True)
class Throughput:
    """A test of llama-bench: so many tokens of prompt, or so many generated."""

    prompt: int = 0
    generated: int = 0

    def __str__(self) -> str:
        return f"pp{self.prompt}" if self.prompt else f"tg{self.generated}"

    @property
    def tokens(self) -> int:
        return self.prompt + self.generated

    @property
    def flags(self) -> list[str]:
        return ["-p", str(self.prompt), "-n", str(self.generated)]


@dataclass(frozen=True)
class Infer:
    binary: Path
    threads: int
    isa: str

    def build(self) -> None:
        run("go", "build", "-o", self.binary, "./cmd/infer", cwd=SCRIPTS.parent)

    def version(self) -> str:
        return run(self.binary.absolute(), "--version").stdout.strip()

    def command(self, *arguments: str | Path) -> list[str | Path]:
        engine = ["--kernel", "omp", "--threads", str(self.threads), "--isa", self.isa]
        return [self.binary.absolute(), *arguments, *engine]

    def limits(self) -> Limits:
        rows = self._bench("roofline")
        integer = rows.get("PEAK_INTEGER", rows["PEAK_FLOPS"])  # The portable code has no peak of its own.
        return Limits(rows["PEAK_FLOPS"]["gflops"], rows["PEAK_BANDWIDTH"]["gbytes_per_second"], integer["gflops"])

    def suite(self, name: str, *flags: str | Path) -> Sample:
        (row,) = self._bench(name, *flags).values()
        return Sample(row["real_time"], row.get("gflops", 0), row.get("gbytes_per_second", 0))

    def throughput(self, model: Path, test: Throughput, *flags: str) -> Sample:
        (row,) = self._bench("throughput", "--model", model, *test.flags, *flags).values()
        milliseconds = 1000 * test.tokens / row["tokens_per_second"]
        return Sample(milliseconds, row.get("gflops", 0), row.get("gbytes_per_second", 0))

    def embed(self, model: Path, texts: Path) -> Sample:
        with tempfile.TemporaryDirectory() as folder:
            log = self._run("embed", "--model", model, "--input", texts, "--output", f"{folder}/vectors.npy").stderr
        timing = re.search(r"texts in ([\d.]+) s", log)
        if timing is None:
            raise PeerError(f"infer embed gave no timing: {log!r}")
        return Sample(1000 * float(timing[1]))

    def logits(self, model: Path, texts: Path, *flags: str) -> list[list[float]]:
        """Return a classifier's logits for each text, up to a constant. Its labels' names must sort as their ids do."""
        output = self._run("classify", "--model", model, "--input", texts, "--json", *flags).stdout
        results = [sorted(json.loads(line)["labels"], key=itemgetter("label")) for line in output.splitlines()]
        return [[math.log(label["score"]) for label in labels] for labels in results]

    def _bench(self, suite: str, *flags: str | Path) -> dict[str, dict[str, float]]:
        report = json.loads(self._run("bench", suite, "--json", "--repetitions", "1", *flags).stdout)
        return {row["name"].split("/")[0]: row for row in report["benchmarks"] if row["run_type"] == "iteration"}

    def _run(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return run(*self.command(*arguments))


def llama_bench(bench: LlamaBench, gguf: Path, test: Throughput, threads: int, *settings: str) -> Sample:
    flags = ["-t", str(threads), *settings, "-r", "1", "-o", "json"]
    output = run(*bench.command, "-m", gguf, *test.flags, *flags).stdout
    (result,) = json.loads(output)
    return Sample(result["avg_ns"] / 1e6)


class Worker:
    """The process of peers.worker, which starts on first use and sleeps between requests."""

    def __init__(self, cache: Cache, threads: int) -> None:
        self._python = cache.python
        self._threads = str(threads)
        self._process: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def measure(self, job: str, *arguments: Path | int | list[int]) -> Sample:
        milliseconds = self._ask(json.dumps([job, *arguments], default=str))
        time.sleep(SETTLE_SECONDS)
        return Sample(milliseconds)

    def unload(self) -> None:
        if self._process:
            self._ask("[]")

    def _ask(self, request: str) -> float:
        self._process = self._process or self._start()
        assert self._process.stdin and self._process.stdout
        print(request, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise PeerError(f"the Python peer exited with {self._process.wait()} on {request}")
        return float(answer)

    def _start(self) -> subprocess.Popen[str]:
        pools = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"], self._threads)
        return subprocess.Popen(
            [self._python, "-m", "peers.worker", self._threads],
            cwd=SCRIPTS,
            env=os.environ | pools | {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "TRANSFORMERS_VERBOSITY": "error"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
