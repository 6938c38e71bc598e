"""P-values for long sequences, at the cost of short ones.

Paths are counted and planted in the whole matrix, but only a band around the planted path is scored and summed. The
mean weight is then the expected number of separate places that reach the threshold, and Poisson's law turns that into
the chance of at least one.
"""

import copy
import math
from dataclasses import replace

import numpy as np

from seqodds.boltzmann.models.random_pairs.model import Null, Planting, RandomPairs
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.estimate import Estimate, from_weights
from seqodds.boltzmann.significance.sampling import log_ratios
from seqodds.boltzmann.significance.tuning import first_parameters

_LONG = 2000  # letters in one sequence
_LARGE = 1_200_000  # cells
_FIRST_MARGIN = 24
_DEAREST_PILOT = 0.02  # seconds a sample
_READ = 200  # letters, below which a third of that is tried first
_ALLOWED_CUTS = 0.02  # the share of alignments that a wider band may improve
_SLACK = 0.03  # added to both ends of the interval, in ln p, for what the band cuts


def pair_model(scoring: Scoring, null: Null) -> RandomPairs:
    """The model of a null: exact for sequences of ordinary length."""
    lengths = null.query_length, null.target_length
    is_long = math.prod(lengths) > _LARGE or (max(lengths) > _LONG and scoring.mode != "global")
    return (LongPairs if is_long else RandomPairs)(scoring, null)


class LongPairs(RandomPairs):
    @property
    def tilted_cost(self) -> float:
        """Overstated for reads, because plain sampling needs no approximation and so is worth a little more."""
        rows = self.shape.lengths[0]
        return max(4 * self.sweep_cost(min(rows, 400) if all(self.shape.free) else rows, 4 * _FIRST_MARGIN), 2.5e-5)

    def suited_to(self, threshold: float) -> "LongPairs":
        """The narrowest band that a threefold wider one does not improve on; failing that, the whole matrix."""
        parameters = first_parameters(self, threshold)
        margin = _FIRST_MARGIN // 3 if self.shape.lengths[0] <= _READ else _FIRST_MARGIN
        while self._long_gaps(parameters[0], margin) > _ALLOWED_CUTS / 2 and margin < self.shape.lengths[1]:
            margin *= 3
        if 6 * margin >= self.shape.lengths[1]:
            return self
        model = self._with_margin(margin)
        proposal = model.tilt(parameters)
        if proposal.cost > _DEAREST_PILOT:
            return self
        count = 256 if proposal.cost < 2e-4 else 64
        draws = proposal.draw(count, np.random.default_rng(0))[0]
        narrow = model.score(draws)
        level = min(threshold, float(np.median(narrow)))
        places = from_weights(-log_ratios(proposal, draws[np.flatnonzero(narrow >= level)]), count).log_p
        while 6 * margin < self.shape.lengths[1]:
            wider = self._with_margin(3 * margin)
            wide = wider.score(wider.tilt(parameters).draw(count, np.random.default_rng(0))[0])
            # A wider band also takes in other places that score as well by chance.
            by_chance = math.exp(min(places, 20)) * 6 * margin / self.shape.lengths[1] * self.shape.free[1]
            if np.mean((wide != narrow)[wide >= level]) <= _ALLOWED_CUTS + by_chance:
                return self._with_margin(margin)
            margin, narrow = 3 * margin, wide
        return self

    def _long_gaps(self, theta: float, margin: int) -> float:
        """The summed weight of gaps longer than the margin. A pilot would not plant them, but they may be cheap."""
        opening, extend = theta * self.scorer.gap_open, theta * self.scorer.gap_extend
        return math.exp(-opening - margin * extend) / max(-math.expm1(-extend), 1 / self.shape.lengths[1])

    def _with_margin(self, margin: int) -> "LongPairs":
        model = copy.copy(self)
        model.margin = margin
        return model

    def finish(self, estimate: Estimate) -> Estimate:
        if self.margin is None:
            return estimate
        low, middle, high = estimate.log_low - _SLACK, estimate.log_p, estimate.log_high + _SLACK
        if self.shape.free[1]:
            spread = self._spread(estimate.run.proposal)
            # Equal means give the highest chance. `spread` overstates how unequal they are, ever more as it grows.
            low, high = _at_least_one(low, 4 * spread * (1 + math.log1p(spread)) + 2), _at_least_one(high, 0)
            middle = _at_least_one(middle, min(spread, 1.5 * math.log1p(spread)))
        return replace(estimate, log_p=middle, log_low=low, log_high=high, method="windowed")

    def _spread(self, proposal: Planting) -> float:
        """The relative variance, over random short sequences, of how many places each can expect."""
        rows, columns = self.frequencies.mean(axis=1)
        odds = np.exp(proposal.weights.pairs - proposal.weights.pairs.max()) @ columns
        per_pair = math.log(rows @ odds**2 / (rows @ odds) ** 2)
        return proposal.mean_pairs / self.shape.lengths[0] * math.expm1(min(proposal.mean_pairs * per_pair, 20))


def _at_least_one(log_mean: float, spread: float) -> float:
    """ln P(count > 0), for a Poisson count whose mean has a gamma law of this relative variance."""
    if log_mean < -50:
        return log_mean
    mean = math.exp(min(log_mean, 300))
    return math.log(-math.expm1(-(math.log1p(mean * spread) / spread if spread > 1e-9 else mean)))
