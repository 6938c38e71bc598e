"""Random targets of one length against a profile, as models for the estimator of p-values. Scores are in bits."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqodds.boltzmann.models.profile import planting_kernels as kernels
from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import (
    DD,
    ENTER,
    II,
    LN2,
    MD,
    MI,
    Statistic,
    Weights,
    configure,
    hmmer_background,
)
from seqodds.boltzmann.models.profile.sweep import Sweep
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.protocol import Model, OutOfRangeError, Proposal
from seqodds.boltzmann.significance.tuning import first_parameters
from seqodds.kernels.random_numbers import alias_tables, new_seeds

_MOST_TABLE_CELLS = 30_000_000
_PILOT, _MOST_PILOTS = 128, 5
_DEAREST_PILOT = 0.3  # nominal seconds
_COLD = 1.05  # times ln 2: at warmer tilts Forward's surplus over the planted path does not matter
_RIDGE = 2.0  # a count that hardly varies keeps its factor
_FEWEST_FOR_LIMIT = 30  # effective samples
# Nominal seconds.
_CELL, _LETTER, _PLANTED_LETTER, _PLANTED_HIT = 2e-10, 1e-8, 1.2e-8, 6e-7


@dataclass(eq=False)
class Draws:
    """Sequences that are written out only when they are needed."""

    source: "RandomTargets | Planting"
    seeds: np.ndarray
    written: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, places: np.ndarray) -> "Draws":
        return Draws(self.source, self.seeds[places], None if self.written is None else self.written[places])

    @property
    def letters(self) -> np.ndarray:
        """(draws, length): places in the model's `codes`."""
        if self.written is None:
            self.written = self.source.write(self.seeds)
        return self.written


class _Targets(Model):
    inverse_temperature = LN2
    free_parameters = 4  # ln of a further factor on each hit, match, gap, and letter that extends a gap

    def finish(self, estimate: Estimate) -> Estimate:
        """A handful of weights may all have missed a count of hits that matters. Then only a proven limit will do."""
        return estimate if estimate.effective_samples >= _FEWEST_FOR_LIMIT else replace(estimate, log_high=math.inf)


class RandomTargets(_Targets):
    """Letters are drawn independently, with these `frequencies` of each code (default: HMMER's background)."""

    def __init__(
        self, profile: Profile, length: int, frequencies: np.ndarray | None = None, statistic: Statistic = "forward"
    ) -> None:
        frequencies = hmmer_background(profile.alphabet) if frequencies is None else frequencies
        self.profile, self.length, self.statistic = profile, length, statistic
        self.codes = np.flatnonzero(frequencies)
        self.frequencies = frequencies[self.codes]
        self.weights = self.configured(statistic)
        self.sweep = Sweep(self.weights, best=statistic == "viterbi")
        self.sweep_cost = length * (len(profile) * _CELL + _LETTER)
        self.null_cost = self.sweep_cost + 1e-7
        self.coldest_bound = LN2 if statistic == "forward" else math.inf
        self.highest = self._highest()
        self._surplus = np.zeros(1 + self.free_parameters)  # see `suited_to`

    def configured(self, statistic: Statistic) -> Weights:
        weights = configure(self.profile, self.length, statistic)
        return Weights(weights.matches[self.codes], weights.steps, weights.offset)

    def _highest(self) -> float:
        """The score if every letter suited every column best: Viterbi's highest, and more than Forward's."""
        ideal = Weights(self.weights.matches.max(axis=0, keepdims=True), self.weights.steps, self.weights.offset)
        return float(Sweep(ideal, self.statistic == "viterbi")(np.zeros((1, self.length), np.uint8))[0]) / LN2

    def draw_null(self, count: int, rng: np.random.Generator) -> Draws:
        return Draws(self, new_seeds(count, rng))

    def write(self, seeds: np.ndarray) -> np.ndarray:
        sequences = np.empty((len(seeds), self.length), np.uint8)
        kernels.fill(seeds, self._alias, sequences)
        return sequences

    def score(self, inputs: Draws) -> np.ndarray:
        return self.sweep(inputs.letters) / LN2

    def tilt(self, parameters: np.ndarray) -> "Planting":
        theta = parameters[0]
        constant, hit, match, gap, extension = [0, *parameters[1:]] + max(theta - LN2, 0) * self._surplus
        tilted = self.weights.to_power(theta / LN2)
        tilted.steps[:, [ENTER, MI, MD]] += hit, gap, gap
        loops = tilted.steps[:, [II, DD]]  # a gap that gained weight with its length would outgrow the scaling
        tilted.steps[:, [II, DD]] = np.minimum(loops + extension, np.maximum(loops, 0))
        tilted.matches[:] += match
        return Planting(self, replace(tilted, offset=tilted.offset + constant))

    def suited_to(self, threshold: float) -> "RandomTargets":
        """A copy whose tilts allow for the bits that Forward adds to a planted path, fitted on that path's counts.

        The best proposal weighs a path by its odds × Forward^(θ / ln 2 − 1). With the path's own odds in Forward's
        place, a cold one overshoots, and draws too few of the hits that gain from their many variants.
        """
        model, rng = copy.copy(self), np.random.default_rng(0)
        for _ in range(_MOST_PILOTS if self.statistic == "forward" else 0):
            parameters = first_parameters(model, threshold)
            proposal = model.tilt(parameters)
            if parameters[0] < _COLD * LN2 or _PILOT * proposal.cost > _DEAREST_PILOT:
                break
            draws, outlines = proposal.draw(_PILOT, rng)
            surplus = model.score(draws) - (outlines[:, kernels.SCORE] + self.weights.offset) / LN2
            counts = np.column_stack([np.ones(_PILOT), outlines[:, kernels.HITS :]])
            errors = surplus - counts @ model._surplus
            ridge = np.diag([0.0, *[_RIDGE] * self.free_parameters])
            model._surplus = model._surplus + np.linalg.solve(counts.T @ counts + ridge, counts.T @ errors)
            if abs(errors.mean()) < 0.2 * errors.std() + 0.5:
                break
        return model

    @cached_property
    def _alias(self) -> np.ndarray:
        return _alias_tables(self.frequencies[None])[0]


