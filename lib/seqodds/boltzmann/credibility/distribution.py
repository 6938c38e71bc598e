"""A distribution of differences, and the credibility limits read from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqodds.errors import UsageError

DEFAULT_LEVEL = 0.95
_LEAST_TAIL = 1e-8  # a thousandth of it is still well above rounding noise
_ROUNDING = 1e-12  # a cumulative probability this close to the level counts as reaching it


@dataclass(frozen=True)
class Distribution:
    """`probabilities[k]` is that of `first + k` differences. The total variation from the truth is at most `error`."""

    first: int
    probabilities: np.ndarray
    error: float

    @property
    def differences(self) -> np.ndarray:
        return self.first + np.arange(len(self.probabilities))

    @property
    def mean(self) -> float:
        return float(self.differences @ self.probabilities)

    def limit(self, level: float = DEFAULT_LEVEL) -> int:
        """The least d with P(differences ≤ d) ≥ level."""
        check_level(level)
        return self.first + int(self._cumulative.searchsorted(level - _ROUNDING))

    @cached_property
    def _cumulative(self) -> np.ndarray:
        return self.probabilities[:-1].cumsum()

    def dense(self, length: int) -> np.ndarray:
        """The probabilities of 0 to `length - 1` differences."""
        return np.bincount(self.differences, self.probabilities, length)[:length]


def check_level(level: float) -> None:
    if not _LEAST_TAIL <= level <= 1 - _LEAST_TAIL:
        raise UsageError(f"a level is a probability from 1e-8 to {1 - _LEAST_TAIL}, such as 0.95, not {level}")
