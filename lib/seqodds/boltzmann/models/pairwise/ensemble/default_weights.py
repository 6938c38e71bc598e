"""The default ensemble: a pair hidden Markov model of real relatives, built on the user's substitution scores.

Scoring schemes are made to find relatives, and taken as probabilities they are too sure of their substitutions and
too free with short gaps. docs/credibility-method.md describes the model; benchmarks/fit_ensemble.py fits it.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from Bio.SeqUtils.ProtParamData import kd as kyte_doolittle

from seqodds.boltzmann.models.pairwise.ensemble.weights import Weights
from seqodds.boltzmann.readings import gently_masked
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import UsageError, option
from seqodds.io.letters import CODED
from seqodds.kernels.jit import kernel


@dataclass(frozen=True)
class RemoteRelatives:
    """How the most remote sequences that are worth aligning differ."""

    global_entropy: float  # the relative entropy of an aligned pair, in bits, for each mode
    semiglobal_entropy: float  # also for overlaps
    local_entropy: float  # higher, since a local alignment covers the best-conserved stretch
    gap_odds: float  # of a gap in one given sequence after a pair
    gap_length: float  # the mean of a geometric distribution
    end_gap_odds: float
    hydropathy: float  # a letter's log odds of being paired rise by this for each unit of Kyte and Doolittle's scale
    pair_bonus: float  # log odds: structures pair more letters than their substitutions alone would suggest
    prior_gaps: float  # the gap odds and length count for as many gaps as this, beside the optimal alignment's own
    gaps_per_seen: float  # with four letters, the optimal alignment hides many short gaps as mismatches
    bias_margin: float  # a few biased letters tell so little each that a chance match runs on far before it is refuted

    def entropy(self, mode: str) -> float:
        return {"global": self.global_entropy, "local": self.local_entropy}.get(mode, self.semiglobal_entropy)


# Fitted to structural alignments.
PROTEIN = RemoteRelatives(
    global_entropy=0.15,
    semiglobal_entropy=0.22,
    local_entropy=0.65,
    gap_odds=0.029,
    gap_length=5.2,
    end_gap_odds=0.055,
    hydropathy=0.053,
    pair_bonus=0.05,
    prior_gaps=24,
    gaps_per_seen=1.0,
    bias_margin=1.0,
)
# Set by simulation: about 60, 65 and 78% identity. Gaps are held loosely, since those of sequencing errors are far
# commoner and shorter than those of evolution, and those of transposons longer.
DNA = RemoteRelatives(
    global_entropy=0.40,
    semiglobal_entropy=0.52,
    local_entropy=0.90,
    gap_odds=0.035,
    gap_length=4.0,
    end_gap_odds=0.05,
    hydropathy=0.0,
    pair_bonus=0.0,
    prior_gaps=2,
    gaps_per_seen=2.0,
    bias_margin=1.25,
)
_FEW_LETTERS = 10  # a smaller alphabet tells as little for each letter as DNA does

_OVERHANG_ODDS = 3e-4  # the fitted families are trimmed domains, but users' sequences may run on for any length
# Close relatives get a sharper model. It expects this many times the divergence of the optimal alignment, because
# errors gather in the stretches that have diverged most.
_DIVERGENCE_MARGIN = 1.8
# Pseudocounts, added to what the optimal alignment and the sequences show.
_PRIOR_PAIRS, _PRIOR_LETTERS = 20, 50
_LEAST_SHARE_OF_GAP_COST = 0.5  # a scheme that all but forbids gaps is believed this far
_MOST_EXTENSION = 0.99  # a scheme with nearly free extension is believed up to gaps of 100 letters on average
# Inverse temperatures, in standard deviations of the scores. Estimates are rounded, so that pairs share their weights.
_SLOPES = np.geomspace(0.05, 5, 400)
_LOG_GAP_STEP, _BIAS_STEP = 0.1, 0.01


class _Substitutions(NamedTuple):
    """The models p(a) p(b) exp(score / T) of an aligned pair, from the most remote to the closest."""

    letters: int
    temperatures: np.ndarray
    entropies: np.ndarray  # bits
    divergences: np.ndarray  # the mean of `losses`
    losses: np.ndarray  # for each two codes, what they score less than each does with its best partner


def default_weights(
    query: np.ndarray,
    target: np.ndarray,
    scoring: Scoring,
    optimal: np.ndarray,
    unmasked: tuple[np.ndarray, np.ndarray] | None = None,
) -> Weights:
    """The model for two encoded sequences. The pairs of their `optimal` alignment say how close they are.

    With `unmasked`, the two without their masked letters, the weights are for `Reading.marked` codes.
    """
    remote = remote_relatives(scoring)
    models = substitution_models(scoring)
    step = _step_at(scoring, remote.entropy(scoring.mode))
    loss, gaps, gap_letters = _loss_and_gaps(query, target, optimal, models.losses)

    furthest, share = models.divergences[step], 1.0
    seen = (loss + _PRIOR_PAIRS * furthest) / (len(optimal) + _PRIOR_PAIRS)
    if 0 < _DIVERGENCE_MARGIN * seen < furthest:
        share = _DIVERGENCE_MARGIN * seen / furthest
        step = len(_SLOPES) - 1 - int(models.divergences[:0:-1].searchsorted(share * furthest))
    prior_pairs = remote.prior_gaps / (2 * remote.gap_odds)
    gap_odds = (remote.gaps_per_seen * gaps + share * remote.prior_gaps) / (2 * (len(optimal) + prior_pairs))
    gap_length = (gap_letters + remote.prior_gaps * remote.gap_length) / (gaps + remote.prior_gaps)

    temperature = float(models.temperatures[step])
    bias = _composition_bias(
        *(unmasked or (query, target)), *_odds_and_background(scoring, temperature, remote.hydropathy)
    )
    rounded_bias = round(remote.bias_margin * max(bias, 0) / _BIAS_STEP) * _BIAS_STEP
    return pair_model(
        scoring,
        remote,
        temperature,
        _rounded(gap_odds),
        _rounded(gap_length),
        rounded_bias,
        masked=unmasked is not None,
    )


def _rounded(value: float) -> float:
    return math.exp(round(math.log(value) / _LOG_GAP_STEP) * _LOG_GAP_STEP)


def remote_relatives(scoring: Scoring) -> RemoteRelatives:
    return DNA if substitution_models(scoring).letters < _FEW_LETTERS else PROTEIN


@lru_cache(2048)
def pair_model(
    scoring: Scoring,
    remote: RemoteRelatives,
    temperature: float,
    gap_odds: float,
    gap_length: float,
    bias: float = 0.0,
    masked: bool = False,
) -> Weights:
    """Weights with which, on unrelated letters, all ways to add one more pair weigh 1 together on average.

    `bias` is the log of how much better these two sequences' letters pair by chance than the background's do.
    """
    unit = substitution_models(scoring).temperatures[_step_at(scoring, remote_relatives(scoring).local_entropy)]
    extension = max(1 - 1 / gap_length, min(math.exp(-scoring.gap_extend / unit), _MOST_EXTENSION))
    at_most = -_LEAST_SHARE_OF_GAP_COST * (scoring.gap_open + scoring.gap_extend) / unit
    first_gap = min(math.log(gap_odds * (1 - extension)), at_most)
    first_end_gap = min(math.log(remote.end_gap_odds * (1 - extension)), at_most)

    odds, background = _odds_and_background(scoring, temperature, remote.hydropathy)
    chance = math.log(background @ odds @ background)
    log_odds = _log_odds(scoring, temperature, remote.hydropathy) - chance
    cost = 2 * math.log1p(math.exp(first_gap) / (1 - extension)) + bias
    if scoring.mode in ("global", "semiglobal"):  # where ends are free, a bonus would grow through unrelated letters
        cost -= remote.pair_bonus
    return Weights(
        temperature,
        round(temperature * (chance + cost), 6),
        (gently_masked(log_odds, axes=(0, 1)) if masked else log_odds) - cost,
        first_gap,
        math.log(extension),
        first_end_gap,
        min(math.log(_OVERHANG_ODDS), at_most),
    )


@lru_cache(16)
def substitution_models(scoring: Scoring) -> _Substitutions:
    used = scoring.background > 0
    chance = np.outer(scoring.background[used], scoring.background[used]).ravel()
    scores = scoring.matrix[np.ix_(used, used)].ravel()
    if scores.min() == scores.max():
        raise UsageError(f"give {option('temperature')}: there is no default where all pairs of letters score the same")
    deviation = math.sqrt(chance @ (scores - chance @ scores) ** 2)
    temperatures = np.array([float(f"{deviation / slope:.3g}") for slope in _SLOPES])
    logs = (scores - scores.max()) / temperatures[:, None]
    totals = np.exp(logs) @ chance
    joint = np.exp(logs) * chance / totals[:, None]
    entropies = ((joint * logs).sum(axis=1) - np.log(totals)) / math.log(2)
    losses = np.add.outer(scoring.matrix[:, used].max(axis=1), scoring.matrix[used].max(axis=0)) / 2 - scoring.matrix
    perfect = scoring.background @ scoring.matrix[:, used].max(axis=1)
    return _Substitutions(int(used.sum()), temperatures, entropies, perfect - joint @ scores, np.maximum(losses, 0))


@lru_cache(64)
def _step_at(scoring: Scoring, entropy: float) -> int:
    return int(np.argmin(np.abs(substitution_models(scoring).entropies - entropy)))


def _log_odds(scoring: Scoring, temperature: float, hydropathy: float) -> np.ndarray:
    scale = np.array([kyte_doolittle.get(letter, 0.0) for letter in CODED[scoring.alphabet]])
    return scoring.matrix / temperature + hydropathy * np.add.outer(scale, scale)


@lru_cache(1024)
def _odds_and_background(scoring: Scoring, temperature: float, hydropathy: float) -> tuple[np.ndarray, np.ndarray]:
    return np.exp(_log_odds(scoring, temperature, hydropathy)), scoring.background


@kernel
def _loss_and_gaps(
    query: np.ndarray, target: np.ndarray, pairs: np.ndarray, losses: np.ndarray
) -> tuple[float, int, int]:
    loss, gaps, gap_letters = 0.0, 0, 0
    for k in range(len(pairs)):
        loss += losses[query[pairs[k, 0]], target[pairs[k, 1]]]
        for side in range(2 if k else 0):
            skipped = pairs[k, side] - pairs[k - 1, side] - 1
            gaps, gap_letters = gaps + (skipped > 0), gap_letters + skipped
    return loss, gaps, gap_letters


@kernel
def _composition_bias(query: np.ndarray, target: np.ndarray, odds: np.ndarray, background: np.ndarray) -> float:
    """The log of the mean odds of a letter from each sequence, over that of two from the background."""
    counts = np.zeros((2, len(odds)))
    for code in query:
        counts[0, code] += 1
    for code in target:
        counts[1, code] += 1
    own = own_total = usual = 0.0
    for a in range(len(odds)):
        for b in range(len(odds)):
            if background[a] * background[b] > 0:
                both = (counts[0, a] + _PRIOR_LETTERS * background[a]) * (counts[1, b] + _PRIOR_LETTERS * background[b])
                own, own_total = own + both * odds[a, b], own_total + both
                usual += background[a] * background[b] * odds[a, b]
    return math.log(own / own_total / usual)
