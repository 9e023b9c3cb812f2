"""Give each peer its fastest setting, then time a row's contestants in turn."""

import json
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from peers.cache import say
from peers.contestants import Sample

Measure = Callable[[], Sample]
MeasureError = Callable[[], float]
Limit = Literal["FMA peak", "integer peak", "read bandwidth"]
# Settings this close to the fastest get a second trial, so that noise does not choose.
CLOSE = 1.15


@dataclass(frozen=True)
class Peer:
    name: str
    settings: Mapping[str, Measure]
    judged: bool = True  # The row's target is set against the fastest of the judged peers.
    identity: str = ""  # What else, besides the name, its fastest setting depends on.
    target: float | None = None  # A ratio to reach against this peer, beside the row's.
    errors: Mapping[str, MeasureError] = field(default_factory=dict)  # For each setting, if it is quantised.


@dataclass(frozen=True)
class Row:
    work: str
    ours: Measure
    peers: list[Peer]
    target: float | None = None  # The ratio to reach.
    limit: Limit | None = None
    tokens: int | None = None  # If set, the row is given in tokens a second.
    share_target: float | None = None  # Of the limit.
    our_error: MeasureError | None = None


@dataclass(frozen=True)
class Result:
    name: str
    measure: Measure
    judged: bool = False
    target: float | None = None
    error: MeasureError | None = None
    samples: list[Sample] = field(default_factory=list)

    @property
    def milliseconds(self) -> float:
        return statistics.median(sample.milliseconds for sample in self.samples)


class Tuner:
    """Finds each peer's fastest setting once for a machine, and keeps the choice in a file."""

    def __init__(self, file: Path, machine: str, retune: bool) -> None:
        self._file = file
        self._machine = machine
        self._retune = retune
        self._choices: dict[str, str] = json.loads(file.read_bytes()) if file.exists() else {}

    def fastest(self, row: Row, peer: Peer) -> str:
        if len(peer.settings) == 1:
            return next(iter(peer.settings))
        key = " | ".join([self._machine, row.work, peer.name, peer.identity])
        if self._retune or self._choices.get(key) not in peer.settings:
            self._choices[key] = self._try_settings(row, peer)
            self._file.write_text(json.dumps(self._choices, indent=2))
        return self._choices[key]

    def _try_settings(self, row: Row, peer: Peer) -> str:
        def trial(setting: str) -> float:
            milliseconds = peer.settings[setting]().milliseconds
            say(f"{row.work}, tuning: {peer.name}, {setting}: {milliseconds:.5g} ms")
            return milliseconds

        times = {setting: trial(setting) for setting in peer.settings}
        close = [setting for setting in times if times[setting] <= CLOSE * min(times.values())]
        return close[0] if len(close) == 1 else min(close, key=lambda setting: min(times[setting], trial(setting)))


def race(row: Row, tuner: Tuner, rounds: int) -> tuple[Result, list[Result]]:
    ours, peers = Result("infer", row.ours, error=row.our_error), []
    for peer in row.peers:
        setting = tuner.fastest(row, peer)
        name = f"{peer.name}, {setting}"
        peers.append(Result(name, peer.settings[setting], peer.judged, peer.target, peer.errors.get(setting)))

    order = [ours, *peers]
    for number in range(1, rounds + 1):
        for result in order:
            result.samples.append(result.measure())
            say(f"{row.work}, round {number}: {result.name}: {result.samples[-1].milliseconds:.5g} ms")
        order = order[1:] + order[:1]  # So that no contestant always runs first.
    return ours, peers
