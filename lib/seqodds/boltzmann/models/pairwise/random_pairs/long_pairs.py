"""P-values for long sequences, at the cost of short ones.

Paths are counted and planted in the whole matrix, but only a band around the planted path is scored and summed. The
mean weight is then the expected number of clumps (separate places) that reach the threshold, and Poisson's law
turns that into the chance of at least one. Clumps are not quite independent, and the interval allows for that.
"""

import copy
import math
from dataclasses import replace

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.model import Null, Planting, RandomPairs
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
# Allowances for the dependence between clumps, set against sampling of whole matrices: see `LongPairs.finish`.
_SAFETY, _SAFETY_PER_CLUMP, _LIKELY_SHARE = 1.25, 0.4, 0.8
_LOG_FLOOR = math.log(0.05)  # the dependence between clumps that even letters are allowed


def pair_model(scoring: Scoring, null: Null) -> RandomPairs:
    """The model of a null: exact for sequences of ordinary length."""
    return (LongPairs if is_long(scoring, null.query_length, null.target_length) else RandomPairs)(scoring, null)


def is_long(scoring: Scoring, *lengths: int) -> bool:
    if scoring.mode == "overlap":  # a band would have to follow both ends of each path
        return False
    return math.prod(lengths) > _LARGE or (max(lengths) > _LONG and scoring.mode != "global")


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
        clumps = from_weights(-log_ratios(proposal, draws[np.flatnonzero(narrow >= level)]), count).log_p
        while 6 * margin < self.shape.lengths[1]:
            wider = self._with_margin(3 * margin)
            wide = wider.score(wider.tilt(parameters).draw(count, np.random.default_rng(0))[0])
            # A wider band also takes in other clumps that score as well by chance.
            by_chance = math.exp(min(clumps, 20)) * 6 * margin / self.shape.lengths[1] * self.shape.free[1]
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

    def finish(self, estimate: Estimate, frequencies: np.ndarray | None = None) -> Estimate:
        """`frequencies` are those of the null that is asked about, if it is not this model's own."""
        if self.margin is None:
            return estimate
        low, middle, high, error = (
            estimate.log_low - _SLACK,
            estimate.log_p,
            estimate.log_high + _SLACK,
            estimate.approximation_error,
        )
        if self.shape.free[1] and middle > -math.inf:
            spread = self._log_spread(estimate.run.proposal, self.frequencies if frequencies is None else frequencies)
            # Independent clumps give the highest chance. `spread` overstates their dependence, ever more as it grows,
            # but understates it where there are many of them.
            safety = math.log(_SAFETY + _SAFETY_PER_CLUMP * _log1p_exp(middle))
            most, likely = (
                _log1p_exp(spread + safety - _LOG_FLOOR) + _LOG_FLOOR,
                _LIKELY_SHARE * _log1p_exp(spread) + 1e-9,
            )
            least, greatest = _at_least_one(middle + error, most), _at_least_one(middle + error, -math.inf)
            raised, middle = (_at_least_one(mean, math.log(likely)) for mean in (middle + error, middle))
            low, high = _at_least_one(low, most), _at_least_one(high, -math.inf)
            error = math.hypot(raised - middle, max(raised - least, greatest - raised) / 2)
        return replace(estimate, log_p=middle, log_low=low, log_high=high, method="windowed", approximation_error=error)

    def _log_spread(self, proposal: Planting, frequencies: np.ndarray) -> float:
        """ln of the relative variance of the number of clumps to expect, given one of the sequences.

        A stretch that suits the other sequence's composition finds many clumps: along the long sequence if it is in
        the short one, and along as much of the short one as the band leaves out if it is in the long one.
        """
        assert self.margin is not None
        (rows, columns), pairs, lengths = frequencies, proposal.mean_pairs, self.shape.lengths
        outside = max(1 - (pairs + self.margin) / lengths[0], 0) * self.shape.free[0]
        spreads = [-math.inf]
        for own, odds, share in [
            (rows, columns @ proposal.odds.T, pairs / lengths[0]),
            (columns, rows @ proposal.odds, pairs / lengths[1] * outside),
        ]:
            weighed = own * odds
            exponent = pairs * math.log(((weighed * odds).sum(axis=1) / weighed.sum(axis=1) ** 2).max())
            if share > 0 and exponent > 0:
                spreads.append(math.log(share) + exponent + math.log(-math.expm1(-exponent)))
        return float(np.logaddexp.reduce(spreads))


def _log1p_exp(value: float) -> float:
    return max(value, 0) + math.log1p(math.exp(-abs(value)))


def _at_least_one(log_mean: float, log_spread: float) -> float:
    """ln P(count > 0), for a Poisson count whose mean has a gamma law of this relative variance."""
    if log_mean + log_spread > -20:
        log_mean = math.log(_log1p_exp(log_mean + log_spread)) - log_spread
    return log_mean if log_mean < -30 else math.log(-math.expm1(-math.exp(min(log_mean, 300))))
