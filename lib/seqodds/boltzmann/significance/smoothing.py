"""Tails of scores that are sums of very many terms, from the samples on both sides of the threshold.

Such scores spread over dozens of temperatures under any proposal, so hardly one sample in a hundred lands where the
tail has its weight. But their law is smooth: times exp(λ × score), it is nearly flat around the threshold. Its height
there is found with a normal kernel, and the tail is the geometric series that follows from it.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.protocol import Model
from seqodds.boltzmann.significance.sampling import Run, draw_batch, weigh
from seqodds.boltzmann.significance.tuning import Tuned, refit

_PILOT = 512
_MOST_ROUNDS = 8
_LOOSEST_PRECISION = 0.1  # a wider kernel than this asks for would be biased
_DAMPING = 0.7  # of the steps that fit λ
_NARROWEST = 1.5  # temperatures; a narrower kernel would gain little
_REACH = 3.2  # kernel widths, beyond which samples are not weighed
_CENTRING_PILOT, _CENTRED = 128, 0.4  # draws, and the standard deviations by which their median may miss the threshold
_ROUGH_WIDTH = 0.45  # of the scores' spread: its correction for curvature, 0.09, leaves room in a rough interval
_LONGEST_STEP = 0.15  # of θ, as a share of it
_CLEAR_OF_BULK = 2.5  # kernel widths between the threshold and the score that chance reaches one time in three
_PERIOD_Z = 3.5  # standard errors, above which a period in the scores is taken for real


@dataclass
class SmoothRun(Run):
    width: float = 1.0  # of the kernel
    curvature_bias: float = 0.0  # ln of the factor by which the law's curvature lowers the kernel's mean

    def log_terms(self, threshold: float) -> np.ndarray:
        offsets = self.scores - threshold
        slope = _slope(offsets, self.log_weights)
        for _ in range(30):
            terms = _log_kernel_terms(offsets, self.log_weights, slope, self.width)
            weights = np.exp(terms - terms.max())
            shift = weights @ offsets / weights.sum() / self.width
            if abs(shift) < 0.01:
                break
            slope -= _DAMPING * shift / self.width
        return (
            terms
            + self.curvature_bias
            - math.log(self.width * math.sqrt(2 * math.pi) * -math.expm1(-max(slope, 1e-12)))
        )

    def tail(self, threshold: float) -> Estimate:
        found = super().tail(threshold)
        low, high = found.log_low - self.curvature_bias, found.log_high + self.curvature_bias
        return replace(
            found, log_low=low, log_high=high, method="smoothed", approximation_error=self.curvature_bias / 2
        )


def smooth_run(
    model: Model, tuned: Tuned, thresholds: np.ndarray, precision: float, rng: np.random.Generator, seconds: float
) -> SmoothRun | None:
    """A run tuned for the kernel in about `seconds`; or None if that is too dear, or the scores are not smooth."""
    if _PILOT * tuned.proposal.cost > seconds:
        return None
    middle, share = float(thresholds[[0, -1]].mean()), math.sqrt(min(precision, _LOOSEST_PRECISION))
    width = _spread(model, tuned, rng) * share
    if not _has_room(model, tuned, thresholds, width):
        return None
    low = thresholds[0] - _REACH * width
    tuned = replace(tuned, roulette=None, kept_share=1.0)
    count = float(np.clip(seconds / _MOST_ROUNDS / tuned.proposal.cost, _PILOT, 8 * _PILOT))
    ending = tuned.seconds + seconds
    seen: list[np.ndarray] = []
    while len(seen) < 2 or (seconds > 0 and len(seen) < _MOST_ROUNDS):
        batch = draw_batch(model, tuned.proposal, tuned.roulette, math.ceil(count / tuned.kept_share), rng)
        held, log_weights = weigh(tuned.proposal, tuned.roulette, batch, low, rng)
        if len(held) < _PILOT / 8:
            return None
        seen.append(batch.scores[held])
        offsets = batch.scores[held] - middle
        terms = _log_kernel_terms(offsets, log_weights, _slope(offsets, log_weights), width)
        reach = thresholds[0] - width / 2, thresholds[-1] + width / 2
        tuned = refit(model, tuned, batch, held, terms, _PILOT // 4, reach, rng, width)[0]
        seconds -= tuned.proposal.cost * (count + _PILOT * 2)
    if has_period(np.concatenate(seen), width):
        return None
    return _kernel_run(model, replace(tuned, seconds=ending - seconds), thresholds, width, _spread(model, tuned, rng))


class Guess(NamedTuple):
    """What a formula says of a tail before any sample is drawn."""

    log_p: float
    parameters: np.ndarray  # of a tilt that suits it
    direction: np.ndarray  # in which to move them to raise the scores, about as a unit of θ alone would


def centred_run(model: Model, guess: Guess, threshold: float, rng: np.random.Generator) -> SmoothRun | None:
    """A run whose only tuning is to centre its scores on the threshold; or None if that cannot be had."""
    parameters, seconds = guess.parameters, 0.0
    for _ in range(_MOST_ROUNDS):
        proposal = model.tilt(parameters)
        if not math.isfinite(proposal.log_total):
            return None
        scores = draw_batch(model, proposal, None, _CENTRING_PILOT, rng).scores
        offset, spread = threshold - np.median(scores), float(scores.std())
        seconds += _CENTRING_PILOT * proposal.cost / 2
        if abs(offset) <= _CENTRED * spread or not spread:
            break
        longest = _LONGEST_STEP * parameters[0]
        parameters = parameters + guess.direction * np.clip(offset / spread**2, -longest, longest)
    else:
        return None
    # The kernel must not reach back into the bulk of the null, where the law is far from exponential.
    width = min(spread * _ROUGH_WIDTH, (-guess.log_p - 1) / parameters[0] / _CLEAR_OF_BULK)
    return _kernel_run(model, Tuned(parameters, proposal, None, 1.0, seconds), np.array([threshold]), width, spread)


def _kernel_run(model: Model, tuned: Tuned, thresholds: np.ndarray, width: float, spread: float) -> SmoothRun | None:
    if not _has_room(model, tuned, thresholds, width):
        return None
    low, bias = thresholds[0] - _REACH * width, math.log1p((width / spread) ** 2) / 2
    return SmoothRun(
        model,
        tuned.proposal,
        low,
        tuned.roulette,
        tuned.kept_share,
        overhead=tuned.seconds,
        width=width,
        curvature_bias=bias,
    )


def _has_room(model: Model, tuned: Tuned, thresholds: np.ndarray, width: float) -> bool:
    low, high = thresholds[0] - _REACH * width, thresholds[-1] + _REACH * width
    return bool(width * tuned.parameters[0] >= _NARROWEST and low >= model.lowest and high <= model.highest)


def _spread(model: Model, tuned: Tuned, rng: np.random.Generator) -> float:
    return float(draw_batch(model, tuned.proposal, None, _PILOT // 2, rng).scores.std())


def _slope(offsets: np.ndarray, log_weights: np.ndarray) -> float:
    """A first value of λ."""
    return -float(np.polyfit(offsets, log_weights, 1)[0])


def _log_kernel_terms(offsets: np.ndarray, log_weights: np.ndarray, slope: float, width: float) -> np.ndarray:
    return log_weights + slope * offsets - (offsets / width) ** 2 / 2


def has_period(scores: np.ndarray, width: float) -> bool:
    """Whether scores bunch more finely than the kernel can see, as those of alignments with few gaps do."""
    offsets = (scores - scores.min()).astype(np.int64)
    if offsets.max() > 1 << 20:
        return True
    counts = np.bincount(offsets)
    size = 4 * len(counts)
    amplitudes = np.abs(np.fft.rfft(counts, size))[np.fft.rfftfreq(size) > 2 / width]
    return bool(amplitudes.max(initial=0) > _PERIOD_Z * math.sqrt(len(scores)))
