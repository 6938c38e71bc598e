"""What a model must provide to be given p-values: tilt, sample, score and weigh.

A proposal gives each path through the recurrence a weight, given the input. With F(input) the sum of those weights
and Z its mean under the null, the proposal draws an input with probability null(input) × F(input) / Z. Any positive
weights keep the estimate unbiased, as long as `draw`, `log_forward` and `log_total` agree on them.

Methods are called from several threads at once, and take all their randomness from `rng`.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from seqodds.boltzmann.significance.estimate import Estimate

Inputs = Any  # a batch: anything with `len` that an array of indices can select from, such as an array of rows


class OutOfRangeError(ArithmeticError):
    """A proposal is beyond floating point, or too dear even to tune. Only a bound on the p-value is then given."""


class Proposal(ABC):
    log_total: float  # ln Z
    cost: float  # rough seconds to draw, score and weigh one input: a formula, never a timing, so that runs repeat
    planting_cost: float = 0.0  # the part of `cost` that is spent on a draw even if it is then discarded

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> tuple[Inputs, np.ndarray | None]:
        """Independent inputs, and if it is at hand the score of the path planted in each.

        From those, the estimator learns to discard most draws that are far from the threshold before scoring them.
        A (count, k) array of any k features that predict the score serves as well.
        """

    @abstractmethod
    def log_forward(self, inputs: Inputs) -> np.ndarray:
        """ln F of each input, which may come from any proposal of the same model."""


class Model(ABC):
    null_cost: float  # rough seconds to draw and score one null input
    lowest: float = -math.inf  # no input scores less
    highest: float = math.inf  # no input scores more
    inverse_temperature: float = 1.0  # a first guess, per unit of score; within a factor of 1,000 will do
    free_parameters: int = 0
    may_smooth: bool = False  # scores are whole numbers, and a hard tail may be found as in `smoothing`
    least_seconds: float = 0.0  # nominal, to spend on tilted draws even if fewer look precise
    # ln F ≥ θ × score for `tilt([θ, 0, ...])` up to this θ: any θ for an optimum, T = 1 for a Forward score.
    coldest_bound: float = math.inf

    @abstractmethod
    def draw_null(self, count: int, rng: np.random.Generator) -> Inputs: ...

    @abstractmethod
    def score(self, inputs: Inputs) -> np.ndarray:
        """The statistic of each input, as float64. It is compared with thresholds by ≥, so ties must be exact."""

    @abstractmethod
    def tilt(self, parameters: np.ndarray) -> Proposal:
        """The proposal that weighs a path by exp(θ × score + Σ parameters[k] × count k), θ being `parameters[0]`.

        There are `free_parameters` counts, of whatever the model likes: gaps opened, pairs aligned. Tuning them cuts
        the variance. This is called a hundred times a run, so it should be quick, and smooth in the parameters.
        A `log_total` that is not finite marks parameters as out of range.
        """

    def first_tilts(self, threshold: float) -> np.ndarray:
        """The free parameters that tuning starts from."""
        return np.zeros(self.free_parameters)

    @property
    def tilted_cost(self) -> float:
        """Roughly the `cost` of its proposals, for judging when plain sampling is cheaper."""
        return 4 * self.null_cost

    def suited_to(self, threshold: float) -> "Model":
        """The model to tilt for thresholds near this one, if it has cheaper forms."""
        return self

    def finish(self, estimate: Estimate) -> Estimate:
        """The last word on an importance-sampled estimate, for a model whose weights are approximate."""
        return estimate
