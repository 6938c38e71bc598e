"""The weight of an alignment, exp((score − correction × pairs) / temperature), and the default for a scheme."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from seqodds.boltzmann.alphabets import PLAIN
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import UsageError

_STEEPEST = 1e6  # a score over the temperature; past it, rounding would decide between equal alignments
_PRIOR_LETTERS = 50  # of the background, added to a sequence's own to estimate its composition


@dataclass(frozen=True)
class Weights:
    temperature: float
    correction: float = 0.0


def choose_weights(query: np.ndarray, target: np.ndarray, scoring: Scoring, temperature: float | None) -> Weights:
    """A given temperature has no correction. The default's grows if the two share a bias in composition."""
    if temperature is not None:
        lowest = max(np.abs(scoring.matrix).max(), scoring.gap_open + scoring.gap_extend) / _STEEPEST
        if not (lowest <= temperature < math.inf and temperature > 0):
            raise UsageError(f"for these scores the temperature must be at least {lowest:g}, not {temperature:g}")
        return Weights(temperature)
    default = default_weights(scoring)
    own = _balance(scoring, default.temperature, _composition(query, scoring), _composition(target, scoring))
    return Weights(default.temperature, max(default.correction, round(own, 6)))


@lru_cache(16)
def default_weights(scoring: Scoring) -> Weights:
    """The temperature at which the scheme needs the least correction to be a probability model, and that correction.

    It is never above 1/λ, at which the substitution scores by themselves are log odds.
    """
    plain = len(PLAIN[scoring.alphabet])
    scores, shares = scoring.matrix[:plain, :plain], scoring.background[:plain]
    if scores.max() <= 0:
        raise _no_default("no pair of letters scores above zero")
    if shares @ scores @ shares >= -1e-9:
        raise _no_default("unrelated letters do not score below zero on average")
    if scoring.gap_extend == 0:
        raise _no_default("a gap costs nothing to extend")
    # The mean weight of a pair is 1 at 1/λ, above 1 when colder, and below when hotter.
    low, high = scores.max() / 100, scores.max() * 1e6
    for _ in range(60):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if shares @ np.exp(scores / middle) @ shares > 1 else (low, middle)
    candidates = np.geomspace(scores.max() / 100, low, 2000)
    best = float(f"{min(candidates, key=lambda candidate: _balance(scoring, candidate, shares, shares)):.4g}")
    return Weights(best, max(round(_balance(scoring, best, shares, shares), 6), 0.0))


def _balance(scoring: Scoring, temperature: float, query_shares: np.ndarray, target_shares: np.ndarray) -> float:
    """The correction with which, on unrelated letters, all ways to add one more pair weigh 1 together on average."""
    plain = len(query_shares)
    pair = query_shares @ np.exp(scoring.matrix[:plain, :plain] / temperature) @ target_shares
    first_letter = math.exp(-(scoring.gap_open + scoring.gap_extend) / temperature)
    gaps = first_letter / -math.expm1(-scoring.gap_extend / temperature)
    return temperature * (math.log(pair) + 2 * math.log1p(gaps))


def _composition(codes: np.ndarray, scoring: Scoring) -> np.ndarray:
    plain = len(PLAIN[scoring.alphabet])
    counts = np.bincount(codes, minlength=plain)[:plain] + _PRIOR_LETTERS * scoring.background[:plain]
    return counts / counts.sum()


def _no_default(reason: str) -> UsageError:
    return UsageError(f"this scoring scheme has no default ensemble, because {reason}; give --temperature")
