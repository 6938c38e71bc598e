"""Proposals mixed, so that a kind of input that one of them starves is still drawn by another."""

import math
from collections.abc import Sequence

import numpy as np

from seqodds.boltzmann.significance.protocol import Proposal


class Mixture(Proposal):
    """Its F is the first part's, plus the others' scaled to their shares; so a bound on the first holds for it too."""

    def __init__(self, parts: Sequence[Proposal], shares: Sequence[float]) -> None:
        self.parts, self._shares = parts, np.array(shares) / sum(shares)
        self.log_total = parts[0].log_total - math.log(self._shares[0])
        self.cost = parts[0].cost
        self._latest = np.empty(0), np.empty(0)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, None]:
        counts = rng.multinomial(count, self._shares).tolist()
        drawn = [part.draw(number, rng)[0] for part, number in zip(self.parts, counts, strict=True)]
        return np.concatenate(drawn)[rng.permutation(count)], None

    def log_forward(self, inputs: np.ndarray) -> np.ndarray:
        # Tuning weighs one batch under many mixtures that share this one as a part.
        latest = self._latest
        if latest[0] is not inputs:
            ratios = np.array([part.log_forward(inputs) - part.log_total for part in self.parts])
            ratios += np.log(self._shares)[:, None]
            latest = self._latest = inputs, np.logaddexp.reduce(ratios) + self.log_total
        return latest[1]
