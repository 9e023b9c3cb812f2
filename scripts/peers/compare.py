"""Time infer against llama.cpp, PyTorch, ONNX Runtime and OpenVINO on the same weights, threads and work.

The table for the docs goes to stdout as Markdown, a row at a time. Then come the errors of any quantised
classifiers, and a table that holds the results to their targets. Each measurement goes to stderr. It needs Linux,
Go, CMake and a C++ compiler. The first run installs the peers and their models into the cache, and tries each
peer's settings to find its fastest: leave the machine idle for that too.

Examples:
    python3 scripts/peers.py > table.md
    python3 scripts/peers.py --rows 'bert-*' matmul --rounds 5
    python3 scripts/peers.py --rows '*-q8' '*-q4' 'odd-*' --ik /opt/ik_llama.cpp/build/bin
"""

import argparse
import fnmatch
import os
import shlex
import sys
from pathlib import Path

from peers import report
from peers.cache import Cache, PeerError
from peers.contestants import Infer, Worker
from peers.llamacpp import LlamaBench, LlamaBuilds
from peers.race import Tuner, race
from peers.rows import DEFAULT_ROWS, ODD_SHAPES, ROWS, Lineup


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def matching_rows(pattern: str) -> list[str]:
    names = fnmatch.filter(ROWS, pattern)
    if not names:
        raise argparse.ArgumentTypeError(f"no row matches {pattern!r}; the rows are {', '.join(ROWS)}")
    return names


def extra_llama_bench(text: str) -> LlamaBench:
    name, _, command = text.partition("=")
    words = shlex.split(command)
    if not words or not os.access(words[0], os.X_OK):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=PATH with the path of a program")
    return LlamaBench(name, words)


def ik_programs(text: str) -> Path:
    folder = Path(text).absolute()
    if not all(os.access(folder / program, os.X_OK) for program in ("llama-bench", "llama-quantize")):
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder with llama-bench and llama-quantize")
    return folder


def parse_arguments() -> argparse.Namespace:
    optional = [name for name in ROWS if name not in DEFAULT_ROWS]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n  ".join(["default rows:", *DEFAULT_ROWS]) + "\n  ".join(["\nother rows:", *optional]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--rows", nargs="+", type=matching_rows, default=[DEFAULT_ROWS], metavar="ROW", help="names or patterns")
    add("--rounds", type=positive, default=3, help="times that each contestant runs (%(default)s)")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="for every contestant (%(default)s)")
    add("--isa", choices=["auto", "avx2"], default="auto", help="avx2 holds infer and llama.cpp to AVX2")
    add("--infer", type=Path, help="the binary to time (default: build this checkout)")
    add("--python", type=Path, help="a Python that has scripts/requirements.txt (default: install one in the cache)")
    add("--cache", type=Path, default=Path.home() / ".cache" / "infer-peers", help="(%(default)s)")
    add(
        "--llama-bench",
        type=extra_llama_bench,
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="another llama-bench to time, with any flags of its own; repeatable",
    )
    add("--ik", type=ik_programs, metavar="FOLDER", help="time ik_llama.cpp too, whose programs are in this folder")
    add("--retune", action="store_true", help="try the peers' settings again")
    add("--prepare", action="store_true", help="fill the cache for these rows and time nothing")
    return parser.parse_args()


def compare(args: argparse.Namespace) -> None:
    cache = Cache(args.cache, args.python)
    infer = Infer(args.infer or cache.root / "infer", args.threads, args.isa)
    builds = LlamaBuilds(cache, args.isa)
    with Worker(cache, args.threads) as worker:
        lineup = Lineup(cache, infer, worker, builds, args.llama_bench, args.ik)
        names = dict.fromkeys(name for matches in args.rows for name in matches)
        rows = {name: row for name in names if (row := ROWS[name](lineup))}
        if args.prepare:
            return
        if args.infer is None:
            infer.build()

        tuner = Tuner(cache.root / "settings.json", f"{report.cpu_name()}, {args.threads} threads", args.retune)
        limits = infer.limits()
        print(report.heading(infer, limits, args.rounds, builds.used() + args.llama_bench, cache), flush=True)
        verdicts: list[str] = []
        errors: list[str] = []
        odd_ratios: list[float] = []
        for name, row in rows.items():
            ours, peers = race(row, tuner, args.rounds)
            worker.unload()
            if name in ODD_SHAPES:
                odd_ratios.append(peers[0].milliseconds / ours.milliseconds)
            else:
                limits = limits.higher(infer.limits())  # On a shared host, a row's own probes can fall in a slow spell.
                print(report.lines(row, ours, peers, limits), flush=True)
            verdicts += report.verdict_lines(row, ours, peers, limits)
            errors += report.error_lines(row, [ours, *peers])
        if odd_ratios:
            print(report.odd_shapes_line(odd_ratios))
            verdicts.append(report.odd_shapes_verdict(odd_ratios))
        if errors:
            print(report.error_table(errors))
        if verdicts:
            print(report.verdict_table(verdicts))


def main() -> None:
    try:
        compare(parse_arguments())
    except PeerError as error:
        sys.exit(f"peers.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
