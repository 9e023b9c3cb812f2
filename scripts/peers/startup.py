"""Time how long infer takes to start, and the least that any engine which repacks its weights could take."""

import json
import mmap
import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from peers.cache import PeerError
from peers.contestants import Infer, Sample

# The first tries fill the page cache, and a virtual machine is slow to touch memory that it has not used lately.
TRIES = 5


def best_try(seconds: Callable[[], float]) -> Sample:
    return Sample(1000 * min(seconds() for _ in range(TRIES)))


def first_token_seconds(infer: Infer, model: Path) -> float:
    """Return the time from starting the process to its answer of one token, less the prefill."""
    command = infer.command("--model", model, "--raw", "--prompt", "Once upon a time", "-n", "1", "--json")
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout
        answer = process.stdout.readline()
        elapsed = time.perf_counter() - start
        _, log = process.communicate()
    if process.returncode:
        raise PeerError(f"infer gave no first token: {log!r}")
    return elapsed - float(json.loads(answer)["timings"]["prefill_ms"]) / 1000


def copy_seconds(weights: Path, threads: int) -> float:
    """Return the time that so many threads take to read a file into fresh huge pages."""
    size, piece = weights.stat().st_size, 32 << 20
    start = time.perf_counter()
    with weights.open("rb") as file, mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory, memoryview(memory) as view:
        memory.madvise(mmap.MADV_HUGEPAGE)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda at: os.preadv(file.fileno(), [view[at : at + piece]], at), range(0, size, piece)))
        return time.perf_counter() - start
