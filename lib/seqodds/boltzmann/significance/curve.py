"""The tail curve, P(score ≥ s) against s, beside the Gumbel line that its first decades suggest."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from seqodds.boltzmann.significance.estimate import LN10, Estimate
from seqodds.boltzmann.significance.protocol import Model
from seqodds.boltzmann.significance.shared_fit import log_chance_of_any
from seqodds.boltzmann.significance.tails import Effort, estimate_tail, estimate_tails

_GUMBEL_RANGE = 0.001, 0.95  # of p: what calibration on a thousand random inputs can see
_SPACING = 0.7  # temperatures between the first points, over which p halves


@dataclass(frozen=True, eq=False)
class Curve:
    query: str
    target: str
    observed: float
    scores: np.ndarray
    estimates: list[Estimate]

    @classmethod
    def certain(cls, names: tuple[str, str]) -> "Curve":
        """Where nothing is left to test."""
        return cls(*names, 0.0, np.zeros(1), [Estimate.exact(0.0)])

    def best_of(self, tries: int) -> "Curve":
        return replace(self, estimates=[estimate.best_of(tries) for estimate in self.estimates])

    @property
    def gumbel_log10_p(self) -> np.ndarray:
        """The Gumbel law through the points with p from 0.001 to 0.95, as calibration on random inputs finds."""
        log_p = np.array([estimate.log_p for estimate in self.estimates])
        fitted = (log_p > math.log(_GUMBEL_RANGE[0])) & (log_p < math.log(_GUMBEL_RANGE[1]))
        if fitted.sum() < 2:
            return np.full(len(log_p), np.nan)
        line = np.polynomial.Polynomial.fit(self.scores[fitted], np.log(-np.log1p(-np.exp(log_p[fitted]))), 1)
        return log_chance_of_any(line(self.scores)) / LN10


def tail_curve(
    model: Model, observed: float, effort: Effort, names: tuple[str, str], unit: Callable[[float], float] | None = None
) -> Curve:
    """From the null's median to the observed score, closely spaced at first.

    For a model that scores in whole units, `unit` turns them into the user's points.
    """
    start, spacing = _median(model, observed, effort), _SPACING / model.inverse_temperature
    stop = max(observed, min(start + 20 * spacing, model.highest))
    grid = np.concatenate([start + spacing * np.arange(-1, 12), np.linspace(start, stop, 17)])
    grid = np.unique(np.append(np.ceil(grid) if unit else grid, observed))
    grid = grid[(grid >= model.lowest) & (grid <= model.highest)]
    estimates = estimate_tails(model, grid, replace(effort, budget=effort.budget / 5))
    points = unit or float
    return Curve(*names, points(observed), np.array([points(score) for score in grid]), estimates)


def _median(model: Model, observed: float, effort: Effort) -> float:
    if 64 * model.null_cost < 0.3 or model.lowest == -math.inf:
        return float(np.median(model.score(model.draw_null(64, np.random.default_rng(effort.seed)))))
    low, high, rough = model.lowest, observed, replace(effort, precision=0.3, budget=effort.budget / 20)
    while high - low > 1 / model.inverse_temperature:
        middle = low + (high - low) / 4
        low, high = (middle, high) if estimate_tail(model, middle, rough).log_p > math.log(0.5) else (low, middle)
    return low
