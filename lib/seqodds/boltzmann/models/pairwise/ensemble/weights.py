"""The weight of an alignment, exp((score − correction × pairs) / temperature), and the default for a scheme."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import UsageError, option
from seqodds.io.letters import PLAIN

_STEEPEST = 1e9  # an alignment's score over the temperature; past it, rounding would decide between equals
# The balanced temperature suits homologues at the far end of a scheme's range, and most are closer. Over the whole
# range, simulated homologues are predicted best near this share of it (benchmarks/credibility_calibration.py).
_COOLING = 0.9
_PRIOR_LETTERS = 50  # of the background, added to a sequence's own to estimate its composition


@dataclass(frozen=True)
class Weights:
    temperature: float
    correction: float = 0.0


def choose_weights(query: np.ndarray, target: np.ndarray, scoring: Scoring, temperature: float | None) -> Weights:
    """A given temperature has no correction. The default's grows if the two share a bias in composition."""
    check_temperature(scoring, temperature, len(query), len(target))
    if temperature is not None:
        return Weights(temperature)
    balanced = balanced_weights(scoring)
    own = _normalising_correction(
        scoring, balanced.temperature, _composition(query, scoring), _composition(target, scoring)
    )
    return Weights(round(_COOLING * balanced.temperature, 12), round(max(balanced.correction, own), 6))


def check_temperature(scoring: Scoring, temperature: float | None, query_length: int, target_length: int) -> None:
    if temperature is None:
        balanced_weights(scoring)
        return
    charged = query_length * (scoring.mode != "local") + target_length * (scoring.mode == "global")
    pairs = (np.abs(scoring.matrix).max() + scoring.gap_extend) * min(query_length, target_length)
    lowest = (pairs + scoring.gap_open + scoring.gap_extend * charged + 1e-6) / _STEEPEST
    if not lowest <= temperature < math.inf:
        raise UsageError(
            f"for these scores and lengths the temperature must be at least {lowest:g}, not {temperature:g}"
        )


@lru_cache(16)
def balanced_weights(scoring: Scoring) -> Weights:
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
    # Steps of 0.2%, up to the last at which a pair of unrelated letters weighs at least 1 on average.
    candidates = scores.max() * np.geomspace(0.01, 1000, 5000)
    values, places = np.unique(scores, return_inverse=True)
    means = np.exp(values / candidates[:, None]) @ np.bincount(places.ravel(), np.outer(shares, shares).ravel())
    corrections = candidates * (np.log(means) + _log_gap_weight(scoring, candidates))
    best = float(f"{candidates[np.argmin(np.where(means >= 1, corrections, np.inf))]:.3g}")
    return Weights(best, max(_normalising_correction(scoring, best, shares, shares), 0.0))


def _normalising_correction(
    scoring: Scoring, temperature: float, query_shares: np.ndarray, target_shares: np.ndarray
) -> float:
    """The correction with which, on unrelated letters, all ways to add one more pair weigh 1 together on average."""
    plain = len(query_shares)
    pair = query_shares @ np.exp(scoring.matrix[:plain, :plain] / temperature) @ target_shares
    return float(temperature * (math.log(pair) + _log_gap_weight(scoring, temperature)))


def _log_gap_weight(scoring: Scoring, temperature: float | np.ndarray) -> np.ndarray:
    """Of all that can lie between two pairs: in each sequence, no gap or one of any length."""
    first_letter = np.exp(-(scoring.gap_open + scoring.gap_extend) / temperature)
    return 2 * np.log1p(first_letter / -np.expm1(-scoring.gap_extend / temperature))


def _composition(codes: np.ndarray, scoring: Scoring) -> np.ndarray:
    plain = len(PLAIN[scoring.alphabet])
    counts = np.bincount(codes, minlength=plain)[:plain] + _PRIOR_LETTERS * scoring.background[:plain]
    return counts / counts.sum()


def _no_default(reason: str) -> UsageError:
    return UsageError(f"this scoring scheme has no default ensemble, because {reason}; give {option('temperature')}")
