"""Measure how far a quantised classifier's logits are from those of float32."""

import json
import math
import statistics
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from peers import models
from peers.cache import Cache
from peers.contestants import Infer

Logits = list[list[float]]


def centred(logits: Logits) -> list[float]:
    """Take each text's mean from its logits, since that changes no probability."""
    return [logit - statistics.fmean(text) for text in logits for logit in text]


def relative_error(logits: Logits, reference: Logits) -> float:
    return math.dist(centred(logits), centred(reference)) / math.hypot(*centred(reference))


@dataclass(frozen=True)
class Accuracy:
    cache: Cache
    infer: Infer
    model: Path
    texts: Path

    def of_infer(self, precision: str) -> float:
        return relative_error(self.infer.logits(self.model, self.texts, "--precision", precision), self._reference)

    def of_graph(self, graph: Path) -> float:
        return relative_error(self._logits(graph), self._reference)

    @cached_property
    def _reference(self) -> Logits:
        """The export has checked this graph against transformers."""
        return self._logits(models.onnx_graphs(self.cache, self.model)[0])

    def _logits(self, graph: Path) -> Logits:
        output = self.cache.run_python("-m", "peers.logits", graph, self.model, self.texts, str(self.infer.threads))
        logits: Logits = json.loads(output)
        return logits
