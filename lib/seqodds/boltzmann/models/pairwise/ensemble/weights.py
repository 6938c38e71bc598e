"""The weight of an alignment: a product over its pairs and gaps. The published one is exp(score / temperature)."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import UsageError
from seqodds.kernels.wide import LANES, NEVER, from_log2

_STEEPEST = 1e9  # an alignment's score over the temperature; past it, rounding would decide between equals
# Whether a mode weighs the letters that the query and the target have before the first pair and after the last.
CHARGED_ENDS = {"local": (False, False), "semiglobal": (True, False), "global": (True, True), "overlap": (True, True)}


@dataclass(frozen=True, eq=False)
class Weights:
    """Natural logarithms, but for the first two, which are in the units of the scores and only reported."""

    temperature: float
    correction: float
    pairs: np.ndarray  # [query code, target code]
    first_gap: float  # the first letter of a gap between two pairs
    further_gap: float  # each further letter of any gap
    first_end_gap: float
    overhang: float = -math.inf  # an end gap of k letters also has this weight over k, so long ones stay possible

    def end_gaps(self, letters: np.ndarray) -> np.ndarray:
        """The log weight of leaving out each number of letters at one end."""
        geometric = self.first_end_gap + self.further_gap * (letters - 1)
        return np.where(letters > 0, np.logaddexp(geometric, self.overhang - np.log(np.maximum(letters, 1))), 0)

    @cached_property
    def best_pair(self) -> float:
        return float(self.pairs.max())

    @cached_property
    def wide_pairs(self) -> np.ndarray:
        """(codes + 1, codes + 1, 2) wide numbers. The last code pads a sequence, and has a weight of zero."""
        logs = np.pad(self.pairs / math.log(2), (0, 1), constant_values=NEVER)
        return np.moveaxis(from_log2(logs), 0, -1).copy()

    @cached_property
    def wide_gaps(self) -> np.ndarray:
        """(4, LANES): `first_gap` and `further_gap` as wide numbers in every lane."""
        return from_log2(np.array([self.first_gap, self.further_gap]) / math.log(2)).T.repeat(LANES).reshape(4, LANES)


@lru_cache(16)
def published_weights(scoring: Scoring, temperature: float) -> Weights:
    first_gap = -(scoring.gap_open + scoring.gap_extend) / temperature
    return Weights(
        temperature, 0.0, scoring.matrix / temperature, first_gap, -scoring.gap_extend / temperature, first_gap
    )


def check_temperature(scoring: Scoring, temperature: float, query_length: int, target_length: int) -> None:
    charged = np.dot(CHARGED_ENDS[scoring.mode], (query_length, target_length))
    pairs = (np.abs(scoring.matrix).max() + scoring.gap_extend) * min(query_length, target_length)
    lowest = (pairs + scoring.gap_open + scoring.gap_extend * charged + 1e-6) / _STEEPEST
    if not lowest <= temperature < math.inf:
        raise UsageError(
            f"for these scores and lengths the temperature must be at least {lowest:g}, not {temperature:g}"
        )
