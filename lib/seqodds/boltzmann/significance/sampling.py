"""Draw, thin, score and weigh inputs, in batches that do not depend on the number of threads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from seqodds.boltzmann.significance.estimate import Estimate, from_weights
from seqodds.boltzmann.significance.protocol import Inputs, Model, Proposal
from seqodds.threads import ordered_map

Measure = Callable[[Inputs], np.ndarray]

# Weights fall as exp(−θ × score), so the chance of weighing a high score may fall too, but more slowly: ln of it at
# the threshold before it is capped at 0, its slope for each temperature, and its floor.
_WEIGH_INTERCEPT, _WEIGH_SLOPE, _WEIGH_FLOOR = 0.8, 0.6, -3
_BATCH_SECONDS = 0.008  # long enough to hide Python's overhead, short enough to share among threads
_LANES = 64  # batches are multiples of this, for models that put samples in vector lanes


@dataclass(frozen=True, eq=False)
class Roulette:
    """Russian roulette: keep a draw that is unlikely to matter with some chance, and divide its weight by that."""

    highest: float  # threshold of interest; weights fall off above it
    inverse_temperature: float
    coefficients: np.ndarray | None = None  # turn the planted path's features into a forecast of the score
    low: float = -math.inf  # all draws with a forecast from `low` to `high` are scored
    high: float = math.inf
    decay: float = 0.0  # of ln chance, for each unit of score beyond those
    floor: float = 1.0  # the least chance below `low`, where a rare draw still reaches the threshold by luck

    def forecast(self, planted: np.ndarray) -> np.ndarray:
        return planted.reshape(len(planted), -1) @ self.coefficients

    def log_chance_to_score(self, planted: np.ndarray) -> np.ndarray:
        forecast = self.forecast(planted)
        below = np.maximum((forecast - self.low) * self.decay, math.log(self.floor))
        above = np.maximum((self.high - forecast) * self.decay, math.log(self.floor / 4))
        return np.minimum(np.minimum(below, above), 0)

    def log_chance_to_weigh(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(
            _WEIGH_INTERCEPT + _WEIGH_SLOPE * self.inverse_temperature * (self.highest - scores), _WEIGH_FLOOR, 0
        )


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    scores: np.ndarray
    planted: np.ndarray | None
    log_chances: np.ndarray  # of having been kept


def draw_batch(
    model: Model, proposal: Proposal, roulette: Roulette | None, count: int, rng: np.random.Generator
) -> Batch:
    inputs, planted = proposal.draw(count, rng)
    log_chances = np.zeros(count)
    if roulette is not None and planted is not None:
        log_chances = roulette.log_chance_to_score(planted)
        kept = np.flatnonzero(rng.random(count) < np.exp(log_chances))
        inputs, planted, log_chances = inputs[kept], planted[kept], log_chances[kept]
    return Batch(inputs, model.score(inputs) if len(inputs) else np.empty(0), planted, log_chances)


def weigh(
    proposal: Proposal, roulette: Roulette | None, batch: Batch, least: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The places of the samples that score `least` or more and survive the roulette, and ln of their weights."""
    log_chances = np.zeros(len(batch.scores)) if roulette is None else roulette.log_chance_to_weigh(batch.scores)
    held = np.flatnonzero((batch.scores >= least) & (rng.random(len(log_chances)) < np.exp(log_chances)))
    ratios = log_ratios(proposal, batch.inputs[held]) if len(held) else 0.0
    return held, -(log_chances + batch.log_chances)[held] - ratios


def log_ratios(proposal: Proposal, inputs: Inputs) -> np.ndarray:
    """ln of each input's probability under the proposal over that under the null."""
    return proposal.log_forward(inputs) - proposal.log_total


def batch_size(cost: float) -> int:
    return _LANES * min(max(round(_BATCH_SECONDS / cost / _LANES), 1), 256)


class Streams:
    """Independent random generators, handed out in a fixed order."""

    def __init__(self, seed: int | Sequence[int]) -> None:
        self._root = np.random.SeedSequence(seed)

    def take(self, count: int) -> list[np.random.Generator]:
        return [np.random.default_rng(child) for child in self._root.spawn(count)]


@dataclass
class Run:
    """The samples of one proposal, or of the null if there is none. Only those that score `least` or more are held."""

    model: Model
    proposal: Proposal | None
    least: float
    roulette: Roulette | None = None
    kept_share: float = 1.0  # roughly, for sizing batches
    measure: Measure | None = None
    overhead: float = 0.0  # nominal seconds spent before it, on tuning
    drawn: int = 0
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    log_weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    measured: np.ndarray = field(default_factory=lambda: np.empty(0))  # `measure` of each sample held

    @property
    def cost(self) -> float:
        """Of a draw, in nominal seconds."""
        if self.proposal is None:
            return self.model.null_cost
        return self.proposal.planting_cost * (1 - self.kept_share) + self.proposal.cost * self.kept_share

    @property
    def spent(self) -> float:
        return self.overhead + self.drawn * self.cost

    def extend(self, count: float, streams: Streams, threads: int | None) -> None:
        """Draw at least `count` more."""
        kept = min(batch_size(self.cost / self.kept_share), _LANES * math.ceil(count * self.kept_share / _LANES))
        size = math.ceil(kept / self.kept_share)
        generators = streams.take(math.ceil(count / size))
        batches = ordered_map(lambda rng: self._sample(size, rng), generators, threads if len(generators) > 1 else 1)
        held = [(self.scores, self.log_weights, self.measured), *batches]
        self.drawn += size * len(generators)
        if held := [part for part in held if len(part[0])]:
            self.scores, self.log_weights, self.measured = map(np.concatenate, zip(*held, strict=True))

    def hits(self, thresholds: np.ndarray) -> np.ndarray:
        return len(self.scores) - np.searchsorted(np.sort(self.scores), thresholds)

    def log_terms(self, threshold: float) -> np.ndarray:
        """ln of the terms whose sum, over the number drawn, estimates the tail."""
        return self.log_weights[self.scores >= threshold]

    def tail(self, threshold: float) -> Estimate:
        return from_weights(self.log_terms(threshold), self.drawn)

    def _sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self.proposal is None:
            inputs = self.model.draw_null(count, rng)
            batch = Batch(inputs, self.model.score(inputs), None, np.zeros(count))
            held = np.flatnonzero(batch.scores >= self.least)
            log_weights = np.zeros(len(held))
        else:
            batch = draw_batch(self.model, self.proposal, self.roulette, count, rng)
            held, log_weights = weigh(self.proposal, self.roulette, batch, self.least, rng)
        measured = self.measure(batch.inputs[held]) if self.measure and len(held) else np.empty(0)
        return batch.scores[held], log_weights, measured
