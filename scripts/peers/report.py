"""Write the results as Markdown: tables for the docs, and one that holds them to their targets."""

import platform
import re
import statistics
from pathlib import Path

from peers import llamacpp
from peers.cache import Cache
from peers.contestants import Infer, Limits
from peers.llamacpp import LlamaBench
from peers.race import Result, Row

PACKAGES = ["torch", "transformers", "sentence-transformers", "onnxruntime", "openvino", "nncf"]
PRINT_VERSIONS = "import importlib.metadata as m, sys; print(*(f'{p} {m.version(p)}' for p in sys.argv[1:]), sep=', ')"
COLUMNS = ["Work", "Peer", "infer", "Peer's", "Ratio (range)", "infer's share of the limit"]
ERROR_COLUMNS = ["Work", "Engine", "Error of the logits, as a share of their norm in float32"]
VERDICT_COLUMNS = ["Work", "Measure", "Measured", "Target", "Verdict"]


def cpu_name() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    details = [f"{key} {fields[key]}" for key in ("cpu family", "model", "CPU part") if key in fields]
    return ", ".join([fields.get("model name", platform.machine()), *details])


def heading(infer: Infer, limits: Limits, rounds: int, benches: list[LlamaBench], cache: Cache) -> str:
    facts = [
        f"CPU: {cpu_name()}; {infer.threads} threads; "
        f"{limits.gflops:.0f} GFLOP/s, {limits.integer_gops:.0f} GOP/s on bytes "
        f"and {limits.gbytes_per_second:.1f} GB/s at the start.",
        f"{infer.version()}, `--kernel omp --isa {infer.isa}`.",
        *(describe(bench) for bench in benches),
        f"{cache.run_python('-c', PRINT_VERSIONS, *PACKAGES).strip()}: free to use all that the CPU has.",
        f"Medians of interleaved rounds: {rounds}. A ratio above 1 means that infer is faster; its range is over "
        "the rounds. A limit is the highest that `infer bench roofline`, "
        "which runs between rows, has found so far.",
    ]
    return "\n".join([*(f"- {fact}" for fact in facts), "", table_head(COLUMNS)])


def describe(bench: LlamaBench) -> str:
    if bench.features:
        return f"{bench.name}, from llama-cpp-python {llamacpp.VERSION}: {' '.join(bench.features)}."
    return f"{bench.name}: `{' '.join([Path(bench.command[0]).name, *bench.command[1:]])}`, as given."


def fastest_judged(peers: list[Result]) -> Result:
    return min((peer for peer in peers if peer.judged), key=lambda peer: peer.milliseconds)


def lines(row: Row, ours: Result, peers: list[Result], limits: Limits) -> str:
    fastest = fastest_judged(peers)
    table = []
    for peer in sorted(peers, key=lambda peer: peer is not fastest):
        cells = [row.work, peer.name, speed(row, ours), speed(row, peer), ratio(ours, peer)]
        cells.append(describe_share(row, ours, limits) if peer is fastest else "")
        table.append(table_line(cells))
    return "\n".join(table)


def error_lines(row: Row, results: list[Result]) -> list[str]:
    return [table_line([row.work, result.name, f"{result.error():.2%}"]) for result in results if result.error]


def error_table(errors: list[str]) -> str:
    return "\n".join(["", table_head(ERROR_COLUMNS), *errors])


def verdict_lines(row: Row, ours: Result, peers: list[Result], limits: Limits) -> list[str]:
    fastest = fastest_judged(peers)
    measures = [
        (f"Ratio to {fastest.name}", fastest.milliseconds / ours.milliseconds, row.target),
        (f"Share of the {row.limit}", share(row, ours, limits), row.share_target),
    ]
    measures += [(f"Ratio to {peer.name}", peer.milliseconds / ours.milliseconds, peer.target) for peer in peers]
    return [verdict(row.work, name, measured, target) for name, measured, target in measures if target is not None]


def verdict(work: str, name: str, measured: float, target: float) -> str:
    return table_line([work, name, f"{measured:.3f}", str(target), "met" if measured >= target else "**missed**"])


def odd_shapes_line(ratios: list[float]) -> str:
    summary = f"{statistics.geometric_mean(ratios):.2f} (shapes from {min(ratios):.2f} to {max(ratios):.2f})"
    return table_line([f"{len(ratios)} odd shapes, geometric mean", "PyTorch, f32", "", "", summary, ""])


def odd_shapes_verdict(ratios: list[float]) -> str:
    return verdict(f"{len(ratios)} odd shapes", "Geometric mean of the ratios", statistics.geometric_mean(ratios), 1.2)


def verdict_table(verdicts: list[str]) -> str:
    return "\n".join(["", "## Targets (not for the docs)", "", table_head(VERDICT_COLUMNS), *verdicts])


def speed(row: Row, result: Result) -> str:
    if row.tokens:
        return f"{1000 * row.tokens / result.milliseconds:,.1f} tok/s"
    return f"{result.milliseconds:,.1f} ms"


def ratio(ours: Result, peer: Result) -> str:
    rounds = [theirs.milliseconds / own.milliseconds for own, theirs in zip(ours.samples, peer.samples, strict=True)]
    return f"{peer.milliseconds / ours.milliseconds:.2f} ({min(rounds):.2f} to {max(rounds):.2f})"


def limit_of(row: Row, limits: Limits) -> tuple[float, str]:
    if row.limit == "FMA peak":
        return limits.gflops, "GFLOP/s"
    if row.limit == "integer peak":
        return limits.integer_gops, "GOP/s"
    return limits.gbytes_per_second, "GB/s"


def share(row: Row, ours: Result, limits: Limits) -> float:
    limit, unit = limit_of(row, limits)
    rates = [sample.gbytes_per_second if unit == "GB/s" else sample.gflops for sample in ours.samples]
    return statistics.median(rates) / limit


def describe_share(row: Row, ours: Result, limits: Limits) -> str:
    if row.limit is None:
        return ""
    limit, unit = limit_of(row, limits)
    return f"{share(row, ours, limits):.0%} of {limit:.{0 if limit >= 100 else 1}f} {unit}"


def table_head(columns: list[str]) -> str:
    return table_line(columns) + "\n" + "|---" * len(columns) + "|"


def table_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
