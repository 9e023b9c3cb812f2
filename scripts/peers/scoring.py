"""Score predictions of a text in float64, on the windows and positions that `infer perplexity` uses."""

import math
from dataclasses import dataclass

import torch


def windows(tokens: list[int], context: int) -> list[list[int]]:
    """Cut tokens into consecutive windows. One of a single token predicts nothing, so it is left out."""
    return [tokens[start : start + context] for start in range(0, len(tokens) - 1, context)]


@dataclass
class Score:
    tokens: int = 0
    agreed: int = 0
    surprise: float = 0
    divergence: float = 0

    def add(self, window: list[int], logits: torch.Tensor, reference: torch.Tensor) -> None:
        """Take a row of logits for each token of the window. The last row predicts nothing in it."""
        for token, row, reference_row in zip(window[1:], logits[:-1], reference[:-1], strict=True):
            got, want = row.double().log_softmax(0), reference_row.double().log_softmax(0)
            self.tokens += 1
            self.agreed += int(got.argmax() == want.argmax())
            self.surprise -= float(got[token])
            self.divergence += float(want.exp() @ (want - got))

    def result(self) -> dict[str, float]:
        """Return the fields of `infer perplexity --json`."""
        return {
            "tokens": self.tokens,
            "perplexity": math.exp(self.surprise / self.tokens),
            "kl": self.divergence / self.tokens,
            "top1": self.agreed / self.tokens,
        }