class Planting(Proposal):
    def __init__(self, model: RandomTargets, weights: Weights) -> None:
        self.model, self.weights = model, weights
        self.log_total, self.cost = math.inf, 2 * model.null_cost
        try:
            self._sweep = Sweep(weights)
        except OutOfRangeError:
            return
        self._joint = np.exp(weights.matches.T) * model.frequencies
        self._odds, self._steps = self._joint.sum(axis=1), np.exp(weights.steps)
        longest = min(model.length, _MOST_TABLE_CELLS // len(self._odds), 4 * len(self._odds) + 10_000)
        log_hits = self._count_hits(longest, 2)[2]
        if len(log_hits) == longest < model.length:
            return
        self._hits = np.empty_like(log_hits)
        self._paths, self._with_hit = np.empty(model.length + 1), np.empty(model.length + 1)
        self._growth = kernels.count_paths(log_hits, self._hits, self._paths, self._with_hit)
        if not self._with_hit[-1] > 1e-290:
            return
        self.log_total = math.log(self._with_hit[-1]) + self._growth * model.length + weights.offset
        letters, rate = self._hits @ np.arange(1, len(log_hits) + 1), self._hits.sum()
        hits = 1 + rate * model.length / (math.exp(-self._growth) + letters)
        self.planting_cost = hits * _PLANTED_HIT + min(hits * letters / rate, model.length) * _PLANTED_LETTER
        weighing = model.sweep_cost * np.dtype(self._sweep.dtype).itemsize / 8  # for about half of the draws
        self.cost = 2 * self.planting_cost + model.null_cost + weighing

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Draws, np.ndarray]:
        seeds = new_seeds(count, rng)
        return Draws(self, seeds), self._plant(seeds, np.empty((count, 0), np.uint8))

    def write(self, seeds: np.ndarray) -> np.ndarray:
        sequences = self.model.write(seeds)
        self._plant(seeds, sequences)
        return sequences

    def log_forward(self, inputs: Draws) -> np.ndarray:
        return self._sweep(inputs.letters)

    def _plant(self, seeds: np.ndarray, sequences: np.ndarray) -> np.ndarray:
        outlines, scores = np.zeros((len(seeds), kernels.OUTLINE)), self.model.weights
        kernels.plant(seeds, self._along, self._within, (scores.matches, scores.steps), outlines, sequences)
        return outlines

    def _count_hits(self, longest: int, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        table, shrinks, log_hits = np.zeros((rows, len(self._odds) + 1, 3)), np.empty(longest), np.empty(longest)
        return table, shrinks, log_hits[: kernels.count_hits(self._odds, self._steps, table, shrinks, log_hits)]

    @cached_property
    def _along(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with np.errstate(divide="ignore"):
            log_with_hit = np.log(self._with_hit) + self._growth * np.arange(len(self._paths))
        return self._hits, self._paths, np.maximum.accumulate(log_with_hit)

    @cached_property
    def _within(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        table, shrinks, _ = self._count_hits(len(self._hits), len(self._hits) + 1)
        return self._steps, table, shrinks, _alias_tables(self._joint / np.maximum(self._odds, 1e-300)[:, None])


class OwnSequences(_Targets):
    """The profile's own sequences of one length in place of the null, so that a tail is a sensitivity."""

    coldest_bound = 0.0

    def __init__(self, profile: Profile, length: int, statistic: Statistic = "forward") -> None:
        self._random = RandomTargets(profile, length, None, statistic)
        self.emitter = Planting(self._random, self._random.configured("forward"))
        if self.emitter.log_total == math.inf:
            raise OutOfRangeError
        self.null_cost, self.highest = self.emitter.cost, self._random.highest

    def draw_null(self, count: int, rng: np.random.Generator) -> Draws:
        return Draws(self.emitter, new_seeds(count, rng))

    def score(self, inputs: Draws) -> np.ndarray:
        return self._random.score(inputs)

    def tilt(self, parameters: np.ndarray) -> Proposal:
        return _Relative(self._random.tilt(np.array([parameters[0] + LN2, *parameters[1:]])), self.emitter)

    def suited_to(self, threshold: float) -> "OwnSequences":
        model = copy.copy(self)
        model._random = self._random.suited_to(threshold)
        return model


class _Relative(Proposal):
    """One planting, weighed against another and not against the null."""

    def __init__(self, planting: Planting, base: Planting) -> None:
        self._planting, self._base = planting, base
        self.log_total = planting.log_total - base.log_total
        self.cost, self.planting_cost = planting.cost + base.model.sweep_cost / 2, planting.planting_cost

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Draws, np.ndarray]:
        return self._planting.draw(count, rng)

    def log_forward(self, inputs: Draws) -> np.ndarray:
        return self._planting.log_forward(inputs) - self._base.log_forward(inputs)


def _alias_tables(shares: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(shares), kernels.BUCKETS))
    padded[:, : shares.shape[1]] = shares
    return alias_tables(padded)
