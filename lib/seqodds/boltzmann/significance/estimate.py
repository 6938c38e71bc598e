"""A probability with its 95% interval, from counts or from importance weights. Logarithms here are natural."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv, gammaincinv, log_ndtr, ndtri

LN10 = math.log(10)
_TAIL = 0.025  # the chance beyond each end of a 95% interval
_LOG_NEGLIGIBLE = -15.0  # below this, p² is lost in the printed digits
_FEWEST_IN_TAIL = 25  # largest weights, to fit their tail
# For an upper limit the fitted tail is made heavier: by a factor for its shape, and by standard errors of the fit.
_HEAVIER, _SLOPE_ERRORS, _LEVEL_ERRORS = 1.1, 3, 2
FEWEST_EFFECTIVE = 100  # with fewer effective samples than this, uneven weights can hide most of the mean


@dataclass(frozen=True)
class Estimate:
    log_p: float
    log_low: float
    log_high: float
    relative_error: float  # the standard error over the estimate
    effective_samples: float  # (Σw)² / Σw² over the samples that reach the score
    samples: int  # drawn
    method: str  # exact, plain or importance; a model's `finish` may name an approximation
    precise: bool = True  # False if the budget ran out first
    run: Any = field(default=None, compare=False, repr=False)  # the `sampling.Run` behind it, if asked for
    approximation_error: float = 0.0  # in `log_p`; the interval allows for twice this

    @classmethod
    def exact(cls, log_p: float) -> "Estimate":
        return cls(log_p, log_p, log_p, 0.0, 0.0, 0, "exact")

    @property
    def log10_p(self) -> float:
        return self.log_p / LN10

    @property
    def log10_interval(self) -> tuple[float, float]:
        return self.log_low / LN10, self.log_high / LN10

    @property
    def half_width(self) -> float:
        """Of the interval at its longer end, in ln p."""
        return max(self.log_high - self.log_p, self.log_p - self.log_low)

    @property
    def p_value(self) -> str:
        return format_probability(self.log_p)

    @property
    def status(self) -> str:
        if self.precise:
            return "ok"
        return "upper_bound" if self.log_p == self.log_high else "imprecise"

    def best_of(self, tries: int) -> "Estimate":
        """The chance that at least one of so many independent tries does as well (Šidák)."""
        if tries == 1:
            return self
        log_p, log_low, log_high = (_log_any(value, tries) for value in (self.log_p, self.log_low, self.log_high))
        return replace(self, log_p=log_p, log_low=log_low, log_high=log_high)

    def at_most(self, log_bound: float) -> "Estimate":
        log_p, log_low, log_high = (min(value, log_bound) for value in (self.log_p, self.log_low, self.log_high))
        return replace(self, log_p=log_p, log_low=log_low, log_high=log_high)


def _log_any(log_p: float, tries: int) -> float:
    if log_p < _LOG_NEGLIGIBLE:
        return log_p + math.log(tries)
    return math.log(-math.expm1(tries * math.log(-math.expm1(log_p)))) if log_p < -1e-9 else 0.0


def from_counts(hits: int, total: int) -> Estimate:
    """Plain sampling, with Clopper and Pearson's interval."""
    low = math.log(betaincinv(hits, total - hits + 1, _TAIL)) if hits else -math.inf
    high = math.log(betaincinv(hits + 1, total - hits, 1 - _TAIL)) if hits < total else 0.0
    if not hits:
        return Estimate(-math.inf, low, high, math.inf, 0.0, total, "plain")
    return Estimate(math.log(hits / total), low, high, math.sqrt(1 / hits - 1 / total), float(hits), total, "plain")


def from_weights(log_weights: np.ndarray, drawn: int) -> Estimate:
    """The mean of `drawn` weights, of which those not given are zero."""
    top = float(log_weights.max(initial=-math.inf))
    if top == -math.inf:
        return from_sums(top, 0.0, 0.0, drawn)
    weights = np.exp(log_weights - top)
    return from_sums(top, float(weights.sum()), float(weights @ weights), drawn)


def from_sums(log_largest: float, total: float, squares: float, drawn: int) -> Estimate:
    """The same from Σw and Σw², in units of the largest weight.

    The interval is Fay and Feuer's for a weighted count: a gamma law, whose upper end allows for one more weight as
    large as the largest. A symmetric interval falls short, because a run that misses large weights also looks precise.
    """
    if not total:
        return Estimate(-math.inf, -math.inf, 0.0, math.inf, 0.0, drawn, "importance")
    scale = log_largest - math.log(drawn)
    variance = max(squares - total**2 / drawn, 1.0)
    low, high = _gamma_quantile(total, variance, _TAIL), _gamma_quantile(total + 1, variance + 1, 1 - _TAIL)
    log_p, log_low, log_high = (scale + math.log(value) for value in (total, low, high))
    return Estimate(log_p, log_low, log_high, math.sqrt(variance) / total, total**2 / squares, drawn, "importance")


def with_unseen_weights(estimate: Estimate, log_weights: np.ndarray) -> Estimate:
    """Raise an estimate, and more so its upper limit, by the weights too rare to have been drawn.

    A log weight is a sum of many small terms along a path, so its upper tail is close to a normal one. That tail is
    fitted to the largest weights and integrated; for the limit it is made heavier by more than the error of the fit.
    """
    ordered, count = np.sort(log_weights)[::-1], len(log_weights)
    top = min(count // 4, math.ceil(3 * math.sqrt(count)))
    if top < _FEWEST_IN_TAIL:
        return replace(estimate, log_high=math.inf)
    normal = -ndtri((np.arange(top + 1) + 0.5) / count)
    slope = (ordered[:top] - ordered[top]).sum() / (normal[:top] - normal[top]).sum()
    body = np.logaddexp.reduce(ordered[top:])

    def log_mean(spread: float) -> float:
        tail = math.log(count) + ordered[top] - spread * normal[top] + spread**2 / 2 + log_ndtr(spread - normal[top])
        return float(np.logaddexp(body, tail)) - math.log(estimate.samples)

    log_p = max(estimate.log_p, log_mean(slope))
    heavier = slope * (_HEAVIER + _SLOPE_ERRORS / math.sqrt(top))
    log_high = max(estimate.log_high, log_mean(heavier) + _LEVEL_ERRORS / math.sqrt(top))
    return replace(estimate, log_p=log_p, log_high=log_high)


def _gamma_quantile(mean: float, variance: float, level: float) -> float:
    return float(gammaincinv(mean**2 / variance, level)) * variance / mean


def format_probability(log_value: float) -> str:
    """Three significant digits, however small the number: 0.0312, 3.40e-1314."""
    if log_value == -math.inf:
        return "0"
    if -4 * LN10 < log_value < 3 * LN10:
        return f"{math.exp(log_value):.3g}"
    exponent = math.floor(log_value / LN10)
    digits, carry = f"{math.exp(log_value - exponent * LN10):.2e}".split("e")
    return f"{digits}e{exponent + int(carry):+03d}"
