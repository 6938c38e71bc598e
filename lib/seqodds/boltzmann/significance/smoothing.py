"""Tails of scores that are sums of very many terms, from the samples on both sides of the threshold.

Such scores spread over dozens of temperatures under any proposal, so hardly one sample in a hundred lands where the
tail has its weight. But their law is smooth: times exp(λ × score), it is nearly flat around the threshold. Its height
there is found with a normal kernel, and the tail is the geometric series that follows from it.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.protocol import Model
from seqodds.boltzmann.significance.sampling import Run, draw_batch, weigh
from seqodds.boltzmann.significance.tuning import Tuned, refit

_PILOT = 512
_MOST_ROUNDS = 8
_NARROWEST = 1.5  # temperatures; a narrower kernel would gain little
_REACH = 3.2  # kernel widths, beyond which samples are not weighed
_RIPPLE = 3.5  # standard errors, above which a period in the scores is taken for real


@dataclass
class SmoothRun(Run):
    width: float = 1.0  # of the kernel
    bend: float = 0.0  # ln of the factor by which the law's curvature lowers the kernel's mean

    def log_terms(self, threshold: float) -> np.ndarray:
        offsets = self.scores - threshold
        slope = _slope(offsets, self.log_weights)
        for _ in range(30):
            terms = _flattened(offsets, self.log_weights, slope, self.width)
            weights = np.exp(terms - terms.max())
            shift = weights @ offsets / weights.sum() / self.width
            if abs(shift) < 0.01:
                break
            slope -= 0.7 * shift / self.width
        return terms + self.bend - math.log(self.width * math.sqrt(2 * math.pi) * -math.expm1(-max(slope, 1e-12)))

    def tail(self, threshold: float) -> Estimate:
        found = super().tail(threshold)
        low, high = found.log_low - self.bend, found.log_high + self.bend
        return replace(found, log_low=low, log_high=high, method="smoothed", doubt=self.bend / 2)


def smooth_run(
    model: Model, tuned: Tuned, thresholds: np.ndarray, precision: float, rng: np.random.Generator, seconds: float
) -> SmoothRun | None:
    """A run tuned for the kernel in about `seconds`; or None if that is too dear, or the scores are not smooth."""
    if _PILOT * tuned.proposal.cost > seconds:
        return None
    middle, share = float(thresholds[[0, -1]].mean()), math.sqrt(min(precision, 0.1))
    width = _spread(model, tuned, rng) * share
    low, high = thresholds[0] - _REACH * width, thresholds[-1] + _REACH * width
    if width * tuned.parameters[0] < _NARROWEST or low < model.lowest or high > model.highest:
        return None
    tuned = replace(tuned, focus=None, kept_share=1.0)
    count = float(np.clip(seconds / _MOST_ROUNDS / tuned.proposal.cost, _PILOT, 8 * _PILOT))
    seen: list[np.ndarray] = []
    while len(seen) < 2 or (seconds > 0 and len(seen) < _MOST_ROUNDS):
        batch = draw_batch(model, tuned.proposal, tuned.focus, math.ceil(count / tuned.kept_share), rng)
        held, log_weights = weigh(tuned.proposal, tuned.focus, batch, low, rng)
        if len(held) < _PILOT / 8:
            return None
        seen.append(batch.scores[held])
        offsets = batch.scores[held] - middle
        terms = _flattened(offsets, log_weights, _slope(offsets, log_weights), width)
        reach = thresholds[0] - width / 2, thresholds[-1] + width / 2
        tuned = refit(model, tuned, batch, held, terms, _PILOT // 4, reach, rng, width)[0]
        seconds -= tuned.proposal.cost * (count + _PILOT * 2)
    if _has_period(np.concatenate(seen), width):
        return None
    bend = math.log1p((width / _spread(model, tuned, rng)) ** 2) / 2
    return SmoothRun(model, tuned.proposal, low, tuned.focus, tuned.kept_share, width=width, bend=bend)


def _spread(model: Model, tuned: Tuned, rng: np.random.Generator) -> float:
    return float(draw_batch(model, tuned.proposal, None, _PILOT // 2, rng).scores.std())


def _slope(offsets: np.ndarray, log_weights: np.ndarray) -> float:
    """A first value of λ."""
    return -float(np.polyfit(offsets, log_weights, 1)[0])


def _flattened(offsets: np.ndarray, log_weights: np.ndarray, slope: float, width: float) -> np.ndarray:
    return log_weights + slope * offsets - (offsets / width) ** 2 / 2


def _has_period(scores: np.ndarray, width: float) -> bool:
    """Whether scores bunch more finely than the kernel can see, as those of alignments with few gaps do."""
    offsets = (scores - scores.min()).astype(np.int64)
    if offsets.max() > 1 << 20:
        return True
    counts = np.bincount(offsets)
    size = 4 * len(counts)
    ripples = np.abs(np.fft.rfft(counts, size))[np.fft.rfftfreq(size) > 2 / width]
    return bool(ripples.max(initial=0) > _RIPPLE * math.sqrt(len(scores)))
